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
        neighbors = backend.xp.empty(
            (len(points), k), np.int32 if len(points) < 2**30 else np.int64
        )
        backend.nearest_in_leaves(points, order, n_leaves, neighbors)
        return neighbors


def leaves(backend: Backend, points: Array, runs: Runs) -> tuple[Array, int]:
    """An order of the rows in which the leaves are equal runs, and the number of leaves."""
    n_levels = ((len(points) - 1) // LEAF_ROWS).bit_length()
    draws = backend.gaps(runs._replace(starts=[0], lengths=[2**n_levels]), 2, np.float64)
    return backend.halve(points, [draws[2**i : 2 ** (i + 1)] for i in range(n_levels)]), 2**n_levels
