"""The two variants whose categories are chosen by a vote among neighbours."""

from dataclasses import replace
from typing import Any

import numpy as np

from gpusmote.backends import Array, Backend
from gpusmote.backends.records import Metric
from gpusmote.containers.choice import ColumnChoice
from gpusmote.core.capabilities import Reads
from gpusmote.core.context import Fit, Outcome
from gpusmote.core.parameters import (
    COLUMNS,
    METRIC,
    NEIGHBORS,
    NONE,
    estimator,
    has_methods,
    parameter,
)
from gpusmote.core.plans import CopyPlan, Plan
from gpusmote.core.sampler import OverSampler
from gpusmote.neighbors.index import NeighborIndex, Neighbors
from gpusmote.neighbors.space import deviations, typical, with_codes
from gpusmote.samplers.over.neighborhood import (
    IN_CLASS,
    IN_TABLE,
    Neighborhood,
)
from gpusmote.samplers.over.one_hot import dummy_links

_ENCODER = NONE | has_methods("fit_transform")


@estimator
class SMOTENC(OverSampler):
    """SMOTE for numbers, and for each category the commonest value among the donor's neighbours.

    Each category that differs counts as a step of the numeric columns' median deviation.

    Parameters
    ----------
    categorical_features : "auto" or list, default="auto"
        Columns to vote on, on top of those whose type is not a number or a flag.
    categorical_encoder : estimator or None, default=None
        Accepted as in imbalanced-learn, and not needed: categories are never one-hot encoded.
    k_neighbors : int or estimator, default=5
        Where X has categories, an estimator gives only its ``n_neighbors``, and one that asks for
        a metric is refused.

    References
    ----------
    Chawla, Bowyer, Hall and Kegelmeyer (2002). SMOTE: synthetic minority over-sampling technique.
    JAIR 16, section 6.1.

    Examples
    --------
    >>> X, y = [[row + 0.5, "ab"[row % 2]] for row in range(20)], [0] * 12 + [1] * 8
    >>> X_res, y_res = SMOTENC(random_state=0).fit_resample(X, y)
    >>> len(X_res), sorted({letter for _, letter in X_res})
    (24, ['a', 'b'])
    """

    categorical_features: Any = parameter(default="auto", allowed=COLUMNS, kw_only=False)
    categorical_encoder: Any = parameter(default=None, allowed=_ENCODER)
    k_neighbors: Neighbors = parameter(default=5, allowed=NEIGHBORS)
    metric: str = parameter(default="euclidean", allowed=METRIC)

    capabilities = replace(IN_CLASS, votes=True)

    def _resample(self, fit: Fit) -> Outcome:
        arounds = map(Neighborhood, fit)
        return Outcome([around.keeping_lengths(self._plan(around)) for around in arounds])

    def _plan(self, around: Neighborhood) -> Plan:
        minority, xp, schema = around.minority, around.xp, around.minority.schema
        donors = around.donors(self.k_neighbors)
        if not len(schema.categories):
            return around.smote(self.k_neighbors) if len(schema.numeric) else CopyPlan(donors)
        _refuse_other_metrics(self, self.k_neighbors)
        codes = minority.fit.category_codes(minority.rows)
        points, spread = codes.astype(np.float64), 1.0
        if len(schema.measured):
            numbers = minority.index.points
            points, spread = (
                with_codes(xp, numbers, codes),
                typical(deviations(around.backend, numbers)),
            )
        metric = Metric(n_codes=codes.shape[1], mismatch=spread**2)
        index = NeighborIndex(around.backend, points, metric)
        near = around.for_drawn(donors, lambda at: index.nearest(at, donors.n_choices))
        votes = _vote(around.backend, codes, near)
        if not len(schema.numeric):
            return CopyPlan(donors, votes=votes)
        return around.edges(donors, near, votes=votes)


@estimator
class SMOTEN(OverSampler):
    """For tables of categories: each cell is the commonest value among a row and its neighbours.

    Every column is a category. Two values are as far apart as the shares of the classes among their
    rows differ (the value difference metric).

    Parameters
    ----------
    categorical_encoder : estimator or None, default=None
        Accepted as in imbalanced-learn, and not needed.
    k_neighbors : int or estimator, default=5
        An estimator gives only its ``n_neighbors``, and one that asks for a metric is refused.

    References
    ----------
    Chawla, Bowyer, Hall and Kegelmeyer (2002). SMOTE: synthetic minority over-sampling technique.
    JAIR 16, section 6.2.

    Examples
    --------
    >>> X, y = [["red", "big"]] * 5 + [["red", "small"]] * 3, [0] * 5 + [1] * 3
    >>> SMOTEN(k_neighbors=2, random_state=0).fit_resample(X, y)[0][-1]
    ['red', 'small']
    """

    categorical_encoder: Any = parameter(default=None, allowed=_ENCODER, kw_only=False)
    k_neighbors: Neighbors = parameter(default=5, allowed=NEIGHBORS)

    capabilities = replace(IN_TABLE, searches=Reads.MINORITIES, copies=True, votes=True)

    def _column_choice(self) -> ColumnChoice:
        return ColumnChoice(categorical="all")

    def _idle_parameters(self) -> dict[str, str]:
        is_named = not isinstance(self.continuous_features, str | None)
        return {"continuous_features": "treats every column as a category"} if is_named else {}

    def _resample(self, fit: Fit) -> Outcome:
        _refuse_other_metrics(self, self.k_neighbors, "precomputed")
        codes = fit.category_codes()
        shares = ClassShares(fit, codes)
        return Outcome([self._plan(Neighborhood(m), codes[m.rows], shares) for m in fit])

    def _plan(self, around: Neighborhood, codes: Array, shares: "ClassShares") -> Plan:
        xp, k, points = around.xp, around.usable(self.k_neighbors), shares.of(codes)
        metric = Metric(group=points.shape[1] // codes.shape[1])
        index = NeighborIndex(around.backend, points, metric)
        donors = around.donors(self.k_neighbors, n_choices=1)
        near = around.for_drawn(donors, lambda at: index.nearest(at, k))
        voters = xp.hstack([xp.arange(len(codes))[:, None], near])
        return CopyPlan(donors, votes=_vote(around.backend, codes, voters))


def _refuse_other_metrics(sampler: OverSampler, neighbors: Neighbors, *harmless: str) -> None:
    """An estimator that asks for none in particular only gives the number of neighbours."""
    metric, p = getattr(neighbors, "metric", "euclidean"), getattr(neighbors, "p", 2)
    is_plain = metric in ("euclidean", "sqeuclidean", "l2", *harmless) or (metric, p) == (
        "minkowski",
        2,
    )
    if not is_plain or getattr(neighbors, "metric_params", None):
        raise ValueError(
            f"{type(sampler).__name__} has its own distance between categories, and cannot use the "
            f"metric of {neighbors!r}. Give k_neighbors as a number, or use SMOTE."
        )


class ClassShares:
    """Each value's shares of the classes. Only pairs of a value and a class that occur are held."""

    def __init__(self, fit: Fit, codes: Array) -> None:
        xp = self.xp = fit.backend.xp
        self.n_classes = len(fit.job.counts)
        n_values = fit.backend.asarray(fit.backend.greatest(codes) + 2)
        self.firsts = xp.cumsum(n_values) - n_values + 1  # so that no two columns share a number
        pairs = (codes + self.firsts) * self.n_classes + fit.class_indices[:, None]
        pairs, counts = xp.unique(pairs, return_counts=True)
        self.values, self.classes = pairs // self.n_classes, pairs % self.n_classes
        self.shares = counts / xp.bincount(self.values, counts)[self.values]

    def of(self, codes: Array) -> Array:
        """For each row, its values' shares side by side."""
        xp = self.xp
        values, places = xp.unique((codes + self.firsts).ravel(), return_inverse=True)
        starts, stops = (self.values.searchsorted(values, side) for side in ("left", "right"))
        ends = xp.cumsum(stops - starts)
        entries = xp.arange(int(ends[-1]))
        owners = ends.searchsorted(entries, "right")
        entries += (stops - ends)[owners]
        table = xp.zeros((len(values), self.n_classes))
        table[owners, self.classes[entries]] = self.shares[entries]
        table = table[:, :1] if self.n_classes == 2 else table  # one share implies the other
        return table[places].reshape(len(codes), -1)


def _vote(backend: Backend, codes: Array, voters: Array) -> Array:
    """Per row and column, the nearest voter with the commonest value. Missing stays so.

    The columns of a one-hot group are one category, and so share a vote.
    """
    xp = backend.xp
    own, winners = xp.arange(len(codes)), xp.empty(codes.shape, np.int64)
    groups = {at: [at] for at in range(codes.shape[1])}
    for earlier, later in zip(*dummy_links(backend, codes), strict=True):
        groups[later] = groups.pop(earlier) + groups[later]
    for at, group in groups.items():
        column = codes[:, at]
        if len(group) > 1:
            cells = codes[:, group]
            level = cells.argmax(axis=1) + cells.max(axis=1)
            column = xp.where(cells.min(axis=1) < 0, -1, level)
        ballots = column[voters.T]
        tallies = sum(((ballots == ballot).astype(np.int32) for ballot in ballots), start=0)
        winner = voters[own, (tallies * (ballots >= 0)).argmax(axis=0)]
        winners[:, group] = xp.where((column < 0) | (column[winner] < 0), own, winner)[:, None]
    return winners
