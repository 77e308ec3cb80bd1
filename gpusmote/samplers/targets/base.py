"""Turning a target into classes, so that any over-sampler can make the rows."""

from abc import abstractmethod
from dataclasses import replace
from typing import Any, ClassVar

from sklearn.base import clone

from gpusmote.containers import open_target
from gpusmote.containers.labels import LabelRows, Labels
from gpusmote.containers.schema import Schema
from gpusmote.core.capabilities import Capabilities, Targets
from gpusmote.core.composite import inherit
from gpusmote.core.context import Fit, Outcome
from gpusmote.core.job import Chunk, Job, open_features, require_paired
from gpusmote.core.parameters import (
    METRIC,
    NEIGHBORS,
    NONE,
    Rule,
    check_parameters,
    estimator,
    parameter,
)
from gpusmote.core.sampler import OverSampler
from gpusmote.neighbors.index import Neighbors
from gpusmote.samplers.over.smote import SMOTE

FOR_CLASSES = Rule(
    "a gpusmote over-sampler for classes",
    lambda value: isinstance(value, OverSampler) and not isinstance(value, TargetSampler),
)


@estimator
class TargetSampler(OverSampler):
    sampler: Any = parameter(default=None, allowed=NONE | FOR_CLASSES, kw_only=False)
    k_neighbors: Neighbors = parameter(default=5, allowed=NEIGHBORS)
    metric: str = parameter(default="euclidean", allowed=METRIC)

    _targets: ClassVar[Targets]

    @property
    def capabilities(self) -> Capabilities:
        can = (self.sampler if FOR_CLASSES.accepts(self.sampler) else SMOTE()).capabilities
        revealing = (*can.revealing_attributes, "ranges_")
        return replace(can, targets=self._targets, revealing_attributes=revealing)

    @abstractmethod
    def _classes(self, y: LabelRows) -> Labels:
        """The groups of rows that may grow, and how new rows get their targets."""

    def _row_sampler(self) -> OverSampler:
        """The one that makes the rows."""
        if self.sampler is None:
            return inherit(SMOTE(k_neighbors=self.k_neighbors), self)
        for owner, name, default, other in (
            (self, "k_neighbors", 5, self.sampler),
            (self, "metric", "euclidean", self.sampler),
            (self.sampler, "sampling_strategy", "auto", self),
        ):
            if getattr(owner, name) != default:
                raise ValueError(
                    f"{type(self).__name__} with a sampler does not use the {name} of "
                    f"{type(owner).__name__}. Set it on {type(other).__name__}."
                )
        sampler: OverSampler = clone(self.sampler)
        return inherit(sampler, self)

    def _job_and_chunk(self, X: Any, y: Any) -> tuple[Job, Chunk]:
        check_parameters(sampler := self._row_sampler())
        table, labels = (
            open_features(sampler, X),
            self._classes(open_target(y, self.n_jobs)),
        )
        require_paired(table, labels)
        job = Job.with_strategy(
            sampler, labels.counts, self._resolve_strategy(labels.counts, y), table.n_rows
        )
        return job, Chunk(table, labels)

    def _resample(self, fit: Fit) -> Outcome:
        return fit.job.sampler._resample(fit)

    def _column_kinds(self, schema: Schema) -> list[str]:
        return self._row_sampler()._column_kinds(schema)
