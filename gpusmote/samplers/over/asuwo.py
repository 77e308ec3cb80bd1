"""A-SUWO: SMOTE inside sub-clusters of the class, most where it is hardest to learn."""

from dataclasses import replace

import numpy as np

from gpusmote.backends import HostArray, to_host
from gpusmote.core.job import Job
from gpusmote.core.parameters import estimator, integer, number, parameter
from gpusmote.core.plans import Plan
from gpusmote.neighbors.space import distances
from gpusmote.samplers.over.neighborhood import IN_TABLE, Neighborhood, NeighborSampler

MOST_ROWS = 10_000  # SciPy's linkage then needs 0.8 GB
SAMPLED_ROWS = 1_000
JURY = 5


@estimator
class ASUWO(NeighborSampler):
    """SMOTE inside complete-linkage clusters that never reach across a cluster of other rows.

    Rows with no row of their class among their five nearest are noise, and not used. A cluster's
    share of the new rows follows its error: the share of outsiders among its rows' five nearest.
    Within it, donors are weighted by nearness to another class.

    Time and memory are quadratic, so a class may have at most 10,000 rows. SciPy clusters them,
    with up to 1,000 other rows, on the host.

    Parameters
    ----------
    k_neighbors : int, default=5
    threshold : float, default=1.0
        The widest cluster, in median distances between rows.

    References
    ----------
    Nekooeimehr and Lai-Yuen (2016). Adaptive semi-unsupervised weighted oversampling (A-SUWO) for
    imbalanced datasets. Expert Systems with Applications 46.
    """

    k_neighbors: int = parameter(default=5, allowed=integer(1))
    threshold: float = parameter(default=1.0, allowed=number(0))

    capabilities = replace(IN_TABLE, sparse=False)

    def _check_size(self, job: Job) -> None:
        for label in job.minorities:
            if job.counts[label] > MOST_ROWS:
                raise ValueError(
                    f"ASUWO is quadratic and takes classes of up to {MOST_ROWS:,} rows, but class "
                    f"{label!r} has {job.counts[label]:,}. Use KMeansSMOTE or LeafSMOTE."
                )

    def _plan(self, around: Neighborhood) -> Plan:
        minority, xp, table = around.minority, around.xp, around.minority.table_index.points
        outsiders, jury = around.outsiders(None, JURY)
        clean = xp.flatnonzero(outsiders < jury)
        if len(clean) < 2:
            return around.smote(self.k_neighbors, weights=xp.zeros(minority.size, bool))
        points = table[minority.rows[clean]]
        others = xp.flatnonzero(~around.is_member)
        others = table[others[:: -(-len(others) // SAMPLED_ROWS)]]
        labels = _clusters(to_host(points), to_host(others), self.threshold)

        margins = to_host(distances(points, table[around.nearest_outsider(clean)]))
        nearness = 1 / np.maximum(
            margins, np.median(margins) / 10 or 1
        )  # capped, for rows that touch
        errors = np.bincount(labels, to_host(outsiders[clean])) / np.bincount(labels)
        shares = errors if errors.any() else np.bincount(labels)
        weights = xp.zeros(minority.size)
        weights[clean] = around.backend.asarray(
            nearness * (shares / np.bincount(labels, nearness))[labels]
        )
        clusters = [
            clean[around.backend.asarray(np.flatnonzero(labels == c))]
            for c in np.flatnonzero(shares)
        ]
        return around.within_clusters(clusters, weights, self.k_neighbors)


def _clusters(points: HostArray, others: HostArray, threshold: float) -> HostArray:
    """Each point's cluster, numbered from 0."""
    from scipy.cluster.hierarchy import fcluster, linkage
    from scipy.spatial.distance import cdist, pdist

    def width_limit(rows: HostArray) -> float:
        return threshold * float(np.median(pdist(rows[:: -(-len(rows) // SAMPLED_ROWS)])))

    rivals = np.zeros(1, int)
    if len(others) > 1:
        rivals = fcluster(linkage(others, "complete"), width_limit(others), "distance")
    # Per cluster, its complete-linkage distance to each rival cluster.
    reach = list(
        np.stack([cdist(points, others[rivals == r]).max(axis=1) for r in np.unique(rivals)], 1)
    )

    limit, merges = width_limit(points), linkage(points, "complete")
    for merge in merges:
        first, second = int(merge[0]), int(merge[1])
        reach.append(np.maximum(reach[first], reach[second]))
        if merge[2] <= limit and reach[-1].min() < merge[2]:  # a rival is nearer to both
            merge[2] = 2 * limit + 1
    # A cluster is cut wherever a merge inside it is above the limit.
    labels: HostArray = fcluster(merges, limit, "distance") - 1
    return labels
