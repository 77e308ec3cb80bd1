"""fit, sample and fit_resample, once for all samplers."""

import pickle
from abc import ABCMeta, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator, OneToOneFeatureMixin
from sklearn.utils.validation import check_is_fitted

from gpusmote._utils import pickling
from gpusmote._utils.tracing import stage
from gpusmote.backends import Array, backend_for
from gpusmote.blueprint import Blueprint, require_room
from gpusmote.containers import open_labels, open_table
from gpusmote.containers.labels import LabelLayout, Labels
from gpusmote.containers.table import Table
from gpusmote.containers.wrappers import Wrapper
from gpusmote.core import parameters
from gpusmote.core.parameters import NONE, check_parameters, estimator, integer, parameter
from gpusmote.core.plans import CopyPlan, Plan
from gpusmote.core.random import RandomState, key_from
from gpusmote.core.strategy import Strategy, rows_to_add
from gpusmote.core.tags import sampler_tags
from gpusmote.drafting import Request, draft, warn
from gpusmote.problem import ClassData, Excerpt, Problem


class Fitted(NamedTuple):
    blueprint: Blueprint
    labels: LabelLayout

    def write(
        self, start: int, stop: int, table: Table | None = None, labels: Labels | None = None
    ) -> tuple[Any, Any]:
        return self.blueprint.write(start, stop, table), self.write_labels(start, stop, labels)

    def write_labels(self, start: int, stop: int, labels: Labels | None = None) -> Any:
        counts = [len(share) for share in self.blueprint.shares(start, stop)]
        with stage("write labels"):
            return self.labels.build(counts, labels)


@estimator
class BaseSampler(OneToOneFeatureMixin, BaseEstimator, metaclass=ABCMeta):
    """An oversampler. A subclass declares its parameters, and builds a plan for one class.

    Parameters
    ----------
    sampling_strategy : str, float, dict or callable, default="auto"
        Which classes grow, and by how much, as in imbalanced-learn.
    random_state : int, RandomState, Generator or None, default=None
    categorical_features : "auto" or list, default="auto"
        Names, positions or a mask of columns to take from the donor, on top of those whose type
        says so.
    device : {"auto", "cpu", "cuda", "cuda:N"}, default="auto"
        Where to compute. The output always lies where the input does.
    n_jobs : int or None, default=None
        CPU threads. None means the cores this process may use, capped by ``OMP_NUM_THREADS``.

    Attributes
    ----------
    sampling_strategy_ : dict
        Class -> rows to add.
    device_ : str
        Where the rows are computed.
    n_features_in_, feature_names_in_
        As in scikit-learn.
    """

    sampling_strategy: Strategy = parameter(default="auto", allowed=parameters.STRATEGY)
    random_state: RandomState = parameter(default=None, allowed=parameters.RANDOM_STATE)
    categorical_features: Any = parameter(default="auto", allowed=parameters.COLUMNS)
    device: str = parameter(default="auto", allowed=parameters.DEVICE)
    n_jobs: int | None = parameter(default=None, allowed=parameters.JOBS)

    _sampling_type = "over-sampling"  # imbalanced-learn's ensembles read this
    _per_class_attributes: ClassVar[tuple[str, ...]] = ()
    _reads_all_rows: ClassVar[bool] = False
    _votes: ClassVar[bool] = False  # whether plans choose categories among neighbours

    def fit(self, X: Any, y: Any) -> Self:
        """Plan the new rows, for ``sample`` and ``iter_samples`` to write."""
        self._fit(X, y, will_write=False)
        return self

    def fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        """X and y followed by the new rows, in containers like theirs and on the same device."""
        with stage("fit_resample"):
            fitted, table, labels = self._fit(X, y, will_write=True)
            return fitted.write(0, fitted.blueprint.n_new, table, labels)

    def sample(self, start: int = 0, stop: int | None = None) -> tuple[Any, Any]:
        """Rows ``[start:stop]`` of those that ``fit_resample`` appends, with their labels."""
        check_is_fitted(self)
        integer(0).check("start", start)
        (NONE | integer(start)).check("stop", stop)
        wanted = range(self._fitted.blueprint.n_new)[start:stop]
        return self._fitted.write(wanted.start, wanted.stop)

    def iter_samples(self, batch_size: int = 65_536) -> Iterator[tuple[Any, Any]]:
        """The rows of ``sample()`` in batches, so that they need not fit in memory together."""
        check_is_fitted(self)
        integer(1).check("batch_size", batch_size)
        fitted, n_new, size = self._fitted, self._fitted.blueprint.n_new, int(batch_size)
        return (fitted.write(first, min(first + size, n_new)) for first in range(0, n_new, size))

    @property
    def sample_indices_(self) -> Any:
        """For each row of ``fit_resample``'s output, the input row that it is or came from."""
        check_is_fitted(self)
        return self._fitted.blueprint.sample_indices()

    @abstractmethod
    def _plan(self, data: ClassData) -> Plan:
        """The method itself."""

    def _copies(self) -> bool:
        """Whether new rows take every column from their donors."""
        return False

    def _stays_sparse(self) -> bool:
        return self._copies()

    def _worth_a_gpu(self, table: Table, requests: Sequence[Request]) -> bool:
        """Whether host data gains by a GPU. Linear methods outrun the copies there and back."""
        return False

    def _other_rows(self, xp: Any, class_rows: Array, n_rows: int) -> Array:
        """Unless it ``_reads_all_rows``, the rows of other classes that a class's plan reads."""
        return class_rows[:0]

    def _check_size(self, requests: Sequence[Request]) -> None:
        """Refuse classes that are past the method's limit."""

    def _open(self, X: Any) -> tuple[Table, Wrapper]:
        return open_table(X, self.categorical_features, self.n_jobs)

    def _fit(
        self, X: Any, y: Any, will_write: bool, excerpt: Excerpt | None = None
    ) -> tuple[Fitted, Table, Labels]:
        check_parameters(self)
        with stage("read columns"):
            table, wrapper = self._open(X)
        with stage("count labels"):
            labels = open_labels(y, self.n_jobs)
        if table.n_rows != labels.n_rows:
            raise ValueError(f"X has {table.n_rows} rows, but y has {labels.n_rows} labels.")
        counts = excerpt.counts if excerpt else labels.counts
        added = rows_to_add(self.sampling_strategy, labels.classes, counts, y)
        requests = [
            Request(labels.classes[i], i, labels.counts[i], n) for i, n in added.items() if n
        ]
        problem = self._problem(table, labels, requests)
        problem.excerpt = excerpt
        if excerpt and excerpt.key is not None:
            problem.key = excerpt.key
        if will_write:  # refuse before any long search
            require_room(table.home, table.n_rows + problem.n_new, table.bytes_per_row())

        with stage("select rows"), labels.home.activate():
            rows = labels.rows_of([request.place for request in requests])
            firsts = np.cumsum([0, *(request.size for request in requests)])[:-1]
            label_layout = labels.layout(rows[labels.home.asarray(firsts)])
        fitted = Fitted(self._draft(problem, wrapper, requests, rows), label_layout)

        self._fitted = fitted
        self.sampling_strategy_ = {labels.classes[index]: n for index, n in added.items()}
        self.device_ = problem.backend.name
        self.n_features_in_ = table.schema.n_columns
        names = table.schema.names
        if names and all(isinstance(name, str) for name in names):
            self.feature_names_in_ = np.array(names, object)
        else:
            self.__dict__.pop("feature_names_in_", None)
        self.__dict__.update(
            {name: {} for name in self._per_class_attributes}, **problem.attributes
        )
        return fitted, table, labels

    def _problem(self, table: Table, labels: Labels | None, requests: Sequence[Request]) -> Problem:
        if table.is_sparse and not self._stays_sparse():
            raise ValueError(
                f"{type(self).__name__} does not take sparse X: it computes or writes dense rows. "
                "Pass X.toarray(), or use SMOTE or plain RandomOverSampler."
            )
        if table.is_sparse and self.device.startswith("cuda"):
            raise ValueError(f"Sparse X is resampled on the CPU, but device is {self.device!r}.")
        self._check_size(requests)
        worth_a_copy = not table.is_sparse and self._worth_a_gpu(table, requests)
        backend = backend_for(self.device, table.home, self.n_jobs, worth_a_copy=worth_a_copy)
        n_new = sum(request.n_new for request in requests)
        return Problem(table, labels, backend, key_from(self.random_state), n_new)

    def _draft(
        self, problem: Problem, wrapper: Wrapper, requests: Sequence[Request], rows: Array
    ) -> Blueprint:
        """Plan each class. ``rows`` lists their rows, class by class."""
        if len(problem.table.schema.numeric):
            return draft(problem, wrapper, requests, rows, self._plan, copies=self._copies())
        if requests and not (self._copies() or self._votes):
            warn(f"X has no numeric column to synthesise, so {type(self).__name__} copies rows.")
        plan = self._plan if self._votes else lambda data: CopyPlan(data.seeds())
        return draft(problem, wrapper, requests, rows, plan, copies=True)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_fitted")

    def __sklearn_tags__(self) -> Any:
        return sampler_tags(sparse=self._stays_sparse())

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        if fitted := state.get("_fitted"):
            backends = fitted.blueprint.home, fitted.blueprint.backend, fitted.labels.home
            if any(backend.name != "cpu" for backend in backends):
                names = "_fitted", *self._per_class_attributes
                state["_fitted"] = pickling.dumps({name: state.pop(name) for name in names})
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        if isinstance(state.get("_fitted"), bytes):
            state.update(pickle.loads(state["_fitted"]))
            state["device_"] = state["_fitted"].blueprint.backend.name
        super().__setstate__(state)
