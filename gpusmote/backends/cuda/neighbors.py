"""Host side of kernels/neighbors.cu."""

from itertools import count
from math import gcd
from typing import TYPE_CHECKING

import numpy as np

from gpusmote._utils.blocks import spans
from gpusmote._utils.progress import progress
from gpusmote.backends.arrays import Array
from gpusmote.backends.cuda.launch import THREADS, WARP
from gpusmote.backends.protocol import SCRATCH_BYTES
from gpusmote.backends.records import Metric

if TYPE_CHECKING:
    from gpusmote.backends.cuda import CudaBackend

CELLS_PER_LAUNCH = 2**41  # well under a second on a large GPU, so that Ctrl-C is prompt
FLOAT64_SLOWDOWN = 32  # on all but the data-centre GPUs
BLOCKS_PER_MULTIPROCESSOR = 16  # enough waves that the last, partial one matters little
FEWEST_TILES_PER_SPLIT = 8
WIDEST_TILE = 128
MOST_POINTS = 2**32 - WIDEST_TILE  # the kernels number them in 32 bits

ANY_METRIC, EUCLIDEAN, EUCLIDEAN_BOUNDS = range(3)
SPARE_BOUNDS = 4  # listed beyond k, so that a few near ties still leave a query settled
# Narrower rows save less than the spare bounds cost. In wider ones, the bounds settle too few.
BOUNDED_WIDTHS = range(12, 2049)


def nearest(backend: "CudaBackend", queries: Array, points: Array, k: int, metric: Metric) -> Array:
    if len(points) > MOST_POINTS:
        raise ValueError(f"A GPU searches at most {MOST_POINTS:,} rows, not {len(points):,}.")
    found = backend.xp.empty((len(queries), k), np.int64)
    cells = CELLS_PER_LAUNCH // (1 if points.dtype == np.float32 else FLOAT64_SLOWDOWN)
    most_lists = SCRATCH_BYTES // (2 * points.dtype.itemsize * (k + SPARE_BOUNDS))
    batch_rows = WIDEST_TILE * max(1, min(cells // points.size, most_lists) // WIDEST_TILE)
    batches = spans(len(queries), batch_rows)
    with progress("finding neighbours") as report:
        for batch in batches:
            _search(backend, queries[batch], points, metric, most_lists, found[batch])
            if len(queries) * points.size > cells:
                backend.xp.cuda.get_current_stream().synchronize()
                report(batch.stop / len(queries))
    return found


def _search(
    backend: "CudaBackend",
    queries: Array,
    points: Array,
    metric: Metric,
    most_lists: int,
    found: Array,
) -> None:
    (n_queries, k), (n_points, width), dtype = found.shape, points.shape, points.dtype
    is_euclidean = metric.group == 1 and not metric.n_codes
    passes = [(EUCLIDEAN if is_euclidean else ANY_METRIC, k)]  # each a form, and its lists' length
    if is_euclidean and width in BOUNDED_WIDTHS and n_points > k + SPARE_BOUNDS:
        passes.insert(0, (EUCLIDEAN_BOUNDS, k + SPARE_BOUNDS))

    tile = WIDEST_TILE if is_euclidean and dtype == np.float32 else WIDEST_TILE // 2
    query_tiles, point_tiles = -(-n_queries // tile), -(-n_points // tile)
    most_splits = max(1, point_tiles // FEWEST_TILES_PER_SPLIT)
    blocks = query_tiles * min(
        most_splits,
        -(-BLOCKS_PER_MULTIPROCESSOR * backend.multiprocessors // query_tiles),
        max(1, most_lists // (query_tiles * tile)),
    )
    lists = backend.xp.empty((blocks * tile, passes[0][1], 2), dtype)
    unsettled = backend.xp.empty(1 + n_queries, np.uint32)
    sign, step = -1 if metric.farthest else 1, _scattering_step(point_tiles)
    scoring = metric.group, metric.n_codes, metric.mismatch
    merging_blocks = -(-n_queries * WARP // THREADS)
    for only_unsettled, (form, length) in enumerate(passes):
        common = queries, points, unsettled, only_unsettled, most_splits, sign, length, lists
        backend.launch("nearest", (dtype, form), blocks, *common, step, *scoring)
        backend.launch("merge_nearest", (dtype, form), merging_blocks, *common, blocks, found)


def _scattering_step(n: int) -> int:
    """Steps of this size visit all of n places, and by the golden ratio, evenly from the start."""
    return next(step for step in count(round(n * (5**0.5 - 1) / 2)) if gcd(step, n) == 1)
