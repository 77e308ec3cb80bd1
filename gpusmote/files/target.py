"""The first pass over a file: the labels in its target column, and how many rows each has."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable
from itertools import compress
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from gpusmote.backends import HostArray
from gpusmote.containers import open_labels
from gpusmote.containers.labels import Labels
from gpusmote.core.job import merge_counts
from gpusmote.files.source import Source, with_column

MOST_CLASSES = 2**16


class Target:
    """``lookalikes`` says what to do with labels that differ only in case or spaces.

    That is to "merge" them, to "keep" them apart, or, if it is None, to refuse them.
    """

    def __init__(self, source: Source, lookalikes: str | None, advance: Callable[[int], None]):
        self._source = source
        stored, sizes, first_rows = self._count(advance)
        values = source.label_values(stored)
        self._refuse_missing(values, sizes, first_rows)
        self._renamed = {} if lookalikes == "keep" else _commonest_spellings(values, sizes)
        if self._renamed and lookalikes is None:
            first, second = next(iter(self._renamed.items()))
            spell = ascii if unicodedata.normalize("NFC", first) != first else repr
            raise ValueError(
                f"Column {source.target!r} has the labels {second!r} and {spell(first)}. Pass "
                "--lookalikes merge if they are one class, or --lookalikes keep if they are two."
            )
        labels = open_labels(self._merged(values), None)  # two spellings may be one number
        classes = list(labels.counts)
        pairs = zip(labels.class_indices(), sizes, strict=True)
        self.counts = merge_counts({classes[place]: size} for place, size in pairs)

    def relabelled(self, table: pa.Table) -> pa.Table:
        target = self._source.target
        return with_column(table, target, self._merged(table[target])) if self._renamed else table

    def labels(self, y: pa.ChunkedArray, numbers: HostArray) -> Labels:
        """Of these rows of the input, given their cells of the target column."""
        return open_labels(y, 1)

    def _count(self, advance: Callable[[int], None]) -> tuple[pa.Array, list[int], list[int]]:
        """The distinct labels as they are stored, with the number of each and its first row."""
        distinct, sizes, first_rows, n_rows = None, Counter[int](), list[int](), 0
        for labels in map(_decoded, self._source.labels()):
            found, counts = pc.value_counts(labels).flatten()
            distinct = found if distinct is None else pc.unique(pa.concat_arrays([distinct, found]))
            if len(distinct) > MOST_CLASSES:
                raise ValueError(
                    f"Column {self._source.target!r} has more than {MOST_CLASSES:,} distinct "
                    "values. --target must name a column of class labels, or else pass "
                    "--method smoter."
                )
            if len(new := distinct[len(first_rows) :]):
                first_rows += [n_rows + row for row in pc.index_in(new, labels).to_pylist()]
            places = pc.index_in(found, distinct).to_pylist()
            sizes.update(dict(zip(places, counts.to_pylist(), strict=True)))
            n_rows += len(labels)
            advance(len(labels))
        if distinct is None:
            raise ValueError("The input has no rows.")
        return distinct, [sizes[place] for place in range(len(distinct))], first_rows

    def _refuse_missing(self, values: pa.Array, sizes: list[int], first_rows: list[int]) -> None:
        is_missing = [
            value is None or value != value or (isinstance(value, str) and not value.strip())
            for value in values.to_pylist()
        ]
        if n_missing := sum(compress(sizes, is_missing)):
            raise ValueError(
                f"Column {self._source.target!r} has no label in {n_missing:,} "
                f"row(s), first in row {first_rows[is_missing.index(True)] + 1:,}. "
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


def _commonest_spellings(values: pa.Array, sizes: list[int]) -> dict[str, str]:
    """Label -> the more common one that it looks like."""
    spellings, labels = defaultdict(list), values.to_pylist()
    for code in sorted(range(len(sizes)), key=lambda code: -sizes[code]):
        if isinstance(labels[code], str):
            spellings[_essence(labels[code])].append(labels[code])
    return {rare: common for common, *others in spellings.values() for rare in others}


def _essence(label: str) -> str:
    """Without case, spacing, unseen characters, a final stop, or two codes for one letter."""
    words = unicodedata.normalize("NFKC", label).casefold().split()
    return re.sub(r"(?<=\w)\.$", "", "".join(filter(str.isprintable, " ".join(words))))
