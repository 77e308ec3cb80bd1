"""Random under-sampling: each partition drops rows by itself, and nothing is gathered."""

from itertools import compress
from typing import Any

from gpusmote.backends import Array
from gpusmote.containers import take_rows
from gpusmote.core.job import Counts, Job
from gpusmote.dask.containers import assemble
from gpusmote.dask.graphs import each
from gpusmote.dask.partitions import Expected, Partitions
from gpusmote.samplers.under.random import Selection


def cut(job: Job, data: Partitions, X: Any, y: Any) -> tuple[Any, Any]:
    """Lazy collections like X and y. A partition that keeps no row is left out."""
    selection = Selection(job)
    parts = list(zip(data.y, data.expected, data.befores, strict=True))
    lengths = [selection.n_kept_in(own.counts, before) for _, own, before in parts]
    rows = each(_kept, [(selection, *part) for part in compress(parts, lengths)])

    def taken(like: Any, whole: list[Any]) -> Any:
        kept = each(_take, zip(compress(whole, lengths), rows, strict=True))
        return assemble(like, kept, list(filter(None, lengths)))

    return taken(X, data.X), taken(y, data.y)


def _kept(selection: Selection, y: Any, expected: Expected, before: Counts) -> tuple[Array, int]:
    return selection.rows(expected.labels(y), before), len(y)


def _take(part: Any, kept: tuple[Array, int]) -> Any:
    return take_rows(part, *kept, "A partition")
