"""The first pass: how many rows and labels the partitions have, and which belong together."""

# mypy: allow-untyped-calls

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from dask.base import compute

from gpusmote.backends import HostArray
from gpusmote.containers import open_labels
from gpusmote.containers.labels import sorted_order
from gpusmote.dask import containers
from gpusmote.dask.graphs import Lazy, call, each


@dataclass(frozen=True)
class Partitions:
    """X and y, cut at the same rows. No partition is empty."""

    X: list[Lazy]
    y: list[Lazy]
    lengths: list[int]
    cell_bytes: HostArray  # each column's mean
    counts: dict[Any, int]  # of the sorted classes

    @classmethod
    def of(cls, X: Any, y: Any, n_jobs: int | None) -> "Partitions":
        containers.check("X", X, (2,))
        containers.check("y", y, (1, 2))
        X_parts, y_parts = containers.split(X, y)
        sizes, counts = compute(
            call(_listed, *containers.sizes(X, X_parts)),
            call(_listed, *each(_count_labels, [(part, n_jobs) for part in y_parts])),
        )
        lengths, y_lengths = [length for length, _ in sizes], [part.total() for part in counts]
        if sum(lengths) != sum(y_lengths):
            raise ValueError(f"X has {sum(lengths)} rows, but y has {sum(y_lengths)} labels.")
        if not sum(lengths):
            raise ValueError("X is empty: it has no rows.")

        total: Counter[Any] = sum(counts, Counter())
        classes = list(total)
        cell_bytes = np.sum([n_bytes for _, n_bytes in sizes], axis=0) / sum(lengths)
        X_parts, lengths = _without_empty(X_parts, lengths)
        y_parts = _recut(*_without_empty(y_parts, y_lengths), lengths)
        in_order = {classes[i]: total[classes[i]] for i in sorted_order(classes)}
        return cls(X_parts, y_parts, lengths, cell_bytes, in_order)

    @property
    def firsts(self) -> list[int]:
        """The number of each partition's first row."""
        return [0, *accumulate(self.lengths[:-1])]


def _listed(*items: Any) -> list[Any]:
    return list(items)


def _count_labels(y: Any, n_jobs: int | None) -> Counter[Any]:
    if not len(y):
        return Counter()
    labels = open_labels(y, n_jobs)
    return Counter(dict(zip(labels.classes, labels.counts, strict=True)))


def _without_empty(parts: Sequence[Lazy], lengths: list[int]) -> tuple[list[Lazy], list[int]]:
    kept = [index for index, length in enumerate(lengths) if length]
    return [parts[index] for index in kept], [lengths[index] for index in kept]


def _recut(parts: list[Lazy], lengths: list[int], wanted: list[int]) -> list[Lazy]:
    if lengths == wanted:
        return parts
    starts, calls = [0, *accumulate(lengths)], []
    for start, stop in pairwise([0, *accumulate(wanted)]):
        first, last = bisect_right(starts, start) - 1, bisect_left(starts, stop)
        calls.append((slice(start - starts[first], stop - starts[first]), *parts[first:last]))
    return each(_cut, calls)


def _cut(rows: slice, *parts: Any) -> Any:
    return containers.by_position(containers.concatenate(*parts))[rows]
