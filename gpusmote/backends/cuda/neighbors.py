"""Host side of kernels/neighbors.cu."""

from typing import TYPE_CHECKING

import numpy as np

from gpusmote._utils.blocks import spans
from gpusmote._utils.progress import progress
from gpusmote.backends.arrays import Array
from gpusmote.backends.protocol import SCRATCH_BYTES
from gpusmote.backends.records import Metric

if TYPE_CHECKING:
    from gpusmote.backends.cuda import CudaBackend

CELLS_PER_LAUNCH = 2**41  # well under a second on a large GPU, so that Ctrl-C is prompt
FLOAT64_SLOWDOWN = 32  # on all but the data-centre GPUs
BLOCKS_PER_MULTIPROCESSOR = 16  # enough waves that the last, partial one matters little
FEWEST_TILES_PER_SPLIT = 8
WIDEST_TILE = 128


def nearest(backend: "CudaBackend", queries: Array, points: Array, k: int, metric: Metric) -> Array:
    found = backend.xp.empty((len(queries), k), np.int64)
    cells = CELLS_PER_LAUNCH // (1 if points.dtype == np.float32 else FLOAT64_SLOWDOWN)
    batch_rows = WIDEST_TILE * max(
        1, min(cells // points.size, SCRATCH_BYTES // (16 * k)) // WIDEST_TILE
    )
    batches = spans(len(queries), batch_rows)
    with progress("finding neighbours") as report:
        for batch in batches:
            found[batch] = _search(backend, queries[batch], points, k, metric)
            if len(batches) > 1:
                backend.xp.cuda.get_current_stream().synchronize()
                report(batch.stop / len(queries))
    return found


def _search(backend: "CudaBackend", queries: Array, points: Array, k: int, metric: Metric) -> Array:
    xp, n_queries = backend.xp, len(queries)
    is_euclidean = metric.group == 1 and not metric.n_codes
    tile = WIDEST_TILE if is_euclidean and points.dtype == np.float32 else WIDEST_TILE // 2
    query_tiles, point_tiles = -(-n_queries // tile), -(-len(points) // tile)
    splits = min(
        -(-BLOCKS_PER_MULTIPROCESSOR * backend.multiprocessors // query_tiles),
        point_tiles // FEWEST_TILES_PER_SPLIT,
        SCRATCH_BYTES // (16 * k * n_queries),
    )
    splits = max(splits, -(-len(points) // 2**30))  # a split counts its points in 32 bits
    scores = xp.full((n_queries, splits * k), np.inf, points.dtype)
    indices = xp.zeros(scores.shape, np.int64)
    backend.launch(
        "nearest",
        (points.dtype, is_euclidean),
        query_tiles * splits,
        *(queries, points, splits, tile * -(-point_tiles // splits)),
        *(metric.group, metric.n_codes, metric.mismatch, -1 if metric.farthest else 1),
        *(k, scores, indices),
    )
    if splits == 1:
        return indices
    # The splits' lists stand in index order, so a stable sort keeps ties with the lower index.
    return xp.take_along_axis(indices, xp.argsort(scores, axis=1, kind="stable")[:, :k], axis=1)
