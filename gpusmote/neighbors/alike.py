"""Lists of neighbours that are true in their classes, which is all that cleaning asks of them.

If k rows of a row's own class are nearer than any row of another, then so are its k nearest. Any
such rows will do, and they are far cheaper to find. They go on proving it while others are dropped.
"""

import numpy as np
from scipy.sparse import issparse

from gpusmote._utils.blocks import Segments
from gpusmote._utils.tracing import stage
from gpusmote.backends import Array, to_host
from gpusmote.neighbors.index import NeighborIndex

FEWEST_ROWS = 2**12
SMALLEST_CELL = 2**10
CELL_GROWTH = 8
GPU_CELLS = 64  # each takes a few dozen launches
TRIAL_STEP = 6  # a round goes on only if one cell in this many clears a fifth of its rows
PARTS = 4
SYMMETRIC_SHARE = 0.65  # for more rows than this, the CPU does better to use each distance twice
BORDER_SHARE = 16  # one row in this many of the larger class is compared with the smaller
MARGIN = 1 - 1e-4  # a GPU ranks float32 rows in float32


def nearest_or_alike(index: NeighborIndex, classes: Array, rows: Array, k: int) -> Array:
    """For each of these ascending rows, its k nearest others in order.

    Where those are all of its class, they may be any others that are nearer than every outsider.
    """
    backend, xp, n_rows = index.backend, index.backend.xp, len(classes)
    if issparse(index.points) or n_rows < FEWEST_ROWS or 4 * len(rows) < n_rows:
        return index.nearest(rows, k)
    with stage("neighbours"):
        found = backend.nearest_or_alike(index.points, classes, rows, k + 1)
    if found is not None:
        return backend.without(found, rows)

    is_large = classes == xp.bincount(classes[rows]).argmax()
    own, others = xp.flatnonzero(is_large), xp.flatnonzero(~is_large)
    rest = rows[~is_large[rows]]
    is_binary = bool((classes[others] == classes[others[:1]]).all())
    n_plain = 0 if is_binary else len(rest)
    if 3 * len(own) < n_rows or 4 * n_plain > n_rows or min(len(own) - 1, len(others)) < k:
        return index.nearest(rows, k)

    lists = xp.empty((n_rows, k), np.int64)
    outsiders = index.nearest_among(own, others, k)
    limits = index.squared_distances(own, outsiders[:, :1])[:, 0]
    doubtful = _clear(index, own, limits, lists)
    lists[own[doubtful]] = _settle(index, own, doubtful, outsiders[doubtful], limits[doubtful])

    if is_binary and 8 * len(rest) > n_rows:
        rest = others[_clear(index, others, _limits_across(index, others, own, limits), lists)]
    if len(rest):
        lists[rest] = index.nearest(rest, k)
    return lists[rows]


def _settle(index: NeighborIndex, own: Array, places: Array, lists: Array, limits: Array) -> Array:
    """The lists of some rows of a class, given their nearest outsiders.

    The class is searched a part at a time, and a row leaves once its list is within its limit.
    """
    xp, k, rows = index.backend.xp, lists.shape[1], own[places]
    is_symmetric = index.backend.is_host and len(rows) > SYMMETRIC_SHARE * len(own)
    if is_symmetric or len(rows) < SMALLEST_CELL or len(own) <= PARTS * k + PARTS:
        return _best(index, rows, [lists, own[index.of_rows(own).nearest(places, k)]])[0]
    at = xp.arange(len(rows))
    for part in range(PARTS):
        found = index.nearest_among(rows[at], own[part::PARTS].copy(), k + 1)
        lists[at], reach = _best(index, rows[at], [lists[at], found])
        if not len(at := at[reach >= limits[at] * MARGIN]):
            break
    return lists


def _best(index: NeighborIndex, rows: Array, lists: list[Array]) -> tuple[Array, Array]:
    """The nearest others in these lists, as many as the first holds, and the largest distance."""
    xp, k = index.backend.xp, lists[0].shape[1]
    joined = xp.sort(xp.hstack(lists), axis=1)  # so that ties go to the earlier row
    squares = xp.where(joined == rows[:, None], np.inf, index.squared_distances(rows, joined))
    ranks = xp.argsort(squares, 1, kind="stable")[:, :k]
    return xp.take_along_axis(joined, ranks, 1), xp.take_along_axis(squares, ranks, 1)[:, -1]


def _limits_across(index: NeighborIndex, rows: Array, others: Array, their_limits: Array) -> Array:
    """Lower bounds on each row's squared distance from the others, given each other's from them."""
    xp = index.backend.xp
    order, n_near = xp.argsort(their_limits), len(others) // BORDER_SHARE
    nearest = index.nearest_among(rows, xp.sort(others[order[:n_near]]), 1)
    found = index.squared_distances(rows, nearest)[:, 0]
    return xp.minimum(found, their_limits[order[n_near]])


def _clear(index: NeighborIndex, own: Array, limits: Array, lists: Array) -> Array:
    """Fill the lists of a class's rows with others of it within their limits, from ever larger
    cells around them. Return the places, among ``own``, of those for which too few were found."""
    backend, xp, k = index.backend, index.backend.xp, lists.shape[1]
    inside, is_open = index.of_rows(own), xp.ones(len(own), bool)

    def search(cell: Array) -> None:
        if len(cell) > k and len(asked := xp.flatnonzero(is_open[cell])):
            at, found = cell[asked], cell[inside.of_rows(cell).nearest(asked, k)]
            reach = inside.squared_distances(at, found[:, -1:])[:, 0]
            lists[own[at]], is_open[at] = own[found], reach >= limits[at] * MARGIN

    def share_cleared(cells: list[Array]) -> float:
        rows = xp.concatenate(cells)
        n_before = int(is_open[rows].sum())
        backend.run(search, cells, len(rows) * size)
        return 1 - int(is_open[rows].sum()) / max(1, n_before)

    size = max(
        SMALLEST_CELL, int(2 * len(own) ** 0.5) if backend.is_host else len(own) // GPU_CELLS
    )
    while 4 * size < len(own) and is_open.sum() > SMALLEST_CELL // 8:
        cells = _cells(inside, size)
        if share_cleared(cells[::TRIAL_STEP]) < 0.2:
            break
        share_cleared([cell for at, cell in enumerate(cells) if at % TRIAL_STEP])
        size *= CELL_GROWTH
    return xp.flatnonzero(is_open)


def _cells(index: NeighborIndex, size: int) -> list[Array]:
    """The rows that are nearest to each of some evenly spaced ones, about ``size`` to a cell."""
    backend, xp, points = index.backend, index.backend.xp, index.points
    cells = backend.nearest(points, points[::size].copy(), 1, index.metric)[:, 0]
    order, sizes = xp.argsort(cells), to_host(xp.bincount(cells))
    return [order[block] for block in Segments(sizes[sizes > 0].tolist()).blocks(2 * size)]
