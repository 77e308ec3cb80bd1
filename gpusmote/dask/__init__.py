"""Resampling of Dask arrays and frames. New rows are made on the workers, when asked for."""

from dataclasses import replace
from typing import Any

from sklearn.base import clone

from gpusmote._utils.blocks import spans
from gpusmote._utils.warnings import warn
from gpusmote.core.capabilities import Reads, Targets
from gpusmote.core.composite import Sampler, steps_of
from gpusmote.core.job import Job, merge_counts, reads_in_chunks
from gpusmote.core.parameters import NONE, integer, number
from gpusmote.core.sampler import BaseSampler
from gpusmote.dask.containers import assemble, concatenate
from gpusmote.dask.cutting import cut
from gpusmote.dask.gathering import SharedResult, fit_gathered
from gpusmote.dask.graphs import call, each, merged
from gpusmote.dask.partitions import Partitions, require_within
from gpusmote.dask.summaries import fit_summaries

__all__ = ["fit_resample"]

SMALLEST_PARTITION_BYTES = 2**24
BYTES_PER_LABEL = 8


def fit_resample(
    sampler: Sampler,
    X: Any,
    y: Any,
    *,
    gather_limit: float = 1e9,
    partition_rows: int | None = None,
) -> tuple[Any, Any]:
    """Lazy collections of the rows that ``sampler.fit_resample`` would give in memory.

    The fit runs now, on Dask's current scheduler, and its result stays on the workers.

    Parameters
    ----------
    sampler : sampler
        One that needs no search of the whole table, or a ``Chain`` of such. It gives the method,
        and is not itself fitted.
    X, y : Dask array, frame or series
        Backed by NumPy, pandas, CuPy or cuDF. Rows pair up by position, however they are cut.
    gather_limit : float, default=1e9
        The most bytes of the resampled classes to bring to one worker.
    partition_rows : int or None, default=None
        Rows in a new partition. None means as many as in X's longest, and at least 16 MiB.

    Examples
    --------
    >>> import dask.array as da
    >>> from gpusmote import FastSMOTE
    >>> X, y = da.arange(20.0, chunks=8).reshape(10, 2), da.arange(10, chunks=4) // 7
    >>> X_res, y_res = fit_resample(FastSMOTE(random_state=0), X, y)
    >>> X_res.chunks, np.bincount(y_res.compute()).tolist()
    (((4, 4, 2, 4), (2,)), [7, 7])
    """
    if not isinstance(sampler, Sampler):
        raise ValueError(
            f"sampler must be a gpusmote sampler, such as FastSMOTE(). Got {sampler!r}."
        )
    steps = [(step, _reads(step)) for step in steps_of(sampler)]
    number(0).check("gather_limit", gather_limit)
    (NONE | integer(1)).check("partition_rows", partition_rows)
    for step, reads in steps:
        X, y = _resample(step, reads, X, y, gather_limit, partition_rows)
    return X, y


def _resample(
    sampler: BaseSampler,
    reads: Reads,
    X: Any,
    y: Any,
    gather_limit: float,
    partition_rows: int | None,
) -> tuple[Any, Any]:
    data = Partitions.of(X, y, sampler.n_jobs, sampler.capabilities.takes_1d)
    job = _job(sampler, data, gather_limit)
    if reads is Reads.LABELS:
        return cut(job, data, X, y)
    fit = fit_summaries if reads is Reads.SUMMARIES and job.minorities else fit_gathered
    result = fit(job, data, gather_limit)
    for message in call(SharedResult.warnings, result).compute():
        warn(message)

    if partition_rows is None:
        smallest = int(SMALLEST_PARTITION_BYTES // max(1, data.cell_bytes.sum()))
        partition_rows = max(*data.lengths, smallest)
    new = spans(job.new.n_rows, int(partition_rows))
    lengths = [*data.lengths, *(span.stop - span.start for span in new)]
    arguments = [(result, span) for span in new]
    X_new, y_new = each(SharedResult.new_rows, arguments), each(SharedResult.new_labels, arguments)
    return assemble(X, [*data.checked(data.X), *X_new], lengths), assemble(
        y, [*data.checked(data.y), *y_new], lengths
    )


def _reads(sampler: BaseSampler) -> Reads:
    reads = reads_in_chunks(sampler)
    if (targets := sampler.capabilities.targets) is not Targets.CLASSES:
        raise ValueError(
            f"{type(sampler).__name__} takes {targets}, and on Dask y must have class labels. "
            "Call sampler.fit_resample(X.compute(), y.compute())."
        )
    if any(map(callable, sampler._column_choice())):
        raise ValueError(
            "A function could choose other columns in each partition. Give the columns themselves, "
            "such as selector(X.head())."
        )
    if reads is Reads.TABLE:
        raise ValueError(
            f"{type(sampler).__name__} compares the class with every row of the table, so one "
            "machine would have to hold them all. Use a method that does not, such as FastSMOTE, "
            "LeafSMOTE, SMOTE or RandomUnderSampler, or call "
            "sampler.fit_resample(X.compute(), y.compute())."
        )
    return reads


def _job(sampler: BaseSampler, data: Partitions, gather_limit: float) -> Job:
    """All that could differ between two runs of a task is settled here, on the client."""
    counts, y = merge_counts(own.counts for own in data.expected), None
    if callable(sampler.sampling_strategy):
        n_bytes = BYTES_PER_LABEL * sum(counts.values())
        require_within(gather_limit, n_bytes, "A callable sampling_strategy", "all of y")
        y = merged(concatenate, data.y).compute()
    # Tasks get a clone, since a sampler that was fitted before holds rows.
    return replace(Job.of(sampler, counts, y), sampler=clone(sampler))
