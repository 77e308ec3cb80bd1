"""The first pass: which classes there are, and which rows each has."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpusmote.backends import HostArray
from gpusmote.containers import open_labels
from gpusmote.files.source import Source, with_column

MOST_CLASSES = 2**16


class Census:
    """It keeps a byte a row, or two where there are more than 256 distinct labels.

    ``lookalikes`` says what to do with labels that differ only in case or spaces: "merge" them,
    "keep" them apart, or, if None, refuse them.
    """

    def __init__(self, source: Source, lookalikes: str | None, advance: Callable[[int], None]):
        self._source, self._pieces = source, list[HostArray]()
        distinct, tallies = self._count(advance)
        self.n_rows = int(tallies.sum())
        values = source.label_values(distinct)
        self._refuse_missing(values)
        self._renamed = {} if lookalikes == "keep" else _commonest_spellings(values, tallies)
        if self._renamed and lookalikes is None:
            first, second = next(iter(self._renamed.items()))
            raise ValueError(
                f"Column {source.target!r} has the labels {second!r} and {first!r}. Pass "
                "--lookalikes merge if they are one class, or --lookalikes keep if they are two."
            )

        labels = open_labels(self._merged(values), None)
        self.classes: list[Any] = labels.classes
        self._class_of = labels.class_indices()
        self.counts: list[int] = np.bincount(self._class_of, tallies).astype(np.int64).tolist()

    def rows_of(self, place: int) -> HostArray:
        return np.concatenate(list(self._rows_by_piece(place)))

    def first_rows(self) -> HostArray:
        """A row of each class."""
        places = range(len(self.classes))
        return np.array([next(filter(len, self._rows_by_piece(place)))[0] for place in places])

    def relabelled(self, table: pa.Table) -> pa.Table:
        target = self._source.target
        return with_column(table, target, self._merged(table[target])) if self._renamed else table

    def _count(self, advance: Callable[[int], None]) -> tuple[pa.Array, HostArray]:
        distinct, tallies = None, np.zeros(0, np.int64)
        for labels in map(_decoded, self._source.labels()):
            found = pc.unique(labels)
            distinct = found if distinct is None else pc.unique(pa.concat_arrays([distinct, found]))
            if len(distinct) > MOST_CLASSES:
                raise ValueError(
                    f"Column {self._source.target!r} has more than {MOST_CLASSES:,} distinct "
                    "values. --target must name a column of class labels."
                )
            codes = pc.index_in(labels, distinct).to_numpy()
            self._pieces.append(codes.astype(np.min_scalar_type(len(distinct) - 1)))
            tallies = np.pad(tallies, (0, len(distinct) - len(tallies)))
            tallies += np.bincount(codes, minlength=len(distinct))
            advance(len(codes))
        if distinct is None:
            raise ValueError("The input has no rows.")
        return distinct, tallies

    def _refuse_missing(self, values: pa.Array) -> None:
        is_missing = [
            value is None or value != value or (isinstance(value, str) and not value.strip())
            for value in values.to_pylist()
        ]
        if any(is_missing):
            rows = np.concatenate(list(self._rows_with(np.array(is_missing))))
            raise ValueError(
                f"Column {self._source.target!r} has no label in {len(rows):,} row(s), first in "
                f"row {rows[0] + 1:,}. Remove those rows, or give them a class."
            )

    def _rows_by_piece(self, place: int) -> Iterator[HostArray]:
        return self._rows_with(self._class_of == place)

    def _rows_with(self, is_wanted: HostArray) -> Iterator[HostArray]:
        first = 0
        for codes in self._pieces:
            yield first + np.flatnonzero(is_wanted[codes])
            first += len(codes)

    def _merged(self, labels: Any) -> Any:
        if not self._renamed:
            return labels
        text = _decoded(labels)
        old, new = (pa.array(side, text.type) for side in zip(*self._renamed.items(), strict=True))
        return pc.coalesce(new.take(pc.index_in(text, old)), text).cast(labels.type)


def _decoded(labels: Any) -> Any:
    if pa.types.is_dictionary(labels.type):
        return labels.cast(labels.type.value_type)
    return labels.cast(pa.string()) if labels.type == pa.string_view() else labels


def _commonest_spellings(values: pa.Array, tallies: HostArray) -> dict[str, str]:
    """Label -> the more common one from which it differs only in case or spaces."""
    spellings, labels = defaultdict(list), values.to_pylist()
    for code in np.argsort(-tallies, kind="stable"):
        if isinstance(labels[code], str):
            spellings[" ".join(labels[code].casefold().split())].append(labels[code])
    return {rare: common for common, *others in spellings.values() for rare in others}
