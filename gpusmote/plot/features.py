"""Columns of the sampled rows, as numbers on the host that an axis can show."""

import datetime
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.dates import date2num

from gpusmote.backends import HostArray, to_host
from gpusmote.containers.choice import column_positions
from gpusmote.containers.columns import Column, factorized
from gpusmote.containers.schema import Schema
from gpusmote.containers.table import Table
from gpusmote.reports.matrix import numbers_of

MOST_LEVELS = 12
SECONDS_IN = {"days": 86_400, "hours": 3_600, "minutes": 60, "seconds": 1}


class Feature(NamedTuple):
    name: str
    values: HostArray  # float64, with NaN where a cell is missing or infinite
    levels: list[str] | None = None  # of a category, whose values are places in this list
    is_date: bool = False


def numeric_positions(table: Table) -> list[int]:
    """Numbers and times, and then flags. The columns of a sparse matrix come fullest first."""
    return [int(position) for position in table.telling_positions()]


def named_positions(schema: Schema, columns: Any) -> list[int]:
    """As in ``categorical_features``, integers are positions and anything else is a name."""
    is_one = isinstance(columns, str) or not isinstance(columns, Iterable)
    entries = [columns] if is_one else columns
    return [column_positions("columns", [c], schema.n_columns, schema.names)[0] for c in entries]


def read_features(tables: Sequence[Table], positions: list[int]) -> list[Feature]:
    """Each of these columns, with the rows of all tables end to end."""
    names = tables[0].schema.names
    with tables[0].home.activate():
        by_position = zip(positions, *(table.columns(positions) for table in tables), strict=True)
        return [
            _feature(str(names[position]) if names else f"column {position}", pieces)
            for position, *pieces in by_position
        ]


def _feature(name: str, pieces: list[Column]) -> Feature:
    storages = [piece.storage() for piece in pieces]
    if all(storage and not storage.ticks_per_day for storage in storages):
        return Feature(name, np.concatenate([numbers_of(piece) for piece in pieces]))
    cells = [cell for piece in pieces for cell in _cells(name, piece)]
    is_present = np.array([cell is not None for cell in cells])
    present = [cell for cell in cells if cell is not None]
    feature = _times(name, present) if all(storages) and present else _category(name, present)
    values = np.full(len(cells), np.nan)
    values[is_present] = feature.values
    return feature._replace(values=values)


def _cells(name: str, column: Column) -> list[Any]:
    codes, distinct = factorized(column, f"column {name!r}")
    values = [*distinct, None]  # a missing cell's code is -1
    return [values[code] for code in to_host(codes).tolist()]


def _times(name: str, cells: list[Any]) -> Feature:
    if not isinstance(cells[0], datetime.timedelta | np.timedelta64):
        return Feature(name, date2num(cells), is_date=True)  # type: ignore[no-untyped-call]
    seconds = np.array(cells, "m8[us]") / np.timedelta64(1, "s")
    longest = np.abs(seconds).max()
    unit = next((unit for unit, size in SECONDS_IN.items() if longest > 3 * size), "seconds")
    return Feature(f"{name} ({unit})", seconds / SECONDS_IN[unit])


def _category(name: str, cells: list[Any]) -> Feature:
    texts = list(map(str, cells))
    counts = Counter(texts)
    levels = sorted(text for text, _ in counts.most_common(MOST_LEVELS))
    places = {text: place for place, text in enumerate(levels)}
    values = np.array([places.get(text, len(levels)) for text in texts])
    return Feature(name, values, levels + ["(others)"] * (len(counts) > len(levels)))
