"""The first pass: how many rows and labels the partitions have, and which belong together."""

# mypy: allow-untyped-calls

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate, compress, pairwise
from typing import Any

import numpy as np
from dask.base import compute

from gpusmote.backends import HostArray
from gpusmote.containers import open_labels
from gpusmote.containers.labels import Labels
from gpusmote.dask import containers
from gpusmote.dask.graphs import Lazy, call, each


@dataclass(frozen=True, eq=False)
class Expected:
    """A partition's labels as the first pass saw them. Every later use of it is held to this."""

    counts: Counter[Any]
    checksum: int
    n_jobs: int | None

    @classmethod
    def of(cls, y: Any, n_jobs: int | None) -> "Expected":
        if not len(y):
            return cls(Counter(), 0, n_jobs)
        labels = open_labels(y, n_jobs)
        return cls(Counter(labels.counts), labels.checksum(), n_jobs)

    def labels(self, y: Any) -> Labels:
        labels = open_labels(y, self.n_jobs)
        if Counter(labels.counts) != self.counts or labels.checksum() != self.checksum:
            raise ValueError(
                "X and y gave other rows, or another order, when they were computed again, so rows "
                "would get the wrong labels. A shuffle, a merge, a sort with ties or an unseeded "
                "sample can do that. Persist them first: X, y = dask.persist(X, y)."
            )
        return labels

    def checked(self, y: Any, part: Any) -> Any:
        """X or y. Even X waits for the labels, or computing it alone would hide a new order."""
        self.labels(y)
        return part


@dataclass(frozen=True)
class Partitions:
    """X and y, cut at the same rows. No partition is empty."""

    X: list[Lazy]
    y: list[Lazy]
    expected: list[Expected]
    cell_bytes: HostArray  # each column's mean

    @classmethod
    def of(cls, X: Any, y: Any, n_jobs: int | None, takes_1d: bool) -> "Partitions":
        containers.check("X", X, 1 if takes_1d else 2)
        containers.check("y", y, 1, 2)
        X_parts, y_parts = containers.split(X, y)
        sizes, seen = compute(call(_listed, *containers.sizes(X, X_parts)), _look(y_parts, n_jobs))
        lengths, y_lengths = [length for length, _ in sizes], [own.counts.total() for own in seen]
        if sum(lengths) != sum(y_lengths):
            raise ValueError(f"X has {sum(lengths)} rows, but y has {sum(y_lengths)} labels.")
        if not sum(lengths):
            raise ValueError("X is empty: it has no rows.")
        cell_bytes = np.sum([n_bytes for _, n_bytes in sizes], axis=0) / sum(lengths)

        (X_parts, lengths), seen = _without_empty(X_parts, lengths), list(compress(seen, y_lengths))
        y_parts, y_lengths = _without_empty(y_parts, y_lengths)
        if lengths != y_lengths:
            y_parts = _recut(y_parts, y_lengths, lengths)
            seen = _look(y_parts, n_jobs).compute()
        return cls(X_parts, y_parts, seen, cell_bytes)

    @property
    def lengths(self) -> list[int]:
        return [own.counts.total() for own in self.expected]

    @property
    def befores(self) -> list[Counter[Any]]:
        """For each partition, the class counts of those before it."""
        return list(accumulate((own.counts for own in self.expected[:-1]), initial=Counter[Any]()))

    def each(self, function: Callable[..., Any], *first: Any) -> list[Lazy]:
        """``function(*first, X, y, expected, before)``, with the earlier partitions' counts."""
        partitions = zip(self.X, self.y, self.expected, self.befores, strict=True)
        return each(function, [(*first, *own) for own in partitions])

    def checked(self, parts: list[Lazy]) -> list[Lazy]:
        return each(Expected.checked, zip(self.expected, self.y, parts, strict=True))


def require_within(limit: float, n_bytes: float, who: str, what: str) -> None:
    if n_bytes > limit:
        raise ValueError(
            f"{who} needs {what} on one machine: about {n_bytes:,.0f} bytes, but gather_limit is "
            f"{limit:,.0f}. Raise it if the machine has room for several times that."
        )


def _listed(*items: Any) -> list[Any]:
    return list(items)


def _look(parts: Sequence[Lazy], n_jobs: int | None) -> Lazy:
    return call(_listed, *each(Expected.of, [(part, n_jobs) for part in parts]))


def _without_empty(parts: Sequence[Lazy], lengths: list[int]) -> tuple[list[Lazy], list[int]]:
    return list(compress(parts, lengths)), list(filter(None, lengths))


def _recut(parts: list[Lazy], lengths: list[int], wanted: list[int]) -> list[Lazy]:
    starts, calls = [0, *accumulate(lengths)], []
    for start, stop in pairwise([0, *accumulate(wanted)]):
        first, last = bisect_right(starts, start) - 1, bisect_left(starts, stop)
        calls.append((slice(start - starts[first], stop - starts[first]), *parts[first:last]))
    return each(_cut, calls)


def _cut(rows: slice, *parts: Any) -> Any:
    return containers.by_position(containers.concatenate(*parts))[rows]
