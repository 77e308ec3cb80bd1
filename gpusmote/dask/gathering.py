"""Fitting on one worker, from the rows that the sampler reads."""

from typing import Any

import numpy as np

from gpusmote.backends import HostArray, to_host
from gpusmote.core.sampler import BaseSampler
from gpusmote.dask.graphs import Lazy, call, each
from gpusmote.dask.job import Job, Rows, Writer, require_unchanged
from gpusmote.dask.partitions import Partitions
from gpusmote.excerpts import rows_needed


def fit(job: Job, data: Partitions) -> Lazy:
    """A persisted ``Writer``."""
    n_bytes = sum(job.sizes.values()) * data.cell_bytes.sum()
    job.require_room(n_bytes, "the rows of the resampled classes")
    others, firsts = _other_rows(job, data), data.firsts
    shares = np.split(others, others.searchsorted(firsts[1:]))
    calls = [(job, *own) for own in zip(data.X, data.y, firsts, shares, strict=True)]
    return call(_fit, job, *each(_excerpt, calls)).persist()


def _other_rows(job: Job, data: Partitions) -> HostArray:
    """The rows of other classes that the plans read. Finding them takes a pass over y."""
    if type(job.sampler)._other_rows is BaseSampler._other_rows:
        return np.empty(0, np.int64)
    calls = [(job, *own) for own in zip(data.y, data.firsts, strict=True)]
    others: HostArray = call(_choose_others, job, *each(_numbers, calls)).compute()
    return others


def _numbers(job: Job, y: Any, first: int) -> list[HostArray]:
    return [to_host(rows) + first for rows in job.class_rows(y)]


def _choose_others(job: Job, *numbers: list[HostArray]) -> HostArray:
    class_rows = [np.concatenate(pieces) for pieces in zip(*numbers, strict=True)]
    needed = rows_needed(job.sampler, class_rows, sum(job.counts))
    return np.setdiff1d(needed, np.concatenate([needed[:0], *class_rows]), assume_unique=True)


def _excerpt(job: Job, X: Any, y: Any, first: int, others: HostArray) -> tuple[Rows, HostArray]:
    partition = Rows(X, y)
    wanted = [job.telling_rows(partition), others - first, *_numbers(job, y, 0)]
    rows = np.unique(np.concatenate(wanted))
    return partition.take(rows), rows + first


def _fit(job: Job, *excerpts: tuple[Rows, HostArray]) -> Writer:
    pieces, piece_numbers = zip(*excerpts, strict=True)
    rows, numbers = Rows.followed_by(*pieces), np.concatenate(piece_numbers)
    class_rows = [numbers[at] for at in _numbers(job, rows.y, 0)]
    job.require_sizes(map(len, class_rows))
    needed = rows_needed(job.sampler, class_rows, sum(job.counts))
    require_unchanged(bool(np.isin(needed, numbers).all()))
    return job.fit(rows, numbers)
