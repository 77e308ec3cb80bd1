"""Small tables of any kind as one float matrix on the host, for a model to read."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from gpusmote.backends import HostArray, to_host
from gpusmote.containers.columns import Column
from gpusmote.containers.table import Table

MOST_LEVELS = 255  # scikit-learn's boosted trees take no more


def as_matrix(tables: Sequence[Table], positions: Sequence[int]) -> tuple[HostArray, HostArray]:
    """The tables' rows end to end, and which columns are categories, as codes by frequency."""
    is_category = np.isin(positions, tables[0].schema.categories)
    with tables[0].home.activate():
        by_position = zip(*(table.columns(positions) for table in tables), strict=True)
        columns = [
            _codes(pieces) if as_codes else np.concatenate(list(map(numbers_of, pieces)))
            for pieces, as_codes in zip(by_position, is_category, strict=True)
        ]
    return np.column_stack(columns), is_category


def for_trees(cells: HostArray, is_category: HostArray) -> tuple[HostArray, HostArray]:
    """With the rarest categories as one, and without columns that have no value."""
    cells = np.where(is_category, np.minimum(cells, MOST_LEVELS - 1), cells)
    has_values = ~np.isnan(cells).all(axis=0)
    return cells[:, has_values], is_category[has_values]


def numbers_of(column: Column) -> HostArray:
    """As float64, with NaN where a cell is missing or infinite."""
    cells, missing = column.read()
    values = to_host(cells).astype(np.float64)
    values[np.isinf(values)] = np.nan
    if missing is not None:
        values[to_host(missing)] = np.nan
    return values


def _codes(pieces: Sequence[Column]) -> HostArray:
    cells: list[object] = []
    for piece in pieces:
        try:
            codes, distinct = piece.factorize()
        except (TypeError, NotImplementedError):  # values that cannot be compared say nothing
            return np.zeros(sum(map(len, pieces)))
        values = [*distinct, None]  # a missing cell's code is -1
        cells += (values[code] for code in to_host(codes).tolist())
    levels = (value for value, _ in Counter(cells).most_common() if value is not None)
    code_of = {value: code for code, value in enumerate(levels)}
    return np.array([code_of.get(cell, np.nan) for cell in cells], np.float64)
