"""The two variants whose categories are chosen by a vote among neighbours."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from gpusmote.backends import Array
from gpusmote.backends.records import Metric
from gpusmote.containers.choice import ColumnChoice
from gpusmote.core.capabilities import Reads
from gpusmote.core.context import Fit, Outcome
from gpusmote.core.parameters import COLUMNS, NEIGHBORS, NONE, estimator, has_methods, parameter
from gpusmote.core.plans import CopyPlan, Plan
from gpusmote.core.sampler import OverSampler
from gpusmote.neighbors.index import NeighborIndex, Neighbors, count_of
from gpusmote.neighbors.space import deviations, typical, with_codes
from gpusmote.samplers.over.neighborhood import (
    IN_CLASS,
    IN_TABLE,
    Neighborhood,
)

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
        Of an estimator, only ``n_neighbors`` is used.
    """

    categorical_features: Any = parameter(default="auto", allowed=COLUMNS, kw_only=False)
    categorical_encoder: Any = parameter(default=None, allowed=_ENCODER)
    k_neighbors: Neighbors = parameter(default=5, allowed=NEIGHBORS)

    capabilities = replace(IN_CLASS, votes=True)

    def _resample(self, fit: Fit) -> Outcome:
        return Outcome([self._plan(Neighborhood(minority)) for minority in fit])

    def _plan(self, around: Neighborhood) -> Plan:
        minority, xp, schema = around.minority, around.xp, around.minority.schema
        donors = around.donors(self.k_neighbors)
        if not len(schema.categories):
            return (
                around.smote(count_of(self.k_neighbors))
                if len(schema.numeric)
                else CopyPlan(donors)
            )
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
        votes = _vote(xp, codes, near)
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
        Of an estimator, only ``n_neighbors`` is used.
    """

    categorical_encoder: Any = parameter(default=None, allowed=_ENCODER, kw_only=False)
    k_neighbors: Neighbors = parameter(default=5, allowed=NEIGHBORS)

    capabilities = replace(IN_TABLE, searches=Reads.MINORITIES, copies=True, votes=True)

    def _column_choice(self) -> ColumnChoice:
        return ColumnChoice(categorical="all")

    def _resample(self, fit: Fit) -> Outcome:
        codes = fit.category_codes()
        shares = _class_shares(fit, codes)
        return Outcome([self._plan(Neighborhood(m), codes[m.rows], shares) for m in fit])

    def _plan(self, around: Neighborhood, codes: Array, shares: Sequence[Array]) -> Plan:
        xp, k = around.xp, around.usable(self.k_neighbors)
        points = xp.hstack([table[codes[:, at] + 1] for at, table in enumerate(shares)])
        index = NeighborIndex(around.backend, points, Metric(group=shares[0].shape[1]))
        donors = around.donors(self.k_neighbors, n_choices=1)
        near = around.for_drawn(donors, lambda at: index.nearest(at, k))
        voters = xp.hstack([xp.arange(len(codes))[:, None], near])
        return CopyPlan(donors, votes=_vote(xp, codes, voters))


def _class_shares(fit: Fit, codes: Array) -> Sequence[Array]:
    """Per column, each value's shares of the classes, with missing first."""
    xp, n_classes, shares = fit.backend.xp, len(fit.job.counts), []
    for column in codes.T:
        cells = (column + 1) * n_classes + fit.class_indices
        counts = xp.bincount(cells, minlength=(int(column.max()) + 2) * n_classes).reshape(
            -1, n_classes
        )
        share = counts / xp.maximum(counts.sum(axis=1, keepdims=True), 1)
        shares.append(share[:, :1] if n_classes == 2 else share)  # one share implies the other
    return shares


def _vote(xp: Any, codes: Array, voters: Array) -> Array:
    """Per row and column, the nearest voter with the commonest value. Missing stays so."""
    own = xp.arange(len(codes))
    winners = xp.empty(codes.shape, np.int64)
    for at, column in enumerate(codes.T):
        ballots = column[voters.T]
        tallies = sum(((ballots == ballot).astype(np.int32) for ballot in ballots), start=0) * (
            ballots >= 0
        )
        winner = voters[own, tallies.argmax(axis=0)]
        winners[:, at] = xp.where((column < 0) | (column[winner] < 0), own, winner)
    return winners
