"""Searches that skip the rows which are far from every row of another class.

"Is there any point within this radius?" is answered several times faster than points are ranked.
"""

import time
from dataclasses import replace
from itertools import pairwise

import numpy as np
from scipy.spatial import KDTree

from gpusmote._utils.blocks import spans
from gpusmote.backends.arrays import HostArray
from gpusmote.backends.cpu.leaves import places_in_leaves
from gpusmote.backends.cpu.neighbors import duplicates, tree
from gpusmote.backends.cpu.neighbors.bounds import Bounds
from gpusmote.backends.cpu.neighbors.ranking import Search
from gpusmote.backends.cpu.threads import one_blas_thread, run_on_threads
from gpusmote.backends.protocol import LEAF_ROWS, Backend
from gpusmote.backends.records import Metric

BLOCK_ROWS = 2**12
TILE_POINTS, TILE_QUERIES = 512, 512
PROBE_STEP = 48
SMALLEST_SHARE = 0.2  # a smaller class does not repay a tree of the others
MIXED = -1  # the class of identical rows that differ in theirs


def nearest_or_alike(
    backend: Backend,
    points: HostArray,
    classes: HostArray,
    rows: HostArray,
    k: int,
    n_threads: int,
) -> HostArray | None:
    groups = duplicates.group(points)
    distinct = groups.distinct(points)
    search = Search(distinct, distinct, k, Metric(), n_threads)
    if k > LEAF_ROWS // 4 or len(distinct) < 4 * LEAF_ROWS:
        return None
    if (index := tree.build_if_faster(search)) is None:
        return None

    # From here on, groups stand in the tree's order, in which those side by side are near.
    order, ordered = index.indices, distinct.take(index.indices, axis=0)
    group_of = groups.spread(np.arange(len(order)))
    firsts = groups.distinct(np.arange(len(points))[:, None])[:, 0]
    owners, is_open = classes[firsts], np.zeros(len(order), bool)
    owners[group_of[classes != owners[group_of]]] = MIXED
    is_open[group_of[rows]] = True
    owners, is_open = owners[order], is_open[order]

    n_runs = -(-len(order) // LEAF_ROWS)
    near = places_in_leaves(backend, ordered.astype(np.float32), n_runs, k - 1)
    radii = np.sqrt(backend.squared_distances(ordered, None, near).T.copy().max(axis=0))
    sizes = np.bincount(owners[is_open & (owners != MIXED)])
    for own in np.flatnonzero(sizes >= SMALLEST_SHARE * len(order)):
        at = np.flatnonzero(is_open & (owners == own))
        others = tree.build(ordered.compress(owners != own, axis=0), roughly=True)
        probes = at[::PROBE_STEP]
        if _pays(index, others, ordered[probes], radii[probes], k):
            is_open[at] = _reaches(others, ordered.take(at, axis=0), radii[at], n_threads)

    # A cleared list holds the rows that were found near, and then the row itself.
    found = np.empty((len(order), k), np.int64)
    found[order, :-1], found[:, -1] = firsts[order].take(near), firsts
    if len(doubtful := order[is_open]):
        search = replace(search, queries=ordered.compress(is_open, axis=0))
        found[doubtful] = groups.members_of(search, tree.nearest(search, index), k)
    return found.take(group_of[rows], axis=0)


def _pays(index: KDTree, others: KDTree, queries: HostArray, radii: HostArray, k: int) -> bool:
    """By a trial on these queries. The lists have the same classes either way."""
    started = time.perf_counter()
    index.query(queries, k + 1)
    middle = time.perf_counter()
    share = 1 - _reaches(others, queries, radii, 1).mean()
    return bool(time.perf_counter() - middle < share * (middle - started))


def may_reach(queries: HostArray, points: HostArray, radius: float, n_threads: int) -> HostArray:
    groups = duplicates.group(queries)
    queries, points = groups.distinct(queries), duplicates.group(points).distinct(points)
    search = Search(queries, points, 1, Metric(), n_threads)
    if (index := tree.build_if_faster(search)) is not None:
        return groups.spread(_reaches(index, queries, np.full(len(queries), radius), n_threads))
    bounds, lowest = Bounds(search, np.float32), np.empty(len(queries))
    blocks = spans(len(points), TILE_POINTS)

    def bound(span: slice) -> None:
        lowest[span] = np.min([bounds.tile(block, span).min(axis=0) for block in blocks], axis=0)

    with one_blas_thread():
        run_on_threads(bound, spans(len(queries), TILE_QUERIES), n_threads)
    return groups.spread(lowest <= (radius * tree.TIE) ** 2)


def _reaches(index: KDTree, queries: HostArray, radii: HostArray, n_threads: int) -> HostArray:
    """Whether each query has a point within its radius, or within rounding of that."""
    radii = radii * tree.TIE + np.finfo(np.float64).tiny ** 0.25
    # SciPy takes one radius a call, so queries go by the binary exponent of theirs, squared.
    levels = np.frexp(radii * radii)[1].astype(np.int16)
    order, sizes = np.argsort(levels, kind="stable"), np.bincount(levels - levels.min())
    is_reached = np.empty(len(queries), bool)

    def ask(span: slice) -> None:
        own = radii.take(at := order[span])
        found, _ = index.query(queries.take(at, axis=0), distance_upper_bound=own.max())
        is_reached[at] = found <= own

    ends = pairwise([0, *sizes.cumsum().tolist()])
    run_on_threads(ask, [s for low, high in ends for s in spans(high, BLOCK_ROWS, low)], n_threads)
    return is_reached
