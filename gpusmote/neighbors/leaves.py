"""Near rows in m log m: rows are halved along random lines, and searched within small leaves."""

import numpy as np

from gpusmote._utils.tracing import stage
from gpusmote.backends import Array, Backend
from gpusmote.backends.protocol import LEAF_ROWS
from gpusmote.core.random import Purpose, Runs

MOST_NEIGHBORS = LEAF_ROWS // 2 - 1


def leaf_neighbors(backend: Backend, points: Array, k: int, runs: Runs) -> Array:
    """Each row's ``k`` nearest in its own leaf. ``runs`` names the class, for its random words."""
    with stage("leaves"):
        order, n_leaves = leaves(backend, points, runs.of(Purpose.FIT))
        found = backend.nearest_in_leaves(backend.gather(points, order), n_leaves, k)
        rows = order.astype(np.int32 if len(points) < 2**30 else np.int64, copy=False)
        neighbors = backend.xp.empty(found.shape, rows.dtype)
        neighbors[order] = rows.take(found)
        return neighbors


def leaves(backend: Backend, points: Array, runs: Runs) -> tuple[Array, int]:
    """An order of the rows in which the leaves are equal runs, and the number of leaves."""
    order, n_runs = backend.xp.arange(len(points)), 1
    while len(points) > n_runs * LEAF_ROWS:
        draws = backend.gaps(runs._replace(starts=[n_runs], lengths=[n_runs]), 2, np.float64)
        order = backend.sort_runs(points, order, draws)
        n_runs *= 2
    return order, n_runs
