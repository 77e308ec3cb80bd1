"""Cheap lower bounds on the scores of a tile of pairs, with a known slack above them.

|q - p|^2 = |q|^2 + |p|^2 - 2 q.p is one matrix product, but its rounding error grows with the
norms. Subtracting that error gives a bound, so no true neighbour is ever ruled out.
"""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike
from scipy.sparse import issparse
from scipy.spatial.distance import cdist

from gpusmote._utils.blocks import spans
from gpusmote.backends.arrays import HostArray
from gpusmote.backends.cpu.generate import rows_of
from gpusmote.backends.cpu.neighbors.ranking import BLOCK_CELLS, Search
from gpusmote.backends.cpu.threads import run_on_threads

CENTRE_ROWS = 64


class Side:
    """The queries or the points, in scanning order, as the bounds need them."""

    def __init__(self, bounds: "Bounds", rows: Any, order: HostArray) -> None:
        self.order, self.size = order, len(order)
        width = bounds.width
        codes = rows[:, width:][order]
        self.codes = (codes.toarray() if issparse(codes) else codes).T.astype(np.int32, order="C")
        if bounds.is_product:
            # Each row is [x, its share of the bound, 1].
            self.rows = np.ones((self.size, width + 2), bounds.dtype)
            norms = np.empty(self.size, bounds.dtype)

            def centre(span: slice) -> None:
                block = self.rows[span, :width]
                np.subtract(rows_of(rows, order[span])[:, :width], bounds.centre, out=block)
                norms[span] = np.einsum("ij,ij->i", block, block)

            blocks = spans(self.size, max(1, 2 * BLOCK_CELLS // (width + 2)))
            run_on_threads(centre, blocks, bounds.search.n_threads if len(blocks) > 4 else 1)
        else:
            self.rows = rows[order][:, :width].astype(float)
            is_sparse = issparse(rows)
            norms = (
                self.rows.power(2).sum(axis=1) if is_sparse else np.abs(self.rows).sum(axis=1) ** 2
            )

        metric, limits = bounds.search.metric, np.finfo(bounds.dtype)
        scale = norms + metric.mismatch * metric.n_codes
        error = scale * ((width + 8) * limits.eps) + (width + 8) * limits.tiny
        self.share = (norms if bounds.is_product or issparse(rows) else 0) - bounds.sign * error
        self.slack = 2 * error
        if bounds.is_product:
            self.rows[:, width] = self.share


class Bounds:
    def __init__(self, search: Search, dtype: DTypeLike) -> None:
        points, metric = search.points, search.metric
        self.search = search
        self.width = points.shape[1] - metric.n_codes
        self.is_product = metric.group == 1 and not issparse(points)
        self.dtype: np.dtype[Any] = np.dtype(dtype if self.is_product else np.float64)
        self.sign = -1 if metric.farthest else 1
        # Shuffled, so that the first blocks of points are a fair sample even of sorted data.
        order = np.random.default_rng(0).permutation(points.shape[0])
        if self.is_product:
            sample = np.sort(points[order[:CENTRE_ROWS], : self.width], axis=0)
            self.centre = sample[len(sample) // 2].astype(np.result_type(points, dtype))
        self.points = Side(self, points, order)
        self.queries = self.points
        if not search.is_symmetric:
            self.queries = Side(self, search.queries, np.arange(search.queries.shape[0]))

    def tile(self, points: slice, queries: slice) -> Any:
        """(points, queries): at most each score, and within the two rows' slack of it."""
        metric, width = self.search.metric, self.width
        left, right = self.points.rows[points], self.queries.rows[queries]
        tile: Any
        if self.is_product:
            partner = right * (-2 * self.sign)
            partner[:, width], partner[:, width + 1] = self.sign, self.sign * right[:, width]
            tile = left @ partner.T
        else:
            if issparse(left):
                tile = (left @ (-2 * right).T).toarray()
            else:
                groups = spans(width, metric.group)
                tile = sum(cdist(left[:, at], right[:, at], "cityblock") ** 2 for at in groups)
            tile += self.points.share[points, None]
            tile += self.queries.share[queries]
            tile *= self.sign
        if metric.n_codes:
            differing = count_differing(
                self.points.codes[:, points], self.queries.codes[:, queries]
            )
            tile += differing * self.dtype.type(self.sign * metric.mismatch)
        return tile


def count_differing(points: HostArray, queries: HostArray) -> HostArray:
    """(points, queries): how many codes differ. Each argument has a row per column of codes."""
    differing = np.zeros((points.shape[1], queries.shape[1]), np.min_scalar_type(len(points)))
    for first, second in zip(points, queries, strict=True):
        differing += (first[:, None] != second).view(np.uint8)
    return differing
