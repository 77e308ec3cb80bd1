"""Variants that draw their donors from where the class meets the others."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import clone

from gpusmote._utils import estimators
from gpusmote.backends import Array, to_host
from gpusmote.core.capabilities import Capabilities
from gpusmote.core.context import Fit, Outcome
from gpusmote.core.job import Job
from gpusmote.core.parameters import (
    BOOL,
    METRIC,
    NEIGHBORS,
    NONE,
    estimator,
    has_methods,
    number,
    one_of,
    parameter,
)
from gpusmote.core.plans import Plan
from gpusmote.core.random import Purpose
from gpusmote.core.sampler import OverSampler
from gpusmote.neighbors.index import Neighbors, count_of
from gpusmote.samplers.over.neighborhood import (
    IN_TABLE,
    Neighborhood,
    NeighborSampler,
    plan_each,
)

MOST_SVM_WORK = 2e12  # pairs of rows times (columns + 16): 250,000 rows of 16 columns


@estimator
class BorderlineSMOTE(NeighborSampler):
    """SMOTE from the rows in danger: at least half of their neighbours, but not all, are outsiders.

    Parameters
    ----------
    k_neighbors : int or estimator, default=5
        Neighbours to interpolate towards.
    m_neighbors : int or estimator, default=10
        Neighbours that decide whether a row is in danger.
    kind : {"borderline-1", "borderline-2"}, default="borderline-1"
        The second also goes towards rows of other classes, at most half way.

    Attributes
    ----------
    in_danger_indices : dict
        Class -> the input rows in danger.

    References
    ----------
    Han, Wang and Mao (2005). Borderline-SMOTE: a new over-sampling method in imbalanced data sets
    learning. ICIC.
    """

    k_neighbors: Neighbors = parameter(default=5, allowed=NEIGHBORS)
    m_neighbors: Neighbors = parameter(default=10, allowed=NEIGHBORS)
    kind: str = parameter(default="borderline-1", allowed=one_of("borderline-1", "borderline-2"))

    @property
    def capabilities(self) -> Capabilities:
        stays = self.kind == "borderline-1"
        return replace(
            IN_TABLE, stays_in_class_range=stays, empty_attributes={"in_danger_indices": dict}
        )

    def _plan(self, around: Neighborhood) -> Plan:
        minority, k = around.minority, self.k_neighbors
        near = around.in_table(None, self.m_neighbors)
        outsiders, m = (~around.is_member[near]).sum(axis=1), near.shape[1]
        in_danger = (2 * outsiders >= m) & (outsiders < m)
        home = minority.fit.chunk.table.home
        attributes = {"in_danger_indices": home.asarray(minority.rows[in_danger])}
        if self.kind == "borderline-1":
            return around.smote(k, in_danger, attributes=attributes)

        donors = minority.donors(in_danger, min(count_of(k), len(around.is_member) - 1))
        if isinstance(k, int) and isinstance(self.m_neighbors, int) and k <= m:
            partners = around.xp.ascontiguousarray(near[donors.all_rows(), :k])
        else:
            partners = around.in_table(donors.rows, k)
        widths = around.per_edge(around.xp.where(around.is_member[partners], 1, 0.5), donors)
        return around.edges_across(donors, partners, gap_widths=widths, attributes=attributes)


@estimator
class ADASYN(NeighborSampler):
    """SMOTE with each row a donor in proportion to the outsiders among its neighbours.

    Parameters
    ----------
    n_neighbors : int or estimator, default=5
        Neighbours that weigh each row, and that a new row may step towards.

    References
    ----------
    He, Bai, Garcia and Li (2008). ADASYN: adaptive synthetic sampling approach for imbalanced
    learning. IJCNN.
    """

    n_neighbors: Neighbors = parameter(default=5, allowed=NEIGHBORS)

    def _plan(self, around: Neighborhood) -> Plan:
        outsiders, _ = around.outsiders(None, self.n_neighbors)
        return around.smote(self.n_neighbors, weights=outsiders)


@estimator
class SVMSMOTE(OverSampler):
    """SMOTE from the class's support vectors: inwards from those in danger, outwards from the safe.

    Parameters
    ----------
    k_neighbors : int or estimator, default=5
    m_neighbors : int or estimator, default=10
        Neighbours that decide whether a support vector is safe, in danger or noise.
    svm_estimator : estimator or None, default=None
        It must set ``support_``. None means scikit-learn's ``SVC``. Unless it is cuML's, device
        data is copied to the host for it.
    out_step : float, default=0.5
        How far to go outwards, as a share of the way to the neighbour.
    clip : bool, default=True
        Keep new values within the range of the table's. False gives the method as published.

    Attributes
    ----------
    svm_estimator_ : estimator
        The fitted SVM.

    References
    ----------
    Nguyen, Cooper and Kamei (2011). Borderline over-sampling for imbalanced data classification.
    International Journal of Knowledge Engineering and Soft Data Paradigms 3(1).
    """

    k_neighbors: Neighbors = parameter(default=5, allowed=NEIGHBORS)
    m_neighbors: Neighbors = parameter(default=10, allowed=NEIGHBORS)
    svm_estimator: Any = parameter(default=None, allowed=NONE | has_methods("fit", "predict"))
    out_step: float = parameter(default=0.5, allowed=number(0, 1))
    clip: bool = parameter(default=True, allowed=BOOL)
    metric: str = parameter(default="euclidean", allowed=METRIC)

    capabilities = replace(
        IN_TABLE, stays_in_class_range=False, revealing_attributes=("svm_estimator_",)
    )

    def _resample(self, fit: Fit) -> Outcome:
        svm = self._fitted_svm(fit)
        is_support = fit.backend.xp.zeros(fit.job.n_rows, bool)
        is_support[estimators.indices_from(svm.support_, fit.backend)] = True
        plans = plan_each(fit, partial(self._plan, is_support))
        return Outcome(plans, attributes={"svm_estimator_": svm})

    def _plan(self, is_support: Array, around: Neighborhood) -> Plan:
        minority, xp = around.minority, around.xp
        support = xp.flatnonzero(is_support[minority.rows])
        outsiders, m = around.outsiders(support, self.m_neighbors)
        safe, in_danger = (
            support[2 * outsiders < m],
            support[(2 * outsiders >= m) & (outsiders < m)],
        )

        # The share of new rows that go inwards is Beta(10, 10): the median of 19 uniforms.
        uniforms = around.backend.uniforms(minority.runs(0, 19).of(Purpose.FIT))
        share = float(np.median(to_host(uniforms)))
        weights, widths = xp.zeros(minority.size), xp.ones((minority.size, 1))
        weights[in_danger] = share / max(1, len(in_danger))
        weights[safe], widths[safe] = (1 - share) / max(1, len(safe)), -self.out_step
        limits = minority.limits(clip=True) if self.clip else None
        plan = around.smote(self.k_neighbors, weights, bounded=False, limits=limits)
        return replace(
            plan, gap_widths=around.per_edge(widths[plan.donors.all_rows()], plan.donors)
        )

    def _check_size(self, job: Job, width: float = 1) -> None:
        if (
            self.svm_estimator is None
            and job.minorities
            and job.n_rows**2 * (width + 16) > MOST_SVM_WORK
        ):
            raise ValueError(
                f"SVMSMOTE's default SVM could take hours on this table of {job.n_rows:,} rows. "
                "Pass svm_estimator=cuml.svm.SVC() on a GPU, or sklearn.svm.SVC() to wait for it, "
                "or use BorderlineSMOTE, which needs no SVM."
            )

    def _fitted_svm(self, fit: Fit) -> Any:
        from sklearn.svm import SVC

        svm = SVC() if self.svm_estimator is None else clone(self.svm_estimator)
        points = next(iter(fit)).table_index.points
        self._check_size(fit.job, points.size / points.shape[0])  # of a sparse matrix, its entries
        estimators.call(svm, "fit", points, fit.class_indices)
        if not hasattr(svm, "support_"):
            raise ValueError(
                f"svm_estimator must set support_, which {type(svm).__name__} does not."
            )
        return svm
