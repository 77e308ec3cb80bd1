"""SMOTE-RSB*: SMOTE's rows, less those too similar to a row of another class."""

from dataclasses import replace

import numpy as np

from gpusmote._utils.blocks import spans
from gpusmote.backends import Array
from gpusmote.backends.records import Metric
from gpusmote.core.donors import ListedDonors
from gpusmote.core.parameters import estimator, integer, parameter
from gpusmote.core.plans import EdgePlan, Plan
from gpusmote.samplers.over.neighborhood import (
    IN_TABLE,
    Neighborhood,
    NeighborSampler,
)

THRESHOLDS = np.linspace(0.4, 0.9, 11)
MOST_CANDIDATES_PER_ROW = 3
BYTES_PER_CANDIDATE = 64
BOUNDING_NEIGHBORS = 4
BLOCK_ROWS = 2**16


@estimator
class SMOTERSB(NeighborSampler):
    """Keep the SMOTE candidates to which no row of another class is more similar than a threshold.

    Similarity is 1 less the mean over columns of their difference / range. The threshold rises from
    0.4 to 0.9 until there are enough. If three candidates per new row still give too few, the least
    similar of the rest fill up, with a warning.

    Parameters
    ----------
    k_neighbors : int, default=5

    References
    ----------
    Ramentol, Caballero, Bello and Herrera (2012). SMOTE-RSB*. Knowledge and Information Systems
    33(2).
    """

    k_neighbors: int = parameter(default=5, allowed=integer(1))

    capabilities = replace(IN_TABLE, sparse=False)

    def _plan(self, around: Neighborhood) -> Plan:
        xp, n_new = around.xp, around.minority.n_new
        most = MOST_CANDIDATES_PER_ROW * n_new
        n_bytes = most * BYTES_PER_CANDIDATE
        if not around.backend.has_room(n_bytes):
            raise ValueError(
                f"SMOTERSB ranks all its candidates at once. For {n_new:,} new rows that takes "
                f"{n_bytes / 1e9:,.2f} GB, more than is free on {around.backend.name}. "
                "Ask for fewer rows, or use another sampler."
            )
        donors = around.donors(self.k_neighbors)
        plan = around.edges(donors, around.minority.index.nearest(None, self.k_neighbors))
        candidates, n_kept = _Candidates(around, plan, most), 0
        while n_kept < n_new and len(candidates.similarity) < most:
            candidates.add(n_new)
            candidates.settle(xp.flatnonzero(candidates.similarity <= THRESHOLDS[-1]))
            n_kept = int((candidates.similarity <= THRESHOLDS[-1]).sum())
        warnings = donors.warnings
        if n_kept < n_new:
            warnings += (
                f"only {n_kept} of {n_new} new rows are unlike all rows of other classes, "
                "so the least similar candidates fill up",
            )

        kept, edges = xp.sort(candidates.best(n_new)), candidates.edges
        return around.edges(
            ListedDonors(
                around.backend, donors.first, n_new, edges.donors[kept], warnings=warnings
            ),
            edges.partners[kept][:, None],
            gap_starts=edges.gaps[kept],
            gap_widths=xp.zeros(n_new, edges.gaps.dtype),
        )


class _Candidates:
    """SMOTE rows, and the similarity of each to its most similar row of another class.

    That takes a Manhattan search, which costs several Euclidean ones. So a similarity starts as a
    lower bound from a few Euclidean neighbours, and is settled only if its row might be kept.
    """

    def __init__(self, around: Neighborhood, plan: EdgePlan, most: int) -> None:
        self.backend, self.xp = around.backend, around.xp
        self.edges = plan.edges(around.minority.runs(0, most))
        self.similarity, self.is_settled = self.xp.empty(0), self.xp.zeros(most, bool)
        table = around.minority.table_index.points
        low, high, _ = self.backend.extremes(table)
        origin, ranges = (
            self.backend.asarray(a.astype(table.dtype))
            for a in (low, np.where(high > low, high - low, 1))
        )
        self.own, self.others = table[around.minority.rows], table[~around.is_member]
        for points in (self.own, self.others):
            points -= origin
            points /= ranges

    def add(self, count: int) -> None:
        ids = len(self.similarity) + self.xp.arange(count)
        bounds = self._measure(ids, min(BOUNDING_NEIGHBORS, len(self.others)), Metric())
        self.similarity = self.xp.concatenate([self.similarity, bounds])

    def settle(self, ids: Array) -> None:
        ids = ids[~self.is_settled[ids]]
        self.similarity[ids] = self._measure(ids, 1, Metric(group=self.own.shape[1]))
        self.is_settled[ids] = True

    def best(self, count: int) -> Array:
        """They rank by the first threshold that keeps them, and past the last by similarity."""
        xp = self.xp
        while True:
            levels = xp.searchsorted(self.backend.asarray(THRESHOLDS), self.similarity)
            ranks = xp.where(levels < len(THRESHOLDS), levels, levels + self.similarity)
            order = xp.argsort(ranks, kind="stable")
            if self.is_settled[order[:count]].all():
                return order[:count]
            self.settle(order[: count + count // 16])  # a few spare ones save rounds

    def _measure(self, ids: Array, k: int, metric: Metric) -> Array:
        """The highest similarity of each of these candidates to its k nearest."""
        xp, edges = self.xp, self.edges
        similarity = xp.full(len(ids), -np.inf)
        for span in spans(len(ids), BLOCK_ROWS):
            points = self.own[edges.donors[ids[span]]]
            points += edges.gaps[ids[span]][:, None] * (
                self.own[edges.partners[ids[span]]] - points
            )
            for near in self.backend.nearest(points, self.others, k, metric).T:
                distance = xp.abs(points - self.others[near]).mean(axis=1, dtype=np.float64)
                similarity[span] = xp.maximum(similarity[span], 1 - distance)
        return similarity
