"""Choosing the few rows to draw. They are gathered where the data lies."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from gpusmote.backends import Array, HostArray, to_host
from gpusmote.containers import open_labels, open_table, take_rows
from gpusmote.containers.choice import ColumnChoice
from gpusmote.containers.labels import Labels
from gpusmote.containers.table import Table
from gpusmote.core import parameters
from gpusmote.core.random import RandomState, key_from
from gpusmote.plot.features import Feature, numeric_positions, read_features

PROBES = 16  # rows, and columns, compared to tell that X_res starts with X


class Series(NamedTuple):
    """The real or the synthetic rows of one class."""

    label: Any
    is_synthetic: bool
    n_rows: int  # in the data, of which only some are drawn
    drawn: slice  # of each feature's values


class Sample(NamedTuple):
    tables: list[Table]  # the real rows, then any synthetic ones
    groups: list[Series]

    def features(self, positions: list[int]) -> list[Feature]:
        return read_features(self.tables, positions)


class Dataset(NamedTuple):
    """A user's X and y. Rows before ``first`` are not drawn."""

    name: str
    X: Any
    labels: Labels
    first: int = 0

    def take(self, rows: Array) -> Table:
        taken = take_rows(self.X, rows, self.labels.n_rows, self.name)
        return open_table(taken, ColumnChoice(), None)

    def class_rows(self) -> dict[Any, Array]:
        labels, found, start = self.labels, {}, 0
        rows, _ = labels.rows_of(list(labels.counts))
        for label, count in labels.counts.items():
            own = rows[start : start + count]
            start += count
            if n_wanted := int(to_host((own >= self.first).sum())):
                found[label] = own[-n_wanted:]
        return found


def open_datasets(X: Any, y: Any, X_res: Any, y_res: Any, new_only: bool) -> list[Dataset]:
    if (X_res is None) != (y_res is None):
        raise ValueError("Pass both X_res and y_res, or neither.")
    real = _open_dataset("X", X, y)
    if X_res is None:
        return [real]
    resampled = _open_dataset("X_res", X_res, y_res)
    schema, other = (dataset.take(np.zeros(1, np.int64)).schema for dataset in (real, resampled))
    if schema.n_columns != other.n_columns or (
        schema.names
        and other.names
        and list(map(repr, schema.names)) != list(map(repr, other.names))
    ):
        raise ValueError("X and X_res must have the same columns, in the same order.")
    if new_only:
        return [real, resampled]
    if not _starts_with(resampled, real):
        raise ValueError(
            "X_res does not start with the rows of X, as the output of fit_resample does. "
            "If it holds only synthetic rows, pass new_only=True."
        )
    return [real, resampled._replace(first=real.labels.n_rows)]


def draw_sample(
    datasets: list[Dataset],
    classes: Iterable[Any] | None,
    max_rows: int,
    random_state: RandomState,
    *,
    prefer_grown: bool = False,
) -> Sample:
    """Up to ``max_rows`` of each class from each dataset, so that rare classes are not lost."""
    parameters.integer(1).check("max_rows", max_rows)
    parameters.RANDOM_STATE.check("random_state", random_state)
    rng = np.random.default_rng(key_from(random_state))
    found = []
    for dataset in datasets:
        with dataset.labels.home.activate():
            found.append(dataset.class_rows())
    if classes is None and prefer_grown and found[-1]:
        classes = found[-1]
    wanted = _wanted_classes(classes, [label for by_class in found for label in by_class])

    sample, n_drawn = Sample([], []), 0
    for dataset, by_class in zip(datasets, found, strict=True):
        home, chosen = dataset.labels.home, []
        for label in filter(wanted.__contains__, by_class):
            rows = by_class[label]
            picks = np.sort(rng.choice(len(rows), min(len(rows), max_rows), replace=False))
            with home.activate():
                chosen.append(to_host(rows[home.asarray(picks)]))
            drawn = slice(n_drawn, n_drawn := n_drawn + len(picks))
            sample.groups.append(Series(label, dataset is not datasets[0], len(rows), drawn))
        if chosen:
            sample.tables.append(dataset.take(np.concatenate(chosen)))
    return sample


def _open_dataset(name: str, X: Any, y: Any) -> Dataset:
    labels = open_labels(y, None)
    shape = (len(X),) if isinstance(X, list | tuple) else getattr(X, "shape", ())
    if shape and shape[0] != labels.n_rows:
        raise ValueError(f"{name} has {shape[0]} rows, but {labels.n_rows} labels came with it.")
    return Dataset(name, X, labels)


def _starts_with(resampled: Dataset, real: Dataset) -> bool:
    n_rows = real.labels.n_rows
    if resampled.labels.n_rows < n_rows:
        return False
    probes: HostArray = np.linspace(0, n_rows - 1, min(PROBES, n_rows)).astype(np.int64)
    tables = [real.take(probes), resampled.take(probes)]
    features = read_features(tables, numeric_positions(tables[0])[:PROBES])
    halves = (np.split(feature.values, 2) for feature in features)
    return all(np.allclose(ours, theirs, equal_nan=True) for ours, theirs in halves)


def _wanted_classes(classes: Iterable[Any] | None, known: list[Any]) -> set[Any]:
    if classes is None:
        return set(known)
    is_one = isinstance(classes, str) or not isinstance(classes, Iterable)
    wanted = [classes] if is_one else list(classes)
    if not wanted or not set(known).issuperset(wanted):
        raise ValueError(f"classes must be among {list(dict.fromkeys(known))}. Got {classes!r}.")
    return set(wanted)
