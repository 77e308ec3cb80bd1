"""The first pass: which classes there are, and which rows each has."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable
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
        self.first_rows: list[int] = []  # of each distinct label
        distinct, tallies = self._count(advance)
        self.n_rows = int(tallies.sum())
        values = source.label_values(distinct)
        self._refuse_missing(values, tallies)
        self._renamed = {} if lookalikes == "keep" else _commonest_spellings(values, tallies)
        if self._renamed and lookalikes is None:
            first, second = next(iter(self._renamed.items()))
            spell = ascii if unicodedata.normalize("NFC", first) != first else repr
            raise ValueError(
                f"Column {source.target!r} has the labels {second!r} and {spell(first)}. Pass "
                "--lookalikes merge if they are one class, or --lookalikes keep if they are two."
            )

        labels = open_labels(self._merged(values), None)
        self.classes: list[Any] = labels.classes
        self._class_of = labels.class_indices()
        self.counts: list[int] = np.bincount(self._class_of, tallies).astype(np.int64).tolist()

    def rows_of(self, places: list[int]) -> list[HostArray]:
        """The ascending row numbers of each of these classes, whose places ascend too."""
        is_wanted, rows, classes, first = np.isin(self._class_of, places), [], [], 0
        for codes in self._pieces:
            found = np.flatnonzero(is_wanted.take(codes))
            rows.append(first + found)
            classes.append(self._class_of[codes[found]])
            first += len(codes)
        by_class = np.concatenate(rows)[np.argsort(np.concatenate(classes), kind="stable")]
        return np.split(by_class, np.cumsum([self.counts[place] for place in places], dtype=int))[
            :-1
        ]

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
            if len(distinct) > len(tallies):
                present, firsts = np.unique(codes, return_index=True)
                self.first_rows += (tallies.sum() + firsts[present >= len(tallies)]).tolist()
            tallies = np.pad(tallies, (0, len(distinct) - len(tallies)))
            tallies += np.bincount(codes, minlength=len(distinct))
            advance(len(codes))
        if distinct is None:
            raise ValueError("The input has no rows.")
        return distinct, tallies

    def _refuse_missing(self, values: pa.Array, tallies: HostArray) -> None:
        is_missing = [
            value is None or value != value or (isinstance(value, str) and not value.strip())
            for value in values.to_pylist()
        ]
        if any(is_missing):
            raise ValueError(
                f"Column {self._source.target!r} has no label in {tallies[is_missing].sum():,} "
                f"row(s), first in row {self.first_rows[is_missing.index(True)] + 1:,}. "
                "Remove those rows, or give them a class."
            )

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
    """Label -> the more common one that it looks like."""
    spellings, labels = defaultdict(list), values.to_pylist()
    for code in np.argsort(-tallies, kind="stable"):
        if isinstance(labels[code], str):
            spellings[_essence(labels[code])].append(labels[code])
    return {rare: common for common, *others in spellings.values() for rare in others}


def _essence(label: str) -> str:
    """Without case, spacing, unseen characters, a final stop, or two codes for one letter."""
    words = unicodedata.normalize("NFKC", label).casefold().split()
    return re.sub(r"(?<=\w)\.$", "", "".join(filter(str.isprintable, " ".join(words))))
