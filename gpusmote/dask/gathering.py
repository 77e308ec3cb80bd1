"""Bringing to one worker the rows that a sampler reads, and fitting them there."""

import pickle
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from gpusmote._utils import pickling
from gpusmote.backends import HostArray
from gpusmote.containers import take_rows
from gpusmote.containers.labels import Labels
from gpusmote.containers.summary import ColumnSummary
from gpusmote.core.capabilities import Reads
from gpusmote.core.context import Minorities
from gpusmote.core.fit import fit
from gpusmote.core.job import Chunk, Counts, Job, open_chunk, summarise
from gpusmote.core.result import Result
from gpusmote.dask.containers import concatenate
from gpusmote.dask.graphs import Lazy, call
from gpusmote.dask.partitions import Expected, Partitions, require_within


@dataclass(frozen=True, eq=False)
class Held:
    """Some rows of one or more partitions, and a summary of all their rows."""

    X: Any
    y: Any
    row_numbers: HostArray
    summary: ColumnSummary

    def take(self, rows: HostArray) -> "Held":
        X, y = (take_rows(data, rows, len(self.X), "X") for data in (self.X, self.y))
        return Held(X, y, self.row_numbers[rows], self.summary)

    def chunk(self, job: Job) -> Chunk:
        return open_chunk(job.sampler, self.X, self.y, self.summary, self.row_numbers)


@dataclass(frozen=True, eq=False)
class SharedResult:
    """One value in the graph, which the tasks that write new partitions share."""

    result: Result

    def new_rows(self, rows: slice) -> Any:
        return self.result.new.write(rows)

    def new_labels(self, rows: slice) -> Any:
        return self.result.new.write_labels(rows)

    def warnings(self) -> list[str]:
        return list(self.result.warnings)

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, (pickling.dumps(self.result),)


def _unpickled(result: bytes) -> SharedResult:
    return SharedResult(pickle.loads(result))


def fit_gathered(job: Job, data: Partitions, gather_limit: float) -> Lazy:
    """A persisted ``SharedResult``."""
    n_bytes, name = job.sizes.n_rows * data.cell_bytes.sum(), type(job.sampler).__name__
    require_within(gather_limit, n_bytes, name, "the rows of the resampled classes")
    return call(fit_held, job, call(join, *data.each(_hold, job))).persist()


def _hold(job: Job, X: Any, y: Any, expected: Expected, before: Counts) -> Held:
    return hold(job, X, y, expected.labels(y), before, Reads.MINORITIES)


def hold(job: Job, X: Any, y: Any, labels: Labels, before: Counts, reads: Reads) -> Held:
    summary, rows = summarise(job.sampler, X), job.rows_to_hold(labels, before, reads)
    X, y = (take_rows(data, rows, len(y), "X") for data in (X, y))
    return Held(X, y, rows + sum(before.values()), summary)


def join(*parts: Held) -> Held:
    X, y = concatenate(*(part.X for part in parts)), concatenate(*(part.y for part in parts))
    summary = reduce(ColumnSummary.merge, (part.summary for part in parts))
    return Held(X, y, np.concatenate([part.row_numbers for part in parts]), summary)


def fit_held(job: Job, held: Held, minorities: Minorities | None = None) -> SharedResult:
    return SharedResult(fit(job, held.chunk(job), minorities))
