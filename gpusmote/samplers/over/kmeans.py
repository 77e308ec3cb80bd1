"""SMOTE inside the k-means clusters that the class dominates."""

import math
import operator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.base import clone

from gpusmote._utils import estimators
from gpusmote._utils.blocks import spans
from gpusmote.backends import Array, Backend, to_host
from gpusmote.core.capabilities import Reads
from gpusmote.core.context import Fit, Outcome
from gpusmote.core.job import Job
from gpusmote.core.parameters import (
    METRIC,
    NEIGHBORS,
    NONE,
    estimator,
    has_methods,
    integer,
    number,
    one_of,
    parameter,
)
from gpusmote.core.plans import Plan
from gpusmote.core.sampler import OverSampler
from gpusmote.neighbors.index import Neighbors, count_of
from gpusmote.neighbors.space import distances
from gpusmote.samplers.over.neighborhood import (
    IN_TABLE,
    Neighborhood,
    plan_each,
)

PAIRS = 2**15  # a mean distance is exact up to this many pairs
PARTNERS_PER_ROW = 16


@estimator
class KMeansSMOTE(OverSampler):
    """Cluster all rows, and use SMOTE in clusters rich in the class, most in the sparsest.

    Parameters
    ----------
    k_neighbors : int or estimator, default=2
    kmeans_estimator : int, estimator or None, default=None
        A number of clusters for ``MiniBatchKMeans`` (None means 8), or a clusterer. Unless it is
        cuML's, device data is copied to the host for it.
    cluster_balance_threshold : "auto" or float, default="auto"
        The least share of a cluster that the class must have. "auto" is half the class's share of
        all new rows.
    density_exponent : "auto" or float, default="auto"
        A cluster's weight is its mean distance to this power, over its size.

    Attributes
    ----------
    kmeans_estimator_ : estimator
        The fitted clusterer.

    References
    ----------
    Douzas, Bacao and Last (2018). Improving imbalanced learning through a heuristic oversampling
    method based on k-means and SMOTE. Information Sciences 465.
    """

    k_neighbors: Neighbors = parameter(default=2, allowed=NEIGHBORS)
    kmeans_estimator: Any = parameter(
        default=None, allowed=NONE | integer(1) | has_methods("fit_predict")
    )
    cluster_balance_threshold: str | float = parameter(
        default="auto", allowed=one_of("auto") | number()
    )
    density_exponent: str | float = parameter(default="auto", allowed=one_of("auto") | number())
    metric: str = parameter(default="euclidean", allowed=METRIC)

    capabilities = replace(
        IN_TABLE, searches=Reads.MINORITIES, revealing_attributes=("kmeans_estimator_",)
    )

    def _resample(self, fit: Fit) -> Outcome:
        kmeans = self._clusterer(fit.job)
        points = next(iter(fit)).table_index.points
        clusters = estimators.call(kmeans, "fit_predict", points)
        clusters = estimators.indices_from(clusters, fit.backend) + 1  # some mark noise with -1
        plans = plan_each(fit, partial(self._plan, clusters))
        return Outcome(plans, attributes={"kmeans_estimator_": kmeans})

    def _plan(self, table_clusters: Array, around: Neighborhood) -> Plan:
        minority, xp = around.minority, around.xp
        own_clusters = table_clusters[minority.rows]
        sizes = to_host(xp.bincount(table_clusters))
        own_sizes = to_host(xp.bincount(own_clusters, minlength=len(sizes)))
        threshold = self.cluster_balance_threshold
        if isinstance(threshold, str):
            threshold = minority.n_new / minority.fit.job.new.n_rows / 2
        is_rich = (own_sizes / np.maximum(sizes, 1) >= threshold) | (np.count_nonzero(sizes) == 1)
        chosen = np.flatnonzero(is_rich & (own_sizes > count_of(self.k_neighbors))).tolist()
        if not chosen:
            return around.smote(self.k_neighbors, weights=xp.zeros(minority.size, bool))

        clusters = [xp.flatnonzero(own_clusters == cluster) for cluster in chosen]
        logs = [self._log_sparsity(around, rows) for rows in clusters]
        weights = xp.zeros(minority.size)
        for rows, log in zip(clusters, logs, strict=True):
            weights[rows] = math.exp(log - max(logs)) / len(rows)
        return around.within_clusters(clusters, weights, self.k_neighbors)

    def _clusterer(self, job: Job) -> Any:
        from sklearn.cluster import MiniBatchKMeans

        if hasattr(self.kmeans_estimator, "fit_predict"):
            return clone(self.kmeans_estimator)
        n_clusters = min(self.kmeans_estimator or 8, job.n_rows)
        return MiniBatchKMeans(n_clusters, random_state=job.key % 2**32)

    def _log_sparsity(self, around: Neighborhood, rows: Array) -> float:
        """A logarithm, since the automatic exponent passes 40 on large clusters."""
        exponent = self.density_exponent
        if isinstance(exponent, str):
            exponent = math.log(len(rows), 1.6) ** 1.8 * 0.16
        space = around.minority.index
        distance = _mean_distance(around.backend, space.points[rows]) or 1e-300
        return exponent * (math.log(distance) - math.log(np.median(space.scales))) - math.log(
            len(rows)
        )


def _mean_distance(backend: Backend, points: Array) -> float:
    """Over all pairs of rows, or in a large cluster over the same number of partners for each."""
    xp, n_rows = backend.xp, points.shape[0]
    # Each row meets the one that is a shift further on. Shifts to half way round give every pair.
    n_shifts = max(PAIRS // n_rows, PARTNERS_PER_ROW)
    shifts = 1 + np.random.default_rng(0).permutation(n_rows // 2)[:n_shifts]
    weights = np.where(2 * shifts == n_rows, 0.5, 1)  # that shift meets each of its pairs twice
    blocks = spans(n_rows, max(1, 2**16 // (len(shifts) * max(1, points.size // n_rows))))
    totals, offsets = xp.zeros((len(blocks), len(shifts))), backend.asarray(shifts)
    gather = operator.getitem if issparse(points) else backend.gather

    def add(index: int) -> None:
        rows = xp.arange(blocks[index].start, blocks[index].stop)[:, None]
        partners = (rows + offsets) % n_rows
        ends = xp.broadcast_to(rows, partners.shape).ravel(), partners.ravel()
        found = distances(*(gather(points, end) for end in ends))
        totals[index] = found.reshape(partners.shape).sum(axis=0)

    backend.run(add, range(len(blocks)), points.size * len(shifts))
    return float(np.average(to_host(totals.sum(axis=0)), weights=weights)) / int(n_rows)
