"""SMOTE, and the variants that change only which rows of the class are partners."""

from dataclasses import replace

import numpy as np

from gpusmote.backends.moments import moments
from gpusmote.backends.records import Metric
from gpusmote.core.capabilities import Capabilities, Reads
from gpusmote.core.parameters import NEIGHBORS, NONE, estimator, integer, one_of, parameter
from gpusmote.core.plans import Plan
from gpusmote.neighbors.cosine import directions
from gpusmote.neighbors.index import NeighborIndex, Neighbors
from gpusmote.samplers.over.neighborhood import (
    IN_CLASS,
    Neighborhood,
    NeighborSampler,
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

    References
    ----------
    Chawla, Bowyer, Hall and Kegelmeyer (2002). SMOTE: synthetic minority over-sampling technique.
    JAIR 16.

    Examples
    --------
    >>> X, y = np.arange(20.0).reshape(10, 2) + 0.5, np.array([0] * 7 + [1] * 3)
    >>> X_res, y_res = SMOTE(k_neighbors=2, random_state=0).fit_resample(X, y)
    >>> np.bincount(y_res).tolist(), np.diff(X_res[10:]).round(6).ravel().tolist()
    ([7, 7], [1.0, 1.0, 1.0, 1.0])
    """

    k_neighbors: Neighbors = parameter(default=5, allowed=NEIGHBORS)
    gap: str = parameter(default="row", allowed=one_of("row", "feature"))

    capabilities = IN_CLASS

    def _plan(self, around: Neighborhood) -> Plan:
        return around.smote(self.k_neighbors, per_cell=self.gap == "feature")


@estimator
class FarthestSMOTE(NeighborSampler):
    """New rows lie between a row and one of the farthest rows of its class.

    Parameters
    ----------
    k_neighbors : int, default=5
        How many of a row's farthest rows a new row may step towards.

    References
    ----------
    Gosain and Sardana (2019). Farthest SMOTE: a modified SMOTE approach. Computational Intelligence
    in Data Mining.
    """

    k_neighbors: int = parameter(default=5, allowed=integer(1))

    capabilities = IN_CLASS

    def _plan(self, around: Neighborhood) -> Plan:
        farthest = replace(around.minority.index, metric=Metric(farthest=True))
        return around.smote(self.k_neighbors, index=farthest)


@estimator
class SMOTESF(NeighborSampler):
    """SMOTE with neighbours found on the columns that best tell the class from the other rows.

    Columns rank by Fisher score: the squared difference of the two means over the summed variances.

    Parameters
    ----------
    k_neighbors : int or estimator, default=5
    n_features : int or None, default=None
        Columns to search on. None means half of them, rounded up.

    References
    ----------
    Maldonado, López and Vairetti (2019). An alternative SMOTE oversampling strategy for
    high-dimensional datasets. Applied Soft Computing 76.
    """

    k_neighbors: Neighbors = parameter(default=5, allowed=NEIGHBORS)
    n_features: int | None = parameter(default=None, allowed=NONE | integer(1))

    capabilities = Capabilities(Reads.TABLE, searches=Reads.MINORITIES)

    def _plan(self, around: Neighborhood) -> Plan:
        backend, width = around.backend, len(around.minority.schema.measured)
        table = around.minority.table_index.points[:, :width]
        own = moments(backend, table[around.minority.rows])
        rest = moments(backend, table[~around.is_member])
        spread = np.maximum(own.deviation**2 + rest.deviation**2, 1e-200)
        ranking = np.argsort(-((own.mean - rest.mean) ** 2) / spread, kind="stable")
        best = np.sort(ranking[: self.n_features or -(-len(ranking) // 2)])
        points = around.minority.index.points.take(backend.asarray(best), axis=1)
        points = directions(backend, points, []) if around.minority.fit.job.is_cosine else points
        return around.smote(self.k_neighbors, index=NeighborIndex(backend, points))
