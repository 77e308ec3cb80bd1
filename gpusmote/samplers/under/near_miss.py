"""NearMiss: keeping the rows of each large class that lie nearest to the rarest one."""

from dataclasses import replace

from scipy.sparse import issparse
from sklearn.base import clone

from gpusmote._utils import estimators
from gpusmote._utils.warnings import warn
from gpusmote.backends import Array
from gpusmote.core import parameters
from gpusmote.core.context import Fit, Outcome
from gpusmote.core.parameters import estimator, integer, parameter
from gpusmote.neighbors.index import NeighborIndex, Neighbors
from gpusmote.samplers.under.base import Remaining, UnderSampler

SAMPLE_STEP = 32
FEWEST_TO_SAMPLE = 2**12


@estimator
class NearMiss(UnderSampler):
    """Keep the rows of each large class by their distances from the rarest one.

    Parameters
    ----------
    version : {1, 2, 3}, default=1
        1 keeps the rows whose nearest rare rows are nearest, and 2 those whose farthest rare rows
        are. 3 lists the rows nearest to each rare row, and keeps those of them whose nearest rare
        rows are farthest. It warns if it lists too few.
    n_neighbors : int or estimator, default=3
        How many rare rows a row's distance is averaged over.
    n_neighbors_ver3 : int or estimator, default=3
        How many rows version 3 lists for each rare row.

    References
    ----------
    Zhang and Mani (2003). kNN approach to unbalanced data distributions: a case study involving
    information extraction. ICML Workshop on Learning from Imbalanced Data Sets.

    Examples
    --------
    >>> X, y = [[0], [1], [5], [6], [9], [10]], [0, 0, 0, 0, 1, 1]
    >>> NearMiss(n_neighbors=2).fit_resample(X, y)[0]
    [[5], [6], [9], [10]]
    """

    version: int = parameter(default=1, allowed=integer(1, 3))
    n_neighbors: Neighbors = parameter(default=3, allowed=parameters.NEIGHBORS)
    n_neighbors_ver3: Neighbors = parameter(default=3, allowed=parameters.NEIGHBORS)
    metric: str = parameter(default="euclidean", allowed=parameters.METRIC)

    def _resample(self, fit: Fit) -> Outcome:
        remaining = Remaining(fit)
        xp, index, rare = remaining.xp, remaining.index, remaining.rows_of([remaining.rarest()])
        rows, sizes = fit.chunk.labels.rows_of(list(fit.job.strategy))
        kept = [remaining.rows_of(fit.job.counts.keys() - fit.job.strategy.keys())]
        for place, (label, n_kept) in enumerate(fit.job.strategy.items()):
            own = fit.backend.asarray(rows[sizes.rows(slice(place, place + 1))])
            if self.version == 3:
                own = xp.unique(_search(index, rare, own, self.n_neighbors_ver3)[0])
            if len(own) < n_kept:
                warn(
                    f"NearMiss version 3 lists only {len(own)} rows of class {label!r}, so it "
                    f"cannot keep {n_kept}. Raise n_neighbors_ver3."
                )
            kept.append(own if len(own) <= n_kept else self._best(index, own, rare, n_kept))
        return Outcome(kept=xp.sort(xp.concatenate(kept)))

    def _best(self, index: NeighborIndex, rows: Array, rare: Array, n_kept: int) -> Array:
        """Ties go to the earlier row."""
        if (
            self.version == 1
            and (found := self._best_nearby(index, rows, rare, n_kept)) is not None
        ):
            return found
        totals = self._totals(index, rows, rare)
        return _lowest(index, rows, -totals if self.version == 3 else totals, n_kept)

    def _best_nearby(
        self, index: NeighborIndex, rows: Array, rare: Array, n_kept: int
    ) -> Array | None:
        """A sample suggests a total that enough rows stay within. Rows with no rare row within
        their share of it are then not ranked. None if that does not settle the matter."""
        backend, k, rank = index.backend, self.n_neighbors, n_kept // SAMPLE_STEP
        rank += 3 * int(rank**0.5) + 4
        is_plain = not issparse(index.points) and not hasattr(k, "kneighbors")
        if not is_plain or len(rows) < max(FEWEST_TO_SAMPLE, 2 * rank * SAMPLE_STEP):
            return None
        limit = float(backend.xp.sort(self._totals(index, rows[::SAMPLE_STEP].copy(), rare))[rank])
        rows = rows[backend.may_reach(index.at(rows), index.at(rare), limit / min(k, len(rare)))]
        totals = self._totals(index, rows, rare)
        return _lowest(index, rows, totals, n_kept) if (totals <= limit).sum() >= n_kept else None

    def _totals(self, index: NeighborIndex, rows: Array, rare: Array) -> Array:
        """Each row's distances from its nearest or farthest rare rows, added up."""
        index = replace(index, metric=index.metric._replace(farthest=self.version == 2))
        lists, distances = _search(index, rows, rare, self.n_neighbors)
        if distances is None:
            distances = index.backend.xp.sqrt(index.squared_distances(rows, lists))
        return sum(distances[:, at] for at in range(distances.shape[1]))


def _lowest(index: NeighborIndex, rows: Array, totals: Array, n_rows: int) -> Array:
    xp = index.backend.xp
    cut = xp.partition(totals, n_rows - 1)[n_rows - 1]
    below = rows[totals < cut]
    return xp.concatenate([below, rows[totals == cut][: n_rows - len(below)]])


def _search(
    index: NeighborIndex, rows: Array, among: Array, neighbors: Neighbors
) -> tuple[Array, Array | None]:
    """The lists, and their distances if an estimator measured them by a metric of its own."""
    if not hasattr(neighbors, "kneighbors"):
        return index.nearest_among(rows, among, min(neighbors, len(among))), None
    k = min(neighbors.n_neighbors, len(among))
    estimators.call(fitted := clone(neighbors), "fit", index.at(among))
    wanted = len(among) if index.metric.farthest else k
    distances, found = estimators.call(fitted, "kneighbors", index.at(rows), n_neighbors=wanted)
    lists = among[estimators.indices_from(found, index.backend)[:, -k:]]
    return lists, estimators.array_from(distances, index.backend)[:, -k:]
