"""Oversampling of Dask arrays and frames. New rows are made on the workers, when asked for."""

from typing import Any

from gpusmote._utils.blocks import spans
from gpusmote.core.parameters import NONE, check_parameters, integer, number
from gpusmote.core.sampler import BaseSampler
from gpusmote.dask import gathering, merging
from gpusmote.dask.containers import assemble
from gpusmote.dask.graphs import call, each
from gpusmote.dask.job import Job, Writer
from gpusmote.dask.partitions import Partitions
from gpusmote.drafting import warn
from gpusmote.samplers.over.fast_smote import FastSMOTE

__all__ = ["fit_resample"]

SMALLEST_PARTITION_BYTES = 2**24


def fit_resample(
    sampler: BaseSampler,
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
        One that needs no search of the whole table. It gives the method, and is not itself fitted.
    X, y : Dask array, frame or series
        Backed by NumPy, pandas, CuPy or cuDF. Rows pair up by position, however they are cut.
    gather_limit : float, default=1e9
        The most bytes of the resampled classes to bring to one worker.
    partition_rows : int or None, default=None
        Rows in a new partition. None means as many as in X's longest, and at least 16 MiB.

    Examples
    --------
    >>> import dask.array as da
    >>> X, y = da.arange(20.0, chunks=8).reshape(10, 2), da.arange(10, chunks=4) // 7
    >>> X_res, y_res = fit_resample(FastSMOTE(random_state=0), X, y)
    >>> X_res.chunks, np.bincount(y_res.compute()).tolist()
    (((4, 4, 2, 4), (2,)), [7, 7])
    """
    _check_sampler(sampler)
    number(0).check("gather_limit", gather_limit)
    (NONE | integer(1)).check("partition_rows", partition_rows)

    data = Partitions.of(X, y, sampler.n_jobs)
    job = Job.of(sampler, data, gather_limit)
    fit = merging.fit if isinstance(sampler, FastSMOTE) else gathering.fit
    writer = fit(job, data)
    for message in call(getattr, writer, "warnings").compute():
        warn(message)

    if partition_rows is None:
        smallest = int(SMALLEST_PARTITION_BYTES // max(1, data.cell_bytes.sum()))
        partition_rows = max(*data.lengths, smallest)
    new = spans(job.n_new, int(partition_rows))
    lengths = [*data.lengths, *(span.stop - span.start for span in new)]
    arguments = [(writer, span) for span in new]
    X_new, y_new = each(Writer.new_rows, arguments), each(Writer.new_labels, arguments)
    return assemble(X, [*data.X, *X_new], lengths), assemble(y, [*data.y, *y_new], lengths)


def _check_sampler(sampler: Any) -> None:
    if not isinstance(sampler, BaseSampler):
        raise ValueError(
            f"sampler must be a gpusmote sampler, such as FastSMOTE(). Got {sampler!r}."
        )
    check_parameters(sampler)
    if sampler._reads_all_rows:
        raise ValueError(
            f"{type(sampler).__name__} compares the class with every row of the table, so one "
            "machine would have to hold them all. Use a method that needs only the class, such as "
            "FastSMOTE, LeafSMOTE or SMOTE, or call sampler.fit_resample(X.compute(), y.compute())."
        )
