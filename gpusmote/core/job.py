"""Counting the classes, resolving the strategy and selecting rows, for data in chunks.

An array in memory is one chunk. Files and Dask only schedule these steps:

1. ``merge_counts`` adds up each chunk's class counts, from which ``Job.of`` settles the work.
2. ``Job.rows_to_hold`` picks each chunk's rows that the sampler reads. Column summaries merge.
3. ``core.fit.fit`` takes those rows and that summary.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from itertools import compress
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from gpusmote import containers
from gpusmote._utils.blocks import Segments, spaced
from gpusmote._utils.tracing import stage
from gpusmote.backends import Array, HostArray, to_host
from gpusmote.containers.labels import Labels, sorted_order
from gpusmote.containers.summary import ColumnSummary
from gpusmote.containers.table import Table
from gpusmote.core.capabilities import Reads
from gpusmote.core.parameters import check_parameters
from gpusmote.core.random import Runs, key_from

if TYPE_CHECKING:
    from gpusmote.core.sampler import BaseSampler

Counts = Mapping[Any, int]

ENTRY_POINTS = ("fit", "fit_resample", "sample", "iter_samples")


class Chunk(NamedTuple):
    """X and y, or some rows of them."""

    table: Table
    labels: Labels
    row_numbers: HostArray | None = None  # ascending, in the whole table; None if these are all


def open_chunk(
    sampler: "BaseSampler",
    X: Any,
    y: Any,
    summary: ColumnSummary | None = None,
    row_numbers: HostArray | None = None,
) -> Chunk:
    @cache
    def count() -> Labels:
        with stage("count labels"):
            return containers.open_labels(y, sampler.n_jobs)

    table = open_features(sampler, X, summary, meanwhile=count)
    labels = count()
    require_paired(table, labels)
    return Chunk(table, labels, row_numbers)


def require_paired(table: Table, labels: Labels) -> None:
    if table.n_rows != labels.n_rows:
        raise ValueError(f"X has {table.n_rows} rows, but y has {labels.n_rows} labels.")


def open_features(
    sampler: "BaseSampler",
    X: Any,
    summary: ColumnSummary | None = None,
    meanwhile: Callable[[], object] = lambda: None,
) -> Table:
    with stage("read columns"):
        choice, takes_1d = sampler._column_choice(), sampler.capabilities.takes_1d
        return containers.open_table(
            X, choice, sampler.n_jobs, summary, meanwhile, takes_1d=takes_1d
        )


def summarise(sampler: "BaseSampler", X: Any, skip: HostArray | None = None) -> ColumnSummary:
    return containers.summarise(X, sampler._column_choice(), sampler.n_jobs, skip)


def merge_counts(chunks: Iterable[Counts]) -> dict[Any, int]:
    """The size of each class, in sorted order."""
    total: Counter[Any] = Counter()
    for counts in chunks:
        total.update(counts)
    classes = list(total)
    return {classes[place]: total[classes[place]] for place in sorted_order(classes)}


def reads_in_chunks(sampler: "BaseSampler") -> Reads:
    """What must be brought together to fit the sampler, which is first checked."""
    check_parameters(sampler)
    kind = type(sampler)
    for name in ENTRY_POINTS:
        owner = next((base for base in kind.__mro__ if name in vars(base)), None)
        if owner and not owner.__module__.startswith("gpusmote."):
            raise ValueError(
                f"{owner.__name__} overrides {name}, which is not called on data in chunks. "
                "Call sampler.fit_resample on the data in memory."
            )
    # A subclass may read rows where its parent needs only summaries, unless it says otherwise.
    least = Reads.MINORITIES if sampler.capabilities.adds_rows else Reads.TABLE
    return max(sampler.capabilities.reads, Reads.LABELS if "capabilities" in vars(kind) else least)


@dataclass(frozen=True, eq=False)
class Job:
    """All that is settled once the classes are counted. No later step draws anything anew."""

    sampler: "BaseSampler"
    key: int
    counts: Counts  # of every class, in sorted order
    strategy: Counts  # as ``sampling_strategy_`` gives it
    n_rows: int
    minorities: list[Any]  # the classes that gain rows
    sizes: Segments  # their rows
    new: Segments  # the rows that they gain
    runs: Runs  # the same, to draw random words for
    is_endless: bool = False  # rows past those counts will be asked for too

    @property
    def is_cosine(self) -> bool:
        return getattr(self.sampler, "metric", None) == "cosine"

    @classmethod
    def of(cls, sampler: "BaseSampler", counts: Counts, y: Any = None) -> "Job":
        """Only a callable strategy needs y."""
        if len(counts) < 2:
            raise ValueError(
                f"y has only one class ({next(iter(counts))!r}), and balancing needs more than "
                "one class. To draw rows from a single class, use fast_smote."
            )
        return cls.with_strategy(sampler, counts, sampler._resolve_strategy(counts, y))

    @classmethod
    def with_strategy(
        cls, sampler: "BaseSampler", counts: Counts, strategy: Counts, n_rows: int = 0
    ) -> "Job":
        """``n_rows`` is needed only where classes overlap."""
        added = strategy if sampler.capabilities.adds_rows else {}
        grows = [bool(added.get(label)) for label in counts]
        minorities, sizes = (
            list(compress(counts, grows)),
            Segments(compress(counts.values(), grows)),
        )
        key, new = (
            key_from(getattr(sampler, "random_state", 0)),
            Segments(map(added.__getitem__, minorities)),
        )
        indices = list(compress(range(len(counts)), grows))
        runs = Runs(key, indices, [0] * len(new), new.sizes, slice(0, len(new)))
        job = cls(
            sampler,
            key,
            counts,
            strategy,
            n_rows or sum(counts.values()),
            minorities,
            sizes,
            new,
            runs,
        )
        sampler._check_size(job)
        return job

    def rows_to_hold(self, labels: Labels, before: Counts, reads: Reads) -> HostArray:
        """Of a chunk, given the class counts of the chunks before it. They ascend.

        Its first row is always among them, so that the held rows get the dtypes of all chunks.
        """
        if reads is Reads.TABLE:
            return np.arange(labels.n_rows)
        rows, sizes = labels.rows_of(self.minorities)
        if reads is Reads.SUMMARIES:  # a row of each, to give its label
            firsts = np.array(sizes.starts[:-1], np.int64)[np.flatnonzero(sizes.sizes)]
            with labels.home.activate():
                return np.union1d([0], to_host(rows[labels.home.asarray(firsts)]))
        is_held, n_before = np.zeros(labels.n_rows, bool), sum(before.values())
        is_held[0] = is_held[rows := to_host(rows)] = True
        for place, label in enumerate(self.minorities if self.sampler._n_other_rows() else ()):
            own = rows[sizes.rows(slice(place, place + 1))]
            ranks = self.other_ranks(np, place) - (n_before - before.get(label, 0))
            is_held[
                other_rows(np, own, ranks[(ranks >= 0) & (ranks < labels.n_rows - len(own))])
            ] = True
        return np.flatnonzero(is_held)

    def other_ranks(self, xp: Any, minority: int) -> Array:
        """The sample of rows outside a minority: evenly spaced, and counted among those rows."""
        n_others = self.n_rows - self.sizes.sizes[minority]
        return spaced(xp, n_others, self.sampler._n_other_rows())


def other_rows(xp: Any, class_rows: Array, ranks: Array) -> Array:
    """The rows that have these ranks among those that are not the class's, which ascend."""
    return ranks + xp.searchsorted(class_rows - xp.arange(len(class_rows)), ranks, side="right")
