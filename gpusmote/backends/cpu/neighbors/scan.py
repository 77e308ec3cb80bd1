"""Candidates from a scan of all pairs, a tile at a time.

Each query has a limit that its k-th score cannot exceed, and only pairs whose lower bound is within
it are kept. The points come in rounds of one block per query, and limits tighten between rounds.
When the queries are the points, a tile serves both of its blocks, which halves the work.
"""

from collections.abc import Callable
from itertools import count
from typing import NamedTuple

import numpy as np

from gpusmote._utils.blocks import spans
from gpusmote._utils.progress import progress
from gpusmote.backends.arrays import HostArray
from gpusmote.backends.cpu.neighbors.bounds import Bounds
from gpusmote.backends.cpu.neighbors.ranking import Search
from gpusmote.backends.cpu.threads import one_blas_thread, run_on_threads

TILE_CELLS = 2**19
BLOCK_POINTS = (512, 4096)
MOST_ROUNDS = 16  # between tightenings, which bounds the pairs kept per query
PAIRS_PER_THREAD = 2**19
RANKED_AT_A_TIME = 2**13
PROBES = 8


class Pairs(NamedTuple):
    """Places in scanning order, and each pair's lower bound."""

    queries: HostArray
    points: HostArray
    lower: HostArray

    def at(self, places: HostArray) -> "Pairs":
        return Pairs(*(column.take(places) for column in self))

    @staticmethod
    def join(pieces: list["Pairs"]) -> "Pairs":
        return Pairs(*map(np.concatenate, zip(*pieces, strict=True)))


def estimated_seconds(search: Search) -> float:
    """On one thread of a recent x86 processor."""
    (n_points, width), n_queries = search.points.shape, search.queries.shape[0]
    pair = 0.3 + 0.02 * width if search.metric.group == 1 else 2 + 0.4 * width
    pairs = n_points * n_queries / (2 if search.is_symmetric else 1)
    return float(pairs * pair + n_points * 20 + n_queries * search.k * 150) * 1e-9


def nearest(search: Search) -> HostArray:
    with one_blas_thread(), progress("finding neighbours") as report:
        bounds = Bounds(search, np.float32)
        if _is_too_loose(bounds):
            del bounds
            bounds = Bounds(search, np.float64)
        return Scan(bounds).run(report)


def _is_too_loose(bounds: Bounds) -> bool:
    """Whether float32 would leave many pairs to rank, as it does among far-apart clusters."""
    k, queries, points = bounds.search.k, bounds.queries, bounds.points
    if bounds.dtype != np.float32 or queries.size * points.size < 2**21:
        return False
    probes = slice(0, None, -(-queries.size // PROBES))
    lower = bounds.tile(slice(None), probes).T.copy()
    limits = np.partition(lower + points.slack, k - 1)[:, k - 1] + queries.slack[probes]
    return bool(
        np.count_nonzero(lower <= limits[:, None]) > len(lower) * (2 * k + points.size / 500)
    )


class Scan:
    def __init__(self, bounds: Bounds) -> None:
        self.bounds, self.search = bounds, bounds.search
        k, n_points, n_queries = self.search.k, bounds.points.size, bounds.queries.size
        self.n_threads = min(self.search.n_threads, 1 + n_points * n_queries // PAIRS_PER_THREAD)
        # Points fall into lanes. The k-th lowest of a query's lane minima is a valid limit.
        self.n_lanes = min(n_points, max(32, 4 * k))
        self.lanes = np.full((n_queries, self.n_lanes), np.inf, bounds.dtype)
        self.limits = np.empty(n_queries, bounds.dtype)

        # Wide rows gain more by symmetry, and narrow rows by a tight first limit.
        tallest = max(2 * self.n_lanes, int(np.clip(2**17 // (bounds.width + 1), *BLOCK_POINTS)))
        n_blocks = -(-n_points // tallest)
        starts = [
            n_points // self.n_lanes * at // n_blocks * self.n_lanes for at in range(n_blocks)
        ]
        self.blocks = list(map(slice, starts, [*starts[1:], n_points]))
        query_blocks = self.blocks if self.search.is_symmetric else [slice(0, n_queries)]
        tile_width = max(1, min(TILE_CELLS * n_blocks // n_points, -(-n_queries // self.n_threads)))
        self.strips = [
            (home, strip)
            for home, block in enumerate(query_blocks)
            for strip in spans(block.stop, tile_width, block.start)
        ]
        self.n_rounds = n_blocks // 2 + 1 if self.search.is_symmetric else n_blocks

    def run(self, report: Callable[[float], None]) -> HostArray:
        k, n_strips = self.search.k, len(self.strips)
        done, found = count(1), list[Pairs]()

        def scan_tile(task: int) -> None:
            found.extend(self._scan_tile(task // n_strips, *self.strips[task % n_strips]))
            report(next(done) / (self.n_rounds * n_strips))

        first = 0
        while first < self.n_rounds:
            end = min(self.n_rounds, first + min(max(1, first), MOST_ROUNDS))
            run_on_threads(scan_tile, range(first * n_strips, end * n_strips), self.n_threads)
            kept = self._tighten(Pairs.join(found)) if first else Pairs.join(found)
            if len(kept.lower) > 4 * k * len(self.limits):  # ties
                kept = self._best(kept)
            found[:], first = [kept], end

        best = self._best(kept)
        neighbors = np.empty((len(self.limits), k), np.int64)
        neighbors[self.bounds.queries.order] = self.bounds.points.order[best.points].reshape(-1, k)
        return neighbors

    def _scan_tile(self, round_: int, home: int, queries: slice) -> list[Pairs]:
        n_blocks = len(self.blocks)
        is_mirrored = self.search.is_symmetric and round_ > 0
        if is_mirrored and 2 * round_ == n_blocks and home >= round_:
            return []  # the opposite block has this pair of blocks
        points = self.blocks[(home + round_) % n_blocks]
        tile = self.bounds.tile(points, queries)
        if round_ == 0:
            self._start_limits(tile, points, queries)
        rows, columns, lower = _hits(tile, tile <= self.limits[queries])
        found = [Pairs(columns + queries.start, rows + points.start, lower)]
        if is_mirrored:
            rows, columns, lower = _hits(tile, tile <= self.limits[points, None])
            found.append(Pairs(rows + points.start, columns + queries.start, lower))
        sizes = tile.shape[::-1]
        return [
            self._best(pairs) if len(pairs.lower) > 4 * self.search.k * size else pairs
            for pairs, size in zip(found, sizes, strict=False)
        ]

    def _start_limits(self, tile: HostArray, points: slice, queries: slice) -> None:
        whole = len(tile) - len(tile) % self.n_lanes
        minima = tile[:whole].reshape(-1, self.n_lanes, tile.shape[1]).min(axis=0)
        slack = self.bounds.points.slack[points][:whole].reshape(-1, self.n_lanes).max(axis=0)
        np.add(minima.T, slack, out=self.lanes[queries])
        self._set_limits(queries)

    def _set_limits(self, queries: slice) -> None:
        kth = np.sort(self.lanes[queries])[:, self.search.k - 1]
        self.limits[queries] = kth + self.bounds.queries.slack[queries]

    def _tighten(self, pairs: Pairs) -> Pairs:
        lanes = pairs.queries * self.n_lanes + pairs.points % self.n_lanes
        upper = pairs.lower + self.bounds.points.slack.take(pairs.points)
        np.minimum.at(self.lanes.reshape(-1), lanes, upper)
        self._set_limits(slice(None))
        return pairs.at(np.flatnonzero(pairs.lower <= self.limits.take(pairs.queries)))

    def _best(self, pairs: Pairs) -> Pairs:
        """Each query's best k of these pairs, by exact scores, in order."""
        points = self.bounds.points.order.take(pairs.points)
        order = np.argsort(pairs.queries * self.bounds.points.size + points)
        places, points = pairs.queries.take(order), points.take(order)
        cuts = np.unique(places.searchsorted(places[::RANKED_AT_A_TIME])).tolist()
        chunks = list(map(slice, cuts, [*cuts[1:], len(order)]))
        best = {}

        def rank(chunk: slice) -> None:
            queries = self.bounds.queries.order.take(places[chunk])
            scores = self.search.scores(queries, points[chunk])
            best[chunk.start] = order[chunk][_first_k(places[chunk], scores, self.search.k)]

        run_on_threads(rank, chunks, self.n_threads)
        return pairs.at(np.concatenate([best[cut] for cut in cuts]))


def _hits(tile: HostArray, is_hit: HostArray) -> tuple[HostArray, HostArray, HostArray]:
    cells = np.flatnonzero(is_hit)
    rows = cells // tile.shape[1]
    return rows, cells - rows * tile.shape[1], tile.take(cells)


def _first_k(groups: HostArray, scores: HostArray, k: int) -> HostArray:
    """Places of the k lowest scores of each ascending group. Ties keep their order."""
    # One plain sort of (group, rank, place) is several times faster than a lexsort.
    bits, ranks = len(groups).bit_length(), np.unique(scores, return_inverse=True)[1]
    keys = np.sort(((groups - groups[0] << bits) + ranks << bits) + np.arange(len(groups)))
    is_first = np.ones(len(groups), bool)
    is_first[k:] = groups[k:] != groups[:-k]
    places: HostArray = keys[is_first] & (1 << bits) - 1
    return places
