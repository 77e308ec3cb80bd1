"""The labels y: their classes in sorted order, each class's rows, and labels for new rows."""

import numbers
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from gpusmote._utils.blocks import Segments, spans
from gpusmote.backends import Array, HostArray, to_host
from gpusmote.containers.columns import Column, factorized
from gpusmote.containers.columns.numpy import ObjectColumn
from gpusmote.containers.formats import ArrayFormat, Frame
from gpusmote.containers.wrappers import Wrapper
from gpusmote.core.targets import RealTargets

_MIXER = np.uint64(0x9E3779B97F4A7C15)
_MISSING = "y has missing labels. Drop those rows, or give them a class."
_MULTILABEL = (
    "Multilabel and multioutput targets are not supported. "
    "A y with several columns must be one-hot: a single 1 in each row. "
    "MLSMOTE takes any matrix of labels."
)


@dataclass(frozen=True)
class LabelRows:
    """Labels in their container's own storage."""

    frame: Frame
    wrapper: Wrapper

    def take(self, rows: Array) -> "LabelRows":
        with self.frame.home.activate():
            return LabelRows(self.frame.take(self.frame.home.asarray(rows)), self.wrapper)

    def container(self) -> Any:
        with self.frame.home.activate():
            return self.wrapper.data(self.frame.container())

    def repeat(self, counts: Sequence[int], after: "LabelRows | None") -> "LabelRows":
        """Each label as often as its count says, following other labels if there are any."""
        frame = self.frame
        firsts = after.frame.columns if after else [None] * len(frame.columns)
        with frame.home.activate():
            pairs = zip(frame.columns, firsts, strict=True)
            columns = [column.repeat(frame.home, counts, first) for column, first in pairs]
        return LabelRows(frame._replace(columns=columns), self.wrapper)

    def numbers(self) -> Array:
        """As a matrix, which is sparse if they are."""
        columns = self.frame.columns
        if not all((storage := c.storage()) and not storage.ticks_per_day for c in columns):
            raise ValueError(
                "y must hold numbers or booleans, not text, categories, times or lists. "
                "For labels, scikit-learn's MultiLabelBinarizer makes a matrix."
            )
        if isinstance(self.frame.format, ArrayFormat):
            array = columns[0].native
            return array if array.ndim == 2 else array.reshape(-1, 1)
        return self.frame.home.xp.stack([_numbers(column) for column in columns], axis=1)

    def built(self, blocks: Sequence[Array], after: "LabelRows | None") -> "LabelRows":
        """Blocks like ``numbers`` in this storage, following other labels if there are any."""
        frame, home = self.frame, self.frame.home
        with home.activate():
            if not blocks:
                frame = after.frame if after else frame
                return LabelRows(frame.take(home.xp.arange(len(frame.columns[0]))), self.wrapper)
            stack = sparse.vstack if sparse.issparse(blocks[0]) else home.xp.concatenate
            matrix, columns = stack([home.asarray(block) for block in blocks]), []
            for at, like in enumerate(frame.columns):
                is_whole = isinstance(frame.format, ArrayFormat) and like.native.ndim == 2
                storage = like.storage()
                assert storage is not None
                new = like.build((matrix if is_whole else matrix[:, at]).astype(storage.dtype))
                columns.append(after.frame.columns[at].append(new) if after else new)
        return LabelRows(frame._replace(columns=columns), self.wrapper)


class Labels:
    """``codes`` has one plain value per row, and ``keys`` the code of each class, ascending.

    ``names`` are the classes that the codes stand for, unless they are the labels themselves.
    Where the classes only group the rows of another kind of y, that is in ``targets``.
    """

    def __init__(
        self,
        rows: LabelRows,
        codes: Array,
        names: list[Any] | None,
        targets: RealTargets | None = None,
    ) -> None:
        self.targets = targets
        self.rows, self.home, self.codes, self.n_rows = rows, rows.frame.home, codes, len(codes)
        if not self.n_rows:
            raise ValueError("y is empty: there are no rows to resample.")
        self.keys, counts = self.home.count_labels(self.codes)
        classes: list[Any] = self.keys.tolist() if names is None else names
        if self.keys.dtype.kind in "fc" or names is not None:
            _check_classes(classes)
        self.counts: dict[Any, int] = dict(zip(classes, counts.tolist(), strict=True))

    def take(self, rows: Array) -> "Labels":
        """Of these rows, with only the classes that they have."""
        codes, names = self.codes[rows], dict(zip(self.keys.tolist(), self.counts, strict=True))
        present = self.home.count_labels(codes)[0].tolist()
        targets = self.targets and self.targets._replace(values=self.targets.values[rows])
        return Labels(self.rows.take(rows), codes, [names[key] for key in present], targets)

    def rows_of(self, classes: Sequence[Any]) -> tuple[Array, Segments]:
        """The rows of these classes, which may be absent: class by class, each ascending."""
        sizes = Segments(self.counts.get(label, 0) for label in classes)
        place_of = {label: place for place, label in enumerate(self.counts)}
        places = [place_of[label] for label in classes if label in place_of]
        with self.home.activate():
            if not places:
                return self.home.xp.empty(0, np.int64), sizes
            # Labels that cannot all be compared may sort otherwise in one chunk than in all.
            batches = [places] if places == sorted(places) else [[place] for place in places]
            counts = list(self.counts.values())
            found = [
                self.home.select_rows(self.codes, self.keys[at], sum(counts[p] for p in at))
                for at in batches
            ]
            return found[0] if len(found) == 1 else self.home.xp.concatenate(found), sizes

    def checksum(self) -> int:
        """It changes if labels trade places."""
        xp, total = self.home.xp, 0
        with self.home.activate():
            for span in spans(self.n_rows, self.home.block_rows(1, 32)):
                mixed = xp.arange(span.start, span.stop, dtype=np.uint64) * _MIXER
                mixed ^= xp.ascontiguousarray(self.codes[span]).view(f"u{self.codes.itemsize}")
                for _ in range(2):
                    mixed ^= mixed >> 32
                    mixed *= _MIXER
                total += int(to_host(mixed.sum()))
        return total

    def class_indices(self) -> Array:
        """Each row's place among the classes."""
        with self.home.activate():
            codes = self.codes.view(np.uint8) if self.codes.dtype == bool else self.codes
            return self.home.xp.searchsorted(self.home.asarray(self.keys.view(codes.dtype)), codes)


def array_codes(array: Array) -> Array:
    if array.ndim not in (1, 2):
        raise ValueError(f"y must be 1-D, or a one-hot matrix, but has shape {array.shape}.")
    return _from_one_hot(array) if array.ndim == 2 and array.shape[1] != 1 else array.reshape(-1)


def frame_codes(frame: Frame) -> tuple[Array, list[Any] | None]:
    """The codes, and the names that they stand for."""
    if not frame.columns:
        raise ValueError("y is empty: it has no columns.")
    if len(frame.columns) > 1:
        matrix = frame.home.xp.stack([_numbers(column) for column in frame.columns], axis=1)
        return _from_one_hot(matrix), None

    (column,) = frame.columns
    storage = None if isinstance(column, ObjectColumn) else column.storage()
    if storage and not storage.ticks_per_day:
        return _numbers(column), None
    codes, distinct = factorized(column, "y")
    if len(codes) and codes.min() < 0:
        raise ValueError(_MISSING)
    values = list(distinct)
    order = sorted_order(values)
    ranks = np.argsort(order).astype(np.min_scalar_type(len(order)))
    return frame.home.asarray(ranks)[codes], [values[place] for place in order]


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
                "but oversampling needs class labels. SMOTER takes a continuous target."
            )
