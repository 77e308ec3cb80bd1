"""The two variants whose categories are chosen by a vote among neighbours."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gpusmote.backends import Array
from gpusmote.backends.records import Metric
from gpusmote.containers import open_table
from gpusmote.containers.schema import ALL_COLUMNS
from gpusmote.containers.table import Table
from gpusmote.containers.wrappers import Wrapper
from gpusmote.core.parameters import COLUMNS, NEIGHBORS, NONE, estimator, has_methods, parameter
from gpusmote.core.plans import CopyPlan, Plan
from gpusmote.neighbors.space import deviations, typical, with_codes
from gpusmote.problem import ClassData, Problem
from gpusmote.samplers.over.neighborhood import (
    Neighborhood,
    Neighbors,
    NeighborSampler,
    nearest_others,
)

_ENCODER = NONE | has_methods("fit_transform")


@estimator
class SMOTENC(NeighborSampler):
    """SMOTE for numbers, and for each category the commonest value among the seed's neighbours.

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

    _reads_all_rows = _searches_table = False
    _votes = True

    def _plan(self, data: ClassData) -> Plan:
        return self._choose(Neighborhood(data))

    def _choose(self, around: Neighborhood) -> Plan:
        data, xp, k = around.data, around.xp, around.usable(self.k_neighbors)
        seeds, n_codes = data.seeds(n_choices=k), len(data.schema.categories)
        if not n_codes:
            return around.smote(k) if len(data.schema.numeric) else CopyPlan(seeds)
        codes = data.problem.category_codes(data.rows)
        if len(data.schema.measured):
            numbers = around.class_space.points
            points, spread = (
                with_codes(xp, numbers, codes),
                typical(deviations(data.backend, numbers)),
            )
        else:
            points, spread = codes.astype(np.float64), 1.0
        metric = Metric(n_codes=n_codes, mismatch=spread**2)
        near = around.for_used(
            seeds, lambda at: nearest_others(data.backend, points, at, k, metric)
        )
        data.votes = _vote(xp, codes, near)
        return around.edges(seeds, near) if len(data.schema.numeric) else CopyPlan(seeds)


@estimator
class SMOTEN(NeighborSampler):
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

    _searches_table = False
    _votes = True

    def _open(self, X: Any) -> tuple[Table, Wrapper]:
        return open_table(X, ALL_COLUMNS, self.n_jobs)

    def _plan(self, data: ClassData) -> Plan:
        return self._choose(Neighborhood(data))

    def _choose(self, around: Neighborhood) -> Plan:
        data, xp, k = around.data, around.xp, around.usable(self.k_neighbors)
        all_codes, shares = data.problem.once("shares", lambda: _class_shares(data.problem))
        codes = all_codes[data.rows]
        points = xp.hstack([table[codes[:, at] + 1] for at, table in enumerate(shares)])
        metric, seeds = Metric(group=shares[0].shape[1]), data.seeds()
        near = around.for_used(
            seeds, lambda at: nearest_others(data.backend, points, at, k, metric)
        )
        data.votes = _vote(xp, codes, xp.hstack([xp.arange(data.size)[:, None], near]))
        return CopyPlan(seeds)


def _class_shares(problem: Problem) -> tuple[Array, Sequence[Array]]:
    """All rows' codes; and per column, each value's shares of the classes, with missing first."""
    assert problem.labels is not None
    xp, n_classes = problem.backend.xp, len(problem.labels.classes)
    codes, shares = problem.category_codes(None), []
    for column in codes.T:
        cells = (column + 1) * n_classes + problem.class_indices()
        counts = xp.bincount(cells, minlength=(int(column.max()) + 2) * n_classes).reshape(
            -1, n_classes
        )
        share = counts / xp.maximum(counts.sum(axis=1, keepdims=True), 1)
        shares.append(share[:, :1] if n_classes == 2 else share)  # one share implies the other
    return codes, shares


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
