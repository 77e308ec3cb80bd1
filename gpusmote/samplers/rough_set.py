"""SMOTE-RSB*: SMOTE's rows, less those too similar to a row of another class."""

from dataclasses import replace

import numpy as np

from gpusmote.backends import Array, spans
from gpusmote.backends.protocol import Metric
from gpusmote.blueprint import require_room
from gpusmote.parameters import estimator, integer, parameter
from gpusmote.plans import EdgePlan, ListedSeeds, Plan
from gpusmote.samplers.neighborhood import Neighborhood, NeighborSampler

THRESHOLDS = np.linspace(0.4, 0.9, 11)
MOST_CANDIDATES_PER_ROW = 3


@estimator
class SMOTERSB(NeighborSampler):
    """Keep the SMOTE candidates to which no row of another class is more similar than a threshold.

    Similarity is 1 less the mean over columns of |difference| / range. The threshold rises from 0.4
    to 0.9 until there are enough. If three candidates per new row still give too few, the least
    similar of the rest fill up, with a warning.

    Parameters
    ----------
    k_neighbors : int, default=5
    """

    k_neighbors: int = parameter(default=5, allowed=integer(1))

    def _stays_sparse(self) -> bool:
        return False

    def _choose(self, around: Neighborhood) -> Plan:
        data, xp, n_new = around.data, around.xp, around.data.n_new
        require_room(around.backend, MOST_CANDIDATES_PER_ROW * n_new, 64)
        seeds = data.seeds(n_choices=around.usable(self.k_neighbors))
        candidates = around.edges(seeds, around.in_class(None, self.k_neighbors))
        similarity_of = _Similarity(around, candidates)
        similarity, n_kept = xp.empty(0), 0
        while n_kept < n_new and len(similarity) < MOST_CANDIDATES_PER_ROW * n_new:
            similarity = xp.concatenate(
                [
                    similarity,
                    *map(similarity_of, spans(len(similarity) + n_new, 2**16, len(similarity))),
                ]
            )
            n_kept = int((similarity <= THRESHOLDS[-1]).sum())
        if n_kept < n_new:
            data.warn(
                f"only {n_kept} of {n_new} new rows are unlike all rows of other classes, "
                "so the least similar candidates fill up"
            )

        # Candidates rank by the first threshold that keeps them, and past the last by similarity.
        levels = xp.searchsorted(around.backend.asarray(THRESHOLDS), similarity)
        ranks = xp.where(levels < len(THRESHOLDS), levels, levels + similarity)
        kept = xp.sort(xp.argsort(ranks, kind="stable")[:n_new])
        edges = candidates.edges(0, len(similarity))
        return around.edges(
            ListedSeeds(around.backend, data.stream, n_new, edges.seeds[kept]),
            edges.partners[kept],
            gap_starts=edges.gaps[kept],
            gap_widths=xp.zeros(n_new, edges.gaps.dtype),
        )


class _Similarity:
    """Of a run of candidates to their most similar rows of other classes."""

    def __init__(self, around: Neighborhood, candidates: EdgePlan) -> None:
        self.backend, self.candidates = around.backend, candidates
        table = around.table_space.points
        low, high, _ = self.backend.extremes(table)
        origin, ranges = (
            self.backend.asarray(a.astype(table.dtype))
            for a in (low, np.where(high > low, high - low, 1))
        )
        self.own, self.others = table[around.data.rows], table[~around.is_member]
        for points in (self.own, self.others):
            points -= origin
            points /= ranges

    def __call__(self, span: slice) -> Array:
        backend, width = self.backend, self.own.shape[1]
        points = backend.xp.empty((span.stop - span.start, width), self.own.dtype)
        plan = replace(self.candidates, source=self.own)
        for block in spans(len(points), backend.block_rows(width, plan.scratch_per_row)):
            plan.fill(points[block], span.start + block.start)
        nearest = backend.nearest(points, self.others, 1, Metric(group=width))[:, 0]
        return 1 - backend.xp.abs(points - self.others[nearest]).mean(axis=1, dtype=np.float64)
