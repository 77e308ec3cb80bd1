"""The questions that SMOTE and its variants ask about the rows near a class's rows."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, ClassVar, TypeAlias

import numpy as np
from sklearn.base import clone

from gpusmote._utils import estimators
from gpusmote._utils.tracing import stage
from gpusmote.backends import Array, Backend
from gpusmote.backends.records import Metric
from gpusmote.containers.table import Table
from gpusmote.core.parameters import estimator
from gpusmote.core.plans import EdgePlan, Plan, Seeds
from gpusmote.core.sampler import BaseSampler
from gpusmote.drafting import Request
from gpusmote.neighbors.space import Space, space_of
from gpusmote.problem import ClassData

# A number of neighbours, or an estimator whose n_neighbors also counts the row itself.
Neighbors: TypeAlias = Any

EUCLIDEAN = Metric()
# Pairs times columns. A CPU takes seconds over this many, which covers starting CUDA.
GPU_WORK = 2 * 10**11
FEW_CLASSES = 4


def count_of(neighbors: Neighbors) -> int:
    if not hasattr(neighbors, "kneighbors"):
        return int(neighbors)
    if neighbors.n_neighbors < 2:
        raise ValueError(
            "A neighbours estimator counts the row itself, so it needs n_neighbors >= 2."
        )
    return int(neighbors.n_neighbors) - 1


def nearest_others(
    backend: Backend,
    points: Array,
    rows: Array | None,
    neighbors: Neighbors,
    metric: Metric = EUCLIDEAN,
) -> Array:
    """The neighbours of these rows, or of all. A lone point is its own neighbour."""
    xp, n_points = backend.xp, points.shape[0]
    queries = points if rows is None else points[rows]
    if n_points == 1:
        return xp.zeros((queries.shape[0], 1), np.int64)
    k = min(count_of(neighbors), n_points - 1)
    with stage("neighbours"):
        if hasattr(neighbors, "kneighbors"):
            index = clone(neighbors)
            index.fit(estimators.given_to(index, points))
            answer = index.kneighbors(
                estimators.given_to(index, queries), k + 1, return_distance=False
            )
            found = estimators.indices_from(answer, backend)
        else:
            found = backend.nearest(queries, points, k + 1, metric)
    return without(xp, found, xp.arange(n_points) if rows is None else rows)


def without(xp: Any, lists: Array, unwanted: Array) -> Array:
    """Each list less its unwanted entry, or less its last entry if it has no such."""
    is_past = xp.cumsum(lists[:, :-1] == unwanted[:, None], axis=1, dtype=np.int8) > 0
    return xp.where(is_past, lists[:, 1:], lists[:, :-1])


class Neighborhood:
    """A class among all rows. ``rows`` arguments count within the class, and None means all."""

    def __init__(self, data: ClassData) -> None:
        self.data, self.backend, self.xp = data, data.backend, data.backend.xp

    @cached_property
    def class_space(self) -> Space:
        return space_of(self.backend, self.data.points, self.data.schema.time_slots)

    @cached_property
    def table_space(self) -> Space:
        data = self.data

        def build() -> Space:
            return space_of(self.backend, data.table_points(), data.schema.time_slots)

        return data.problem.once("space", build) if self._shares_space else build()

    @property
    def _shares_space(self) -> bool:
        return not self.data.codec.large and self.data.codec.scales is None

    @cached_property
    def is_member(self) -> Array:
        """For each row of the table."""
        is_member = self.xp.zeros(self.data.problem.table.n_rows, bool)
        is_member[self.data.rows] = True
        return is_member

    def usable(self, neighbors: Neighbors) -> int:
        """How many neighbours each row has within the class."""
        k, size = count_of(neighbors), self.data.size
        if size == 1:
            self.data.warn("it is copied")
        elif size <= k:
            self.data.warn(f"{size - 1} neighbour(s) are used instead of {k}")
        return max(1, min(k, size - 1))

    def in_class(
        self, rows: Array | None, neighbors: Neighbors, metric: Metric = EUCLIDEAN
    ) -> Array:
        """Neighbours within the class, as rows of the class."""
        return nearest_others(self.backend, self.class_space.points, rows, neighbors, metric)

    def in_table(self, rows: Array | None, neighbors: Neighbors) -> Array:
        """Neighbours among all rows, as rows of the table."""
        return self.of_table_rows(
            self.data.rows if rows is None else self.data.rows[rows], neighbors
        )

    def of_table_rows(self, queries: Array, neighbors: Neighbors) -> Array:
        """As ``in_table``, for any rows of the table."""
        problem = self.data.problem
        # Preparing the table costs more than a small class's search, so many classes share one.
        if self._shares_space and problem.n_growing_classes > FEW_CLASSES:
            key = f"neighbours by {neighbors if isinstance(neighbors, int) else id(neighbors)}"
            places, lists = problem.once(key, lambda: self._search_for_all(neighbors))
            if ((at := places[queries]) >= 0).all():
                return lists[at]
        return nearest_others(self.backend, self.table_space.points, queries, neighbors)

    def _search_for_all(self, neighbors: Neighbors) -> tuple[Array, Array]:
        """Each table row's place among the lists, or -1; and lists for every resampled class."""
        xp, points = self.xp, self.table_space.points
        n_rows, rows = points.shape[0], self.backend.asarray(self.data.problem.growing_rows)
        if 2 * len(rows) > n_rows:  # a search of all rows can use each distance twice
            return xp.arange(n_rows), nearest_others(self.backend, points, None, neighbors)
        places = xp.full(n_rows, -1, np.int64)
        places[rows] = xp.arange(len(rows))
        return places, nearest_others(self.backend, points, rows, neighbors)

    def outsiders(self, rows: Array | None, neighbors: Neighbors) -> tuple[Array, int]:
        """How many of each row's neighbours are of other classes, and of how many."""
        found = self.in_table(rows, neighbors)
        return (~self.is_member[found]).sum(axis=1), found.shape[1]

    def nearest_outsider(self, rows: Array | None) -> Array:
        """Each row's nearest row of another class, as a row of the table."""
        points, others = self.table_space.points, self.xp.flatnonzero(~self.is_member)
        queries = points[self.data.rows if rows is None else self.data.rows[rows]]
        with stage("neighbours"):
            return others[self.backend.nearest(queries, points[others], 1, EUCLIDEAN)[:, 0]]

    def for_used(
        self, seeds: Seeds, find: Callable[[Array | None], Array], unused: Array = 0
    ) -> Array:
        """``find(rows)`` for the seeds, but searching only for those that new rows draw."""
        places = seeds.used(self.data.n_new)
        if places is None:
            return find(seeds.rows)
        found = find(seeds.rows_at(places))
        every = self.xp.full((seeds.n_seeds, found.shape[1]), unused, np.int64)
        every[places] = found
        return every

    def smote(self, neighbors: Neighbors, weights: Array | None = None, **gaps: Any) -> EdgePlan:
        """Edges from seeds, drawn by these weights, to their neighbours within the class."""
        seeds = self.data.seeds(weights, self.usable(neighbors))
        return self.edges(
            seeds, self.for_used(seeds, lambda rows: self.in_class(rows, neighbors)), **gaps
        )

    def edges(self, seeds: Seeds, partners: Array, **gaps: Any) -> EdgePlan:
        """Edges to rows of the class."""
        may_be_missing = bool(self.data.extremes.has_missing.any())
        return EdgePlan(seeds, self.data.values, partners, may_be_missing, **gaps)

    def edges_across(self, seeds: Seeds, partners: Array, **gaps: Any) -> EdgePlan:
        """Edges to rows of the table, which may be of any class."""
        source, partners = self.with_partners(partners)
        return EdgePlan(seeds, source, partners, True, leaves_range=True, **gaps)

    def with_partners(self, partners: Array) -> tuple[Array, Array]:
        """The class's values followed by these table rows', and the partners' places in them."""
        xp, data = self.xp, self.data
        outside_rows = xp.unique(partners[~self.is_member[partners]])
        source = data.numeric_part(data.table_points(xp.concatenate([data.rows, outside_rows])))
        places = xp.empty(len(self.is_member), np.int64)
        places[data.rows] = xp.arange(data.size)
        places[outside_rows] = xp.arange(data.size, data.size + len(outside_rows))
        return source, places[partners]

    def within_clusters(
        self, clusters: Sequence[Array], weights: Array, neighbors: Neighbors
    ) -> EdgePlan:
        """SMOTE inside clusters of class rows. Rows in none of them must have no weight."""
        xp, k = self.xp, self.usable(neighbors)
        seeds = self.data.seeds(weights, k)
        partners = xp.zeros((self.data.size, k), np.int64)
        for rows in clusters:
            found = nearest_others(self.backend, self.class_space.points[rows], None, neighbors)
            partners[rows] = rows[found[:, xp.arange(k) % found.shape[1]]]
        return self.edges(seeds, partners if seeds.rows is None else partners[seeds.rows])

    def per_edge(self, values: Array, seeds: Seeds) -> Array:
        """Gap limits, given per seed or per edge, in the form that a plan takes."""
        shape = seeds.n_seeds, seeds.n_choices
        return self.xp.ascontiguousarray(
            self.xp.broadcast_to(values, shape), self.data.schema.dtype
        )


@estimator
class NeighborSampler(BaseSampler):
    """A sampler that searches for neighbours."""

    _reads_all_rows = True
    _searches_table: ClassVar[bool] = True  # and not only the class

    def _plan(self, data: ClassData) -> Plan:
        around = Neighborhood(data)
        if data.size == 1:  # no method has anything to go on
            return around.smote(1)
        return self._choose(around)

    @abstractmethod
    def _choose(self, around: Neighborhood) -> Plan:
        """The method's choice of seeds and partners."""

    def _stays_sparse(self) -> bool:
        return True

    def _worth_a_gpu(self, table: Table, requests: Sequence[Request]) -> bool:
        searched = [table.n_rows if self._searches_table else request.size for request in requests]
        pairs = sum(request.size * rows for request, rows in zip(requests, searched, strict=True))
        width = len(table.schema.measured)
        return width > 4 and pairs * (width + 16) > GPU_WORK  # a k-d tree serves the narrowest
