"""The questions that SMOTE and its variants ask about the rows near a minority's rows."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from gpusmote.backends import Array
from gpusmote.core.capabilities import Capabilities, Reads
from gpusmote.core.context import Fit, Minority, Outcome
from gpusmote.core.donors import ClassDonors
from gpusmote.core.parameters import METRIC, estimator, parameter
from gpusmote.core.plans import EdgePlan, Plan
from gpusmote.core.sampler import OverSampler
from gpusmote.neighbors.cosine import UnitRows
from gpusmote.neighbors.index import NeighborIndex, Neighbors, count_of

IN_CLASS = Capabilities(Reads.MINORITIES, searches=Reads.MINORITIES, sparse=True)
IN_TABLE = Capabilities(Reads.TABLE, searches=Reads.TABLE, sparse=True)


class Neighborhood:
    """A minority among all rows. ``rows`` arguments count within the class, and None means all."""

    def __init__(self, minority: Minority) -> None:
        self.minority, self.backend, self.xp = minority, minority.backend, minority.backend.xp

    @cached_property
    def is_member(self) -> Array:
        """For each row of the table."""
        is_member = self.xp.zeros(self.minority.fit.chunk.table.n_rows, bool)
        is_member[self.minority.rows] = True
        return is_member

    def usable(self, neighbors: Neighbors) -> int:
        """How many neighbours each row has within the class."""
        return max(1, min(count_of(neighbors), self.minority.size - 1))

    def donors(
        self, neighbors: Neighbors, weights: Array | None = None, n_choices: int | None = None
    ) -> ClassDonors:
        """For a method with these neighbours in the class, which are by default the choices."""
        k, size = count_of(neighbors), self.minority.size
        donors = self.minority.donors(weights, n_choices or self.usable(neighbors))
        if size > k or size == 1:
            return donors
        warning = f"{size - 1} neighbour(s) are used instead of {k}"
        return replace(donors, warnings=(warning, *donors.warnings))

    def table_rows(self, rows: Array | None) -> Array:
        return self.minority.rows if rows is None else self.minority.rows[rows]

    def in_table(self, rows: Array | None, neighbors: Neighbors) -> Array:
        """Neighbours among all rows, as rows of the table."""
        return self.minority.table_index.nearest(self.table_rows(rows), neighbors)

    def outsiders(self, rows: Array | None, neighbors: Neighbors) -> tuple[Array, int]:
        """How many of each row's neighbours are of other classes, and of how many."""
        found = self.in_table(rows, neighbors)
        return (~self.is_member[found]).sum(axis=1), found.shape[1]

    def nearest_outsider(self, rows: Array | None) -> Array:
        """Each row's nearest row of another class, as a row of the table."""
        others = self.xp.flatnonzero(~self.is_member)
        return self.minority.table_index.nearest_among(self.table_rows(rows), others, 1)[:, 0]

    def for_drawn(
        self, donors: ClassDonors, find: Callable[[Array | None], Array], unused: Array = 0
    ) -> Array:
        """``find(rows)`` for the donors, but searching only for those that new rows draw."""
        draws_most = self.minority.n_new > 0.7 * donors.n_donors  # likely over half of them
        if draws_most or self.minority.fit.job.is_endless:
            return find(donors.rows)
        places = self.xp.unique(donors.draw(self.minority.runs(0, self.minority.n_new))[0])
        found = find(donors.rows_at(places))
        every = self.xp.full((donors.n_donors, found.shape[1]), unused, np.int64)
        every[places] = found
        return every

    def smote(
        self,
        neighbors: Neighbors,
        weights: Array | None = None,
        index: NeighborIndex | None = None,
        **options: Any,
    ) -> EdgePlan:
        """Edges from donors, drawn by these weights, to their neighbours within the class."""
        donors, nearest = self.donors(neighbors, weights), (index or self.minority.index).nearest
        return self.edges(
            donors, self.for_drawn(donors, lambda at: nearest(at, neighbors)), **options
        )

    def edges(self, donors: ClassDonors, partners: Array, **options: Any) -> EdgePlan:
        """Edges to rows of the class."""
        may_be_missing = bool(self.minority.extremes.has_missing.any())
        return EdgePlan(donors, self.minority.values, partners, may_be_missing, **options)

    def edges_across(self, donors: ClassDonors, partners: Array, **options: Any) -> EdgePlan:
        """Edges to rows of the table, which may be of any class."""
        xp, minority = self.xp, self.minority
        others = xp.unique(partners[~self.is_member[partners]])
        rows, places = (
            xp.concatenate([minority.rows, others]),
            xp.empty(len(self.is_member), np.int64),
        )
        places[rows] = xp.arange(len(rows))
        source = minority.fit.numeric_part(minority.table_points(rows))
        options |= {"bounded": False, "other_rows": others}
        return EdgePlan(donors, source, places[partners], True, **options)

    def within_clusters(
        self, clusters: Sequence[Array], weights: Array, neighbors: Neighbors
    ) -> EdgePlan:
        """SMOTE inside clusters of class rows. Rows in none of them must have no weight."""
        xp, donors = self.xp, self.donors(neighbors, weights)
        partners = xp.zeros((self.minority.size, donors.n_choices), np.int64)
        for rows in clusters:
            index = NeighborIndex(self.backend, self.minority.index.points[rows])
            found = index.nearest(None, neighbors)
            partners[rows] = rows[found[:, xp.arange(donors.n_choices) % found.shape[1]]]
        return self.edges(donors, partners if donors.rows is None else partners[donors.rows])

    def keeping_lengths(self, plan: Plan) -> Plan:
        """Under the cosine metric, a class of unit rows gains unit rows."""
        minority = self.minority
        if not minority.fit.job.is_cosine:
            return plan
        unit_rows = UnitRows.of(self.backend, minority.schema, minority.points)
        return replace(plan, unit_rows=unit_rows, bounded=False) if unit_rows else plan

    def per_edge(self, values: Array, donors: ClassDonors) -> Array:
        """Gap limits, given per donor or per edge, in the form that a plan takes."""
        every = self.xp.broadcast_to(values, (donors.n_donors, donors.n_choices))
        return self.xp.ascontiguousarray(every, self.minority.schema.dtype)


def plan_each(fit: Fit, plan: Callable[[Neighborhood], Plan]) -> list[Plan]:
    """A plan for each minority. With only one row, no method has anything to go on."""
    arounds = map(Neighborhood, fit)
    return [
        around.keeping_lengths(plan(around)) if around.minority.size > 1 else around.smote(1)
        for around in arounds
    ]


@estimator
class NeighborSampler(OverSampler):
    """A sampler that plans each minority by itself, from the neighbours of its rows."""

    metric: str = parameter(default="euclidean", allowed=METRIC)

    @property
    def capabilities(self) -> Capabilities:
        return IN_TABLE

    def _resample(self, fit: Fit) -> Outcome:
        return Outcome(plan_each(fit, self._plan))

    @abstractmethod
    def _plan(self, around: Neighborhood) -> Plan:
        """The method's choice of donors and partners."""
