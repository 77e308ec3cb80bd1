"""An index of rows, which finds their exact neighbours. It needs no classes."""

from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
from scipy.sparse import issparse
from sklearn.base import clone

from gpusmote._utils import estimators
from gpusmote._utils.tracing import stage
from gpusmote.backends import Array, Backend
from gpusmote.backends.records import Extremes, Metric
from gpusmote.neighbors.space import space_of

# A number of neighbours, or an estimator whose n_neighbors also counts the row itself.
Neighbors: TypeAlias = Any

EUCLIDEAN = Metric()


@dataclass(frozen=True, eq=False)
class NeighborIndex:
    """Rows are named by their places among the points. None means all of them."""

    backend: Backend
    points: Array
    metric: Metric = EUCLIDEAN
    scales: Array = None  # what each column was multiplied by, to give the points
    expected: Array | None = None  # rows that will be asked about, a few at a time
    _answers: dict[int, tuple[Array, Array]] = field(default_factory=dict, init=False)

    @classmethod
    def of(
        cls,
        backend: Backend,
        rows: Array,
        time_slots: list[int],
        extremes: Extremes | None = None,
        expected: Array | None = None,
        is_cosine: bool = False,
    ) -> "NeighborIndex":
        points, scales = space_of(backend, rows, time_slots, extremes, is_cosine)
        return cls(backend, points, EUCLIDEAN, scales, expected)

    def nearest(self, rows: Array | None, neighbors: Neighbors) -> Array:
        """The other rows nearest to each of these, in order. A lone point is its own neighbour."""
        if rows is not None and self.expected is not None:
            key = id(neighbors) if hasattr(neighbors, "kneighbors") else int(neighbors)
            if key not in self._answers:
                self._answers[key] = self._search_expected(self.expected, neighbors)
            places, lists = self._answers[key]
            if ((at := places[rows]) >= 0).all():
                return lists[at]
        if rows is not None and 2 * len(rows) > self.points.shape[0] and self.backend.is_host:
            return self._search(None, neighbors)[rows]  # which uses each distance twice
        return self._search(rows, neighbors)

    def of_rows(self, rows: Array) -> "NeighborIndex":
        """An index of only these rows, at the same distances."""
        return NeighborIndex(self.backend, self.at(rows), self.metric, self.scales)

    def nearest_among(self, rows: Array, candidates: Array, k: int) -> Array:
        """The nearest of the candidates, which ascend, to each of these rows."""
        with stage("neighbours"):
            found = self.backend.nearest(self.at(rows), self.at(candidates), k, self.metric)
        return candidates[found]

    def at(self, rows: Array) -> Array:
        """A copy of these points."""
        return (
            self.points[rows] if issparse(self.points) else self.backend.gather(self.points, rows)
        )

    def squared_distances(self, rows: Array, lists: Array) -> Array:
        """Euclidean, from each of these rows to each row in its list."""
        if not issparse(self.points):
            return self.backend.squared_distances(self.points, rows, lists)
        origins = self.points[rows].astype(np.float64)
        return np.stack([(origins - self.points[at]).power(2).sum(axis=1) for at in lists.T], 1)

    def _search(self, rows: Array | None, neighbors: Neighbors) -> Array:
        backend, xp, points, n_points = (
            self.backend,
            self.backend.xp,
            self.points,
            self.points.shape[0],
        )
        queries = points if rows is None else points[rows]
        if n_points == 1:
            return xp.zeros((queries.shape[0], 1), np.int64)
        k = min(count_of(neighbors), n_points - 1)
        with stage("neighbours"):
            if hasattr(neighbors, "kneighbors"):
                index = clone(neighbors)
                estimators.call(index, "fit", points)
                answer = estimators.call(
                    index, "kneighbors", queries, n_neighbors=k + 1, return_distance=False
                )
                found = estimators.indices_from(answer, backend)
            else:
                found = backend.nearest(queries, points, k + 1, self.metric)
        return backend.without(found, rows)

    def _search_expected(self, rows: Array, neighbors: Neighbors) -> tuple[Array, Array]:
        """Each row's place among the lists, or -1; and the lists."""
        xp, n_rows = self.backend.xp, self.points.shape[0]
        if 2 * len(rows) > n_rows:  # a search of all rows can use each distance twice
            return xp.arange(n_rows), self._search(None, neighbors)
        places = xp.full(n_rows, -1, np.int64)
        places[rows] = xp.arange(len(rows))
        return places, self._search(rows, neighbors)


def count_of(neighbors: Neighbors) -> int:
    if not hasattr(neighbors, "kneighbors"):
        return int(neighbors)
    if neighbors.n_neighbors < 2:
        raise ValueError(
            "A neighbours estimator counts the row itself, so it needs n_neighbors >= 2."
        )
    return int(neighbors.n_neighbors) - 1
