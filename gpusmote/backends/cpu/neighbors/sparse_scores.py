"""Tiles of scores from sparse matrix products, about each column's median."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array, hstack, issparse
from scipy.spatial.distance import cdist

from gpusmote._utils.blocks import spans
from gpusmote.backends.arrays import HostArray
from gpusmote.backends.cpu.neighbors.bounds import count_differing
from gpusmote.backends.cpu.neighbors.ranking import BLOCK_CELLS, Search

COMMON_SHARE = 1 / 60  # a column that more rows use is multiplied as a dense one
SAMPLE_ROWS = 64
RUN = 32  # a tile's points are padded to a multiple of this


class ExpandedScores:
    """Each pair's score, less the query's squared norm, which does not change its ranking.

    The ``n_direct`` largest columns are summed by differences, and stay out of the norms.
    """

    def __init__(self, search: Search, n_direct: int) -> None:
        self.search, self.sign = search, -1 if search.metric.farthest else 1
        centre = _median(_sample(search))
        points, self.point_codes = _centred(search.points, centre)
        queries, self.query_codes = (
            (points, self.point_codes) if search.is_symmetric else _centred(search.queries, centre)
        )
        self.direct_points, self.direct_queries = points[:, :0].toarray(), queries[:, :0].toarray()
        if n_direct:
            by_size = np.argsort(-queries.power(2).sum(axis=0), kind="stable")
            direct, rest = by_size[:n_direct], np.sort(by_size[n_direct:])
            self.direct_points = _dense(search.points[:, direct]).astype(float, order="C")
            self.direct_queries = _dense(search.queries[:, direct]).astype(float, order="C")
            points, queries = points[:, rest], queries[:, rest]
        norms, self.query_norms = points.power(2).sum(axis=1), queries.power(2).sum(axis=1)

        metric = search.metric
        largest = 2 * (norms.max() + self.query_norms.max()) + metric.mismatch * metric.n_codes
        numbers = search.points, search.queries, np.array([[metric.mismatch]])
        is_whole = not n_direct and all(map(_is_whole, numbers))
        self.dtype = np.float32 if is_whole and largest < 2**24 else np.float64
        terms = max(np.diff(rows.indptr).max() for rows in (points, queries)) + n_direct
        # A point at squared distance d has |p|^2 <= 2 |q|^2 + 2 d, so these two bound each term.
        self.roundoff = 0 if is_whole and largest < 2**53 else 8 * (terms + 4) * np.finfo(float).eps

        users = np.bincount(points.indices, minlength=points.shape[1])
        is_common = users > COMMON_SHARE * points.shape[0]
        common, rare = np.flatnonzero(is_common), np.flatnonzero(~is_common & (users > 0))
        points, queries = points.astype(self.dtype), (-2 * self.sign * queries).astype(self.dtype)
        signed_norms = csr_array(self.sign * norms[:, None], dtype=self.dtype)
        self.common_points = hstack([points[:, common], signed_norms], format="csr")
        self.common_queries = queries[:, common]
        self.rare_points, self.rare_queries = points[:, rare], queries[:, rare]

    def prepare(self, points: slice) -> tuple[Any, Any, slice]:
        """These points, padded to whole runs, for any number of tiles."""
        common = self.common_points[points]
        common.resize(-(-common.shape[0] // RUN) * RUN, common.shape[1])
        return common, self.rare_points[points].T.tocsr(), points

    def tile(self, prepared: tuple[Any, Any, slice], queries: slice) -> HostArray:
        """(points, queries). Sparse products sum in one order, whatever the tile's shape."""
        common, rare, points = prepared
        partner = np.ones((common.shape[1], queries.stop - queries.start), self.dtype)
        partner[:-1] = self.common_queries[queries].toarray().T
        tile: HostArray = common @ partner
        shared = self.rare_queries[queries] @ rare
        columns = np.arange(shared.shape[0]).repeat(np.diff(shared.indptr))
        np.add.at(tile.reshape(-1), shared.indices * tile.shape[1] + columns, shared.data)
        n_points = rare.shape[1]
        if self.direct_points.size:
            squares = cdist(self.direct_points[points], self.direct_queries[queries], "sqeuclidean")
            tile[:n_points] += self.sign * squares
        if len(self.point_codes):
            differing = count_differing(self.point_codes[:, points], self.query_codes[:, queries])
            tile[:n_points] += differing * self.dtype(self.sign * self.search.metric.mismatch)
        tile[n_points:] = np.inf
        return tile


def _is_whole(rows: Any) -> bool:
    cells = rows.data[:, None] if issparse(rows) else rows
    blocks = spans(len(cells), max(1, BLOCK_CELLS // cells.shape[1]))
    return all((np.rint(cells[at]) == cells[at]).all() for at in blocks)


def _dense(rows: Any) -> Any:
    return rows.toarray() if issparse(rows) else rows


def filled_share(search: Search) -> float:
    """Roughly, the share of a dense matrix's cells that differ from their column's median."""
    sample = _sample(search)
    return float(np.count_nonzero(sample != _median(sample)) / sample.size)


def _sample(search: Search) -> Any:
    n_points, width = search.points.shape
    rows = np.random.default_rng(0).integers(n_points, size=SAMPLE_ROWS)
    return search.points[rows][:, : width - search.metric.n_codes]


def _median(sample: Any) -> HostArray:
    """Of each column, a value that occurs in it."""
    if not issparse(sample):
        middle: HostArray = np.sort(sample, axis=0)[len(sample) // 2]
        return middle.astype(float)
    median = np.zeros(sample.shape[1])
    full = np.flatnonzero(2 * np.bincount(sample.indices) >= sample.shape[0])
    median[full] = _median(sample[:, full].toarray())
    return median


def _centred(rows: Any, centre: HostArray) -> tuple[Any, HostArray]:
    """The numbers less the centre, as sparse float64 rows, and the codes, a column to a row."""
    n_rows, width = rows.shape[0], len(centre)
    if issparse(rows):
        offsets = csr_array(np.ones((n_rows, 1))) @ csr_array(centre[None])
        return csr_array(rows[:, :width]) - offsets, rows[:, width:].toarray().T
    blocks = spans(n_rows, max(1, 16 * BLOCK_CELLS // width))
    places = [np.flatnonzero(rows[at, :width] != centre) + at.start * width for at in blocks]
    row, column = np.divmod(np.concatenate(places), width)
    steps = rows[row, column] - centre[column]
    return csr_array((steps, (row, column)), (n_rows, width)), rows[:, width:].T.copy()
