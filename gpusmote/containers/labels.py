"""The labels y: their classes in sorted order, each class's rows, and labels for new rows."""

import numbers
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpusmote.backends import Array, Backend, HostArray, home_of, to_host
from gpusmote.containers.columns import Column, factorized, repeat_rows
from gpusmote.containers.columns.numpy import ObjectColumn
from gpusmote.containers.formats import Format, Split
from gpusmote.containers.wrappers import Wrapper

_MISSING = "y has missing labels. Drop those rows, or give them a class."
_MULTILABEL = (
    "Multilabel and multioutput targets are not supported. "
    "A y with several columns must be one-hot: a single 1 in each row."
)


@dataclass(frozen=True)
class LabelLayout:
    """One label of each resampled class, in the container's own storage."""

    home: Backend
    examples: Array | list[Column]
    format: Format | None
    wrapper: Wrapper

    def build(self, counts: Sequence[int], original: "Labels | None") -> Any:
        """Each example as often as its count says, after the original labels if there are any."""
        with self.home.activate():
            if self.format is None:
                before = original.data if original else None
                return self.wrapper.data(repeat_rows(self.home, self.examples, counts, before))
            firsts = original.data.columns if original else [None] * len(self.examples)
            columns = [
                example.repeat(self.home, counts, first)
                for example, first in zip(self.examples, firsts, strict=True)
            ]
            return self.wrapper.data(self.format.join(columns))


class Labels:
    """``codes`` has one plain value per row, and ``keys`` the code of each class, ascending."""

    def __init__(self, data: Array | Split, wrapper: Wrapper, n_jobs: int | None) -> None:
        self.data, self.wrapper = data, wrapper
        self.home = data.home if isinstance(data, Split) else home_of(data, n_jobs)
        with self.home.activate():
            self.codes, names = self._encode()
            self.n_rows = len(self.codes)
            if not self.n_rows:
                raise ValueError("y is empty: there are no rows to resample.")
            self.keys, counts = self.home.count_labels(self.codes)
        self.counts: list[int] = counts.tolist()
        self.classes: list[Any] = self.keys.tolist() if names is None else names
        if self.keys.dtype.kind in "fc" or names is not None:
            _check_classes(self.classes)

    def rows_of(self, class_indices: Sequence[int]) -> Array:
        """The rows of these classes: class by class, each ascending."""
        n_rows = sum(self.counts[index] for index in class_indices)
        with self.home.activate():
            if not n_rows:
                return self.home.xp.empty(0, np.int64)
            return self.home.select_rows(self.codes, self.keys[class_indices], n_rows)

    def class_indices(self) -> Array:
        """Each row's place among the classes."""
        with self.home.activate():
            codes = self.codes.view(np.uint8) if self.codes.dtype == bool else self.codes
            return self.home.xp.searchsorted(self.home.asarray(self.keys.view(codes.dtype)), codes)

    def layout(self, example_rows: Array) -> LabelLayout:
        with self.home.activate():
            rows = self.home.asarray(example_rows)
            if not isinstance(self.data, Split):
                return LabelLayout(self.home, self.data[rows], None, self.wrapper)
            examples = [column.take(rows) for column in self.data.columns]
            return LabelLayout(self.home, examples, self.data.format, self.wrapper)

    def _encode(self) -> tuple[Array, list[Any] | None]:
        """The codes, and the classes that they stand for unless they are the labels themselves."""
        data, xp = self.data, self.home.xp
        if not isinstance(data, Split):
            if data.ndim not in (1, 2):
                raise ValueError(f"y must be 1-D, or a one-hot matrix, but has shape {data.shape}.")
            is_matrix = data.ndim == 2 and data.shape[1] != 1
            return _from_one_hot(data) if is_matrix else data.reshape(-1), None
        if not data.columns:
            raise ValueError("y is empty: it has no columns.")
        if len(data.columns) > 1:
            matrix = xp.stack([_numbers(column) for column in data.columns], axis=1)
            return _from_one_hot(matrix), None

        (column,) = data.columns
        storage = None if isinstance(column, ObjectColumn) else column.storage()
        if storage and not storage.ticks_per_day:
            return _numbers(column), None
        codes, distinct = factorized(column, "y")
        if len(codes) and codes.min() < 0:
            raise ValueError(_MISSING)
        values = list(distinct)
        order = sorted_order(values)
        ranks = np.argsort(order).astype(np.min_scalar_type(len(order)))
        return self.home.asarray(ranks)[codes], [values[place] for place in order]


def _numbers(column: Column) -> Array:
    if column.storage() is None:
        raise ValueError(_MULTILABEL)
    values, missing = column.read()
    if missing is not None:
        raise ValueError(_MISSING)
    return values


def _from_one_hot(matrix: Array) -> Array:
    if matrix.dtype.kind not in "fiub" or not matrix.shape[1]:
        raise ValueError(_MULTILABEL)
    is_set = matrix == 1
    if not to_host((is_set.sum(axis=1) == 1).all() & (is_set | (matrix == 0)).all()):
        raise ValueError(_MULTILABEL)
    return is_set.argmax(axis=1)


def sorted_order(values: list[Any]) -> HostArray:
    """Values that cannot be compared, such as 1 and "a", sort by type and then by text."""
    try:
        order = sorted(range(len(values)), key=values.__getitem__)
    except TypeError:
        order = sorted(range(len(values)), key=lambda i: (type(values[i]).__name__, str(values[i])))
    return np.array(order, np.int64)


def _check_classes(classes: list[Any]) -> None:
    for label in classes:
        if isinstance(label, numbers.Number) and label != label:
            raise ValueError(_MISSING)
    for label in classes:
        if isinstance(label, complex):
            raise ValueError(f"Complex data not supported: y has values such as {label}.")
        if isinstance(label, float | np.floating) and not float(label).is_integer():
            raise ValueError(
                f"Unknown label type: continuous. y has values such as {label}, "
                "but oversampling needs class labels."
            )
