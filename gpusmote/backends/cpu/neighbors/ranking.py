"""A search, and the exact scores that rank its candidates."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import issparse

from gpusmote._utils.blocks import spans
from gpusmote.backends.arrays import HostArray
from gpusmote.backends.cpu.generate import rows_of
from gpusmote.backends.records import Metric

BLOCK_CELLS = 2**16


@dataclass(frozen=True)
class Search:
    queries: Any
    points: Any
    k: int
    metric: Metric
    n_threads: int

    @property
    def is_symmetric(self) -> bool:
        return self.queries is self.points

    def scores(self, queries: HostArray, points: HostArray) -> HostArray:
        """Squared distances of these pairs of rows, negated in a search for the farthest."""
        scores = np.empty(len(queries))
        cells = self.points.size // self.points.shape[0]  # of a sparse matrix, those stored
        for span in spans(len(queries), max(1, BLOCK_CELLS // max(1, cells))):
            scores[span] = self._distances(queries[span], points[span])
        return -scores if self.metric.farthest else scores

    def _distances(self, queries: HostArray, points: HostArray) -> Any:
        group, n_codes, mismatch, _ = self.metric
        width = self.points.shape[1] - n_codes
        if issparse(self.points):
            steps = self.queries[queries].astype(float) - self.points[points]
            distances = steps[:, :width].power(2).sum(axis=1)
        else:
            steps = rows_of(self.queries, queries).astype(float, order="C", copy=False)
            steps -= rows_of(self.points, points)
            sizes = steps[:, :width]
            if group > 1:
                sizes = np.abs(sizes).reshape(len(steps), -1, group).sum(axis=2)
            distances = np.einsum("ij,ij->i", sizes, sizes)
        return distances + mismatch * (steps[:, width:] != 0).sum(axis=1) if n_codes else distances
