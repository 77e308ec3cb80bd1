"""Candidates from SciPy's k-d tree, which wins where the data has few effective dimensions."""

import time
from itertools import count

import numpy as np
from scipy.sparse import issparse
from scipy.spatial import KDTree

from gpusmote._utils.blocks import spans
from gpusmote._utils.progress import progress
from gpusmote.backends.arrays import HostArray
from gpusmote.backends.cpu.neighbors import scan
from gpusmote.backends.cpu.neighbors.ranking import Search
from gpusmote.backends.cpu.threads import run_on_threads

WIDEST = 32
ALWAYS_FASTER_WIDTH = 4
PROBES = 32
BLOCK_NEIGHBORS = 2**13
TIE = 1 + 1e-12  # distances this close may round either way


def build(points: HostArray, *, roughly: bool = False) -> KDTree:
    """A rough tree takes two thirds of the time to build, and a little longer to search."""
    return KDTree(points, 64 if roughly else 24, compact_nodes=not roughly, balanced_tree=False)


def build_if_faster(search: Search) -> KDTree | None:
    metric, (n_points, width) = search.metric, search.points.shape
    if issparse(search.points) or width > WIDEST:
        return None
    if metric.farthest or metric.n_codes or metric.group not in (1, width):
        return None
    scan_seconds = scan.estimated_seconds(search)
    build_seconds = n_points * (100 + 10 * width) * 1e-9 * search.n_threads  # on one of them
    if scan_seconds < build_seconds * (1 if width <= ALWAYS_FASTER_WIDTH else width / 2):
        return None
    index = build(search.points, roughly=16 * len(search.queries) < n_points)
    if width <= ALWAYS_FASTER_WIDTH:
        return index
    # Only a trial shows how well a tree prunes this data.
    probes = search.queries[:: max(1, len(search.queries) // PROBES)]
    started = time.perf_counter()
    index.query(probes, search.k + 1, p=_power(search))
    tree_seconds = (time.perf_counter() - started) * len(search.queries) / len(probes)
    return index if tree_seconds < 1.5 * scan_seconds else None  # a full run has warmer caches


def nearest(search: Search, index: KDTree) -> HostArray:
    k, n_queries = search.k, len(search.queries)
    found = np.empty((n_queries, k), np.int64)
    # In tree order, consecutive queries visit the same leaves.
    order = index.indices if search.is_symmetric else np.arange(n_queries)
    blocks = spans(n_queries, max(1, min(BLOCK_NEIGHBORS // k, -(-n_queries // search.n_threads))))
    done = count(1)

    def query(span: slice) -> None:
        rows, wanted = order[span], k + 1
        while len(rows):
            rows = _settle(search, index, rows, min(wanted, index.n), found)
            wanted *= 3
        report(next(done) / len(blocks))

    with progress("finding neighbours") as report:
        run_on_threads(query, blocks, search.n_threads)
    return found


def _settle(
    search: Search, index: KDTree, rows: HostArray, wanted: int, found: HostArray
) -> HostArray:
    """Answer these queries from ``wanted`` candidates each. Return those whose ties need more."""
    k = search.k
    answers = index.query(search.queries[rows], wanted, p=_power(search))
    distances, candidates = (answer.reshape(len(rows), wanted) for answer in answers)
    is_open = (distances[:, -1] <= distances[:, k - 1] * TIE) & (wanted < index.n)
    has_tie = (distances[:, 1:] <= distances[:, :-1] * TIE).any(axis=1) & ~is_open
    found[rows] = candidates[:, :k]
    if has_tie.any():
        tied = np.sort(candidates[has_tie], axis=1)
        scores = search.scores(rows[has_tie].repeat(wanted), tied.ravel()).reshape(tied.shape)
        found[rows[has_tie]] = np.take_along_axis(tied, scores.argsort(kind="stable")[:, :k], 1)
    unsettled: HostArray = rows[is_open]
    return unsettled


def _power(search: Search) -> int:
    return 2 if search.metric.group == 1 else 1
