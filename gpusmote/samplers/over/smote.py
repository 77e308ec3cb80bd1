"""SMOTE, and the variants that change only which rows of the class are partners."""

import numpy as np

from gpusmote.backends.moments import moments
from gpusmote.backends.records import Metric
from gpusmote.core.parameters import NEIGHBORS, NONE, estimator, integer, one_of, parameter
from gpusmote.core.plans import Plan
from gpusmote.samplers.over.neighborhood import (
    Neighborhood,
    Neighbors,
    NeighborSampler,
    nearest_others,
)


@estimator
class SMOTE(NeighborSampler):
    """New rows lie between a row and one of its nearest neighbours in the class.

    Parameters
    ----------
    k_neighbors : int or estimator, default=5
        The number of neighbours; or an estimator such as ``NearestNeighbors``, whose
        ``n_neighbors`` also counts the row itself.
    gap : {"row", "feature"}, default="row"
        Draw one gap per row, as imbalanced-learn does, or one per cell.

    The other parameters are those of :class:`~gpusmote.core.sampler.BaseSampler`.

    Examples
    --------
    >>> X, y = np.arange(20.0).reshape(10, 2), np.array([0] * 7 + [1] * 3)
    >>> X_res, y_res = SMOTE(k_neighbors=2, random_state=0).fit_resample(X, y)
    >>> np.bincount(y_res).tolist(), np.diff(X_res[10:]).round(6).ravel().tolist()
    ([7, 7], [1.0, 1.0, 1.0, 1.0])
    """

    k_neighbors: Neighbors = parameter(default=5, allowed=NEIGHBORS)
    gap: str = parameter(default="row", allowed=one_of("row", "feature"))

    _reads_all_rows = _searches_table = False

    def _choose(self, around: Neighborhood) -> Plan:
        return around.smote(self.k_neighbors, per_cell=self.gap == "feature")


@estimator
class FarthestSMOTE(NeighborSampler):
    """New rows lie between a row and one of the farthest rows of its class.

    Parameters
    ----------
    k_neighbors : int, default=5
    """

    k_neighbors: int = parameter(default=5, allowed=integer(1))

    _reads_all_rows = _searches_table = False

    def _choose(self, around: Neighborhood) -> Plan:
        k, farthest = self.k_neighbors, Metric(farthest=True)
        seeds = around.data.seeds(n_choices=around.usable(k))
        return around.edges(
            seeds, around.for_used(seeds, lambda at: around.in_class(at, k, farthest))
        )


@estimator
class SMOTESF(NeighborSampler):
    """SMOTE with neighbours found on the columns that best tell the class from the other rows.

    Columns rank by Fisher score: the squared difference of the two means over the summed variances.

    Parameters
    ----------
    k_neighbors : int or estimator, default=5
    n_features : int or None, default=None
        Columns to search on. None means half of them, rounded up.
    """

    k_neighbors: Neighbors = parameter(default=5, allowed=NEIGHBORS)
    n_features: int | None = parameter(default=None, allowed=NONE | integer(1))

    _searches_table = False

    def _stays_sparse(self) -> bool:
        return False

    def _choose(self, around: Neighborhood) -> Plan:
        backend, table = around.backend, around.table_space.points
        own = moments(backend, table[around.data.rows])
        rest = moments(backend, table[~around.is_member])
        spread = np.maximum(own.deviation**2 + rest.deviation**2, 1e-200)
        ranking = np.argsort(-((own.mean - rest.mean) ** 2) / spread, kind="stable")
        best = np.sort(ranking[: self.n_features or -(-len(ranking) // 2)])
        points = around.class_space.points.take(backend.asarray(best), axis=1)
        k = self.k_neighbors
        seeds = around.data.seeds(n_choices=around.usable(k))
        return around.edges(
            seeds, around.for_used(seeds, lambda at: nearest_others(backend, points, at, k))
        )
