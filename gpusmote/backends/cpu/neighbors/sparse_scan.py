"""A scan for rows that are mostly zeros, at a cost that ties do not raise.

Thousands of one-hot rows can lie at one distance from a query, too many to rank pair by pair. So
each query takes a shortlist by |p|^2 - 2 q.p, with ties to the lower index, and only that is
ranked. A query whose shortlist may have been spoiled by rounding is asked again, with the largest
columns summed by differences, and failing that goes to the general scan.
"""

from dataclasses import replace
from functools import partial
from itertools import count
from typing import Any

import numpy as np
from scipy.sparse import issparse

from gpusmote._utils.blocks import spans
from gpusmote._utils.progress import progress
from gpusmote.backends.arrays import HostArray
from gpusmote.backends.cpu.neighbors import scan
from gpusmote.backends.cpu.neighbors.ranking import Search
from gpusmote.backends.cpu.neighbors.sparse_scores import RUN, ExpandedScores, filled_share
from gpusmote.backends.cpu.threads import run_on_threads

FULLEST_SHARE = 0.05  # of a dense matrix's cells. Above it, dense products are faster
DIRECT_COLUMNS = 4
SPARE = 4  # shortlisted beyond k
TILE_POINTS, TILE_QUERIES = 2**14, 64
LEAST_TILE_PAIRS = 2**19  # a smaller tile is mostly SciPy's overhead
TIE = 2.0**-36  # squared distances this close, in proportion, may count as equal


def suits(search: Search) -> bool:
    metric, (n_points, width) = search.metric, search.points.shape
    if metric.group > 1 or metric.n_codes == width or n_points <= search.k + SPARE:
        return False
    return issparse(search.points) or filled_share(search) < FULLEST_SHARE


def nearest(search: Search, n_direct: int = 0) -> HostArray:
    scores, k = ExpandedScores(search, n_direct), search.k
    shortlist, listed = _shortlist(scores, k + SPARE)
    queries = np.arange(len(shortlist)).repeat(k + SPARE)
    exact = search.scores(queries, shortlist.ravel()).reshape(shortlist.shape)
    order = exact.argsort(kind="stable")[:, :k]
    found = np.take_along_axis(shortlist, order, axis=1)

    # No point off the list scores below its last, but for rounding.
    kth = np.take_along_axis(exact, order[:, -1:], axis=1)[:, 0]
    last = listed.max(axis=1) + scores.sign * scores.query_norms
    error = scores.roundoff * (scores.query_norms + np.abs(last))
    unsettled = np.flatnonzero((kth >= last - error) & (error > TIE * np.abs(last)))
    if len(unsettled):
        again = replace(search, queries=search.queries[unsettled])
        found[unsettled] = scan.nearest(again) if n_direct else nearest(again, DIRECT_COLUMNS)
    return found


def _shortlist(scores: ExpandedScores, length: int) -> tuple[HostArray, HostArray]:
    """Each query's best points, in order of index, and their expanded scores."""
    search = scores.search
    n_points, n_queries = search.points.shape[0], search.queries.shape[0]
    best = np.zeros((n_queries, length), np.int64)
    best_scores = np.full(best.shape, np.inf)
    strips, done = spans(n_queries, max(TILE_QUERIES, LEAST_TILE_PAIRS // n_points)), count(1)
    n_blocks = -(-n_points // TILE_POINTS)

    def scan_tile(prepared: Any, first_point: int, queries: slice) -> None:
        tile = scores.tile(prepared, queries)
        # The best points lie in the runs with the best minima, even where ties go by index.
        runs = tile.reshape(-1, RUN, tile.shape[1])
        minima = np.ascontiguousarray(runs.min(axis=1).T)
        chosen = _lowest(minima, min(length, len(runs)))
        cells = runs[chosen, :, np.arange(len(chosen))[:, None]].reshape(len(chosen), -1)
        points = (first_point + RUN * chosen[:, :, None] + np.arange(RUN)).reshape(cells.shape)
        cells, points = np.hstack([best_scores[queries], cells]), np.hstack([best[queries], points])
        kept = _lowest(cells, length)
        best_scores[queries] = np.take_along_axis(cells, kept, axis=1)
        best[queries] = np.take_along_axis(points, kept, axis=1)
        report(next(done) / (n_blocks * len(strips)))

    with progress("finding neighbours") as report:
        for block in spans(n_points, -(-n_points // n_blocks)):
            task = partial(scan_tile, scores.prepare(block), block.start)
            run_on_threads(task, strips, search.n_threads)
    return best, best_scores


def _lowest(values: HostArray, k: int) -> HostArray:
    """The ascending places of each row's k lowest values. Ties go to the earlier place."""
    kth = np.sort(values)[:, k - 1, None]
    is_below, is_tied = values < kth, values == kth
    room = k - np.count_nonzero(is_below, axis=1, keepdims=True)
    is_kept = is_below | is_tied & (is_tied.cumsum(axis=1, dtype=np.int32) <= room)
    places: HostArray = np.flatnonzero(is_kept).reshape(-1, k) % values.shape[1]
    return places
