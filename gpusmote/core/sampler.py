"""fit, sample and fit_resample, once for all samplers."""

import pickle
from abc import ABCMeta, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from gpusmote._utils import pickling
from gpusmote._utils.blocks import Segments
from gpusmote._utils.memory import require_room
from gpusmote._utils.tracing import stage
from gpusmote._utils.warnings import warn
from gpusmote.backends import Array, Backend, HostArray
from gpusmote.backends.records import Extremes
from gpusmote.containers.choice import ColumnChoice
from gpusmote.containers.schema import Schema
from gpusmote.containers.table import Table
from gpusmote.core import advice, parameters
from gpusmote.core.base import Estimator
from gpusmote.core.capabilities import Capabilities
from gpusmote.core.context import Fit, Outcome
from gpusmote.core.fit import fit
from gpusmote.core.job import Chunk, Counts, Job, open_chunk
from gpusmote.core.parameters import NONE, check_parameters, estimator, integer, parameter
from gpusmote.core.random import RandomState
from gpusmote.core.result import Result
from gpusmote.core.strategy import Strategy, rows_to_add


@estimator
class BaseSampler(Estimator, metaclass=ABCMeta):
    """A subclass declares its parameters and capabilities, and writes ``_resample``.

    Attributes
    ----------
    sample_indices_ : array
        For each output row, the input row that it is or came from.
    column_kinds_ : dict
        Column -> "continuous", "integer", "time", "flag" or "category".
    device_ : str
        Where the rows are computed.
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : array of str
        The columns' names, if X has names that are all text.
    """

    categorical_features: Any = parameter(default="auto", allowed=parameters.COLUMNS)
    device: str = parameter(default="auto", allowed=parameters.DEVICE)
    n_jobs: int | None = parameter(default=None, allowed=parameters.JOBS)

    @property
    def capabilities(self) -> Capabilities:
        """A subclass assigns its record, or overrides this where its parameters matter."""
        return Capabilities()

    def fit(self, X: Any, y: Any) -> Self:
        """Decide the result without writing it. ``sample`` and ``iter_samples`` give new rows."""
        self._show(fit(*self._open(X, y)), saves_rows=True)
        return self

    def fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        """The kept rows and then the new ones, in containers like X and y, on the same device."""
        with stage("fit_resample"):
            job, chunk = self._open(X, y)
            if self.capabilities.adds_rows:  # refuse before any long search
                n_rows = job.n_rows + job.new.n_rows
                require_room(chunk.table.home, n_rows, n_rows * chunk.table.bytes_per_row())
            with self._starting_output(job, chunk.table) as table:
                self._show(result := fit(job, chunk), saves_rows=False)
                return result.read(slice(None), chunk._replace(table=table))

    @property
    def sample_indices_(self) -> Any:
        """For each row of ``fit_resample``'s output, the input row that it is or came from."""
        check_is_fitted(self)
        with self._result.new.home.activate():
            return self._result.new.wrapper.indices(self._result.sources(slice(None)))

    @property
    def column_kinds_(self) -> dict[Any, str]:
        """How each column was treated, by its name or else its position."""
        check_is_fitted(self)
        schema = self._result.schema
        return dict(zip(schema.keys(), self._column_kinds(schema), strict=True))

    @abstractmethod
    def _resample(self, fit: Fit) -> Outcome:
        """The method itself."""

    @abstractmethod
    def _resolve_strategy(self, counts: Counts, y: Any) -> Counts:
        """What becomes ``sampling_strategy_``."""

    def _column_choice(self) -> ColumnChoice:
        return ColumnChoice(self.categorical_features)

    def _column_kinds(self, schema: Schema) -> list[str]:
        return schema.kinds()

    def _starting_output(self, job: Job, table: Table) -> AbstractContextManager[Table]:
        """Only a sampler that keeps every row knows its output's size before the fit."""
        return nullcontext(table)

    def _idle_parameters(self) -> dict[str, str]:
        """Those that were given and can have no effect, each with the reason."""
        return {}

    def _check_size(self, job: Job) -> None:
        """Refuse classes that are past the method's limit."""

    def _n_other_rows(self) -> int:
        """Unless it reads the table, the size of its sample of the rows outside each minority."""
        return 0

    def _tally(
        self, backend: Backend, values: Array, classes: Segments, ranges: Extremes
    ) -> HostArray:
        """If it reads summaries, what it counts in each class's rows, given their whole ranges."""
        raise NotImplementedError

    def _open(self, X: Any, y: Any) -> tuple[Job, Chunk]:
        check_parameters(self)
        opened = self._job_and_chunk(X, y)
        if message := advice.on_indexes(X, y):
            warn(message)
        return opened

    def _job_and_chunk(self, X: Any, y: Any) -> tuple[Job, Chunk]:
        chunk = open_chunk(self, X, y)
        return Job.of(self, chunk.labels.counts, y), chunk

    def _show(self, result: Result, *, saves_rows: bool) -> None:
        """Become the fitted sampler. Only one that is fitted to sample later pickles its rows."""
        for message in result.warnings:
            warn(message)
        for name in [name for name in vars(self) if name.endswith("_") and name[0] != "_"]:
            delattr(self, name)
        self._result, self._saves_rows, self.device_ = result, saves_rows, result.backend.name
        self.n_features_in_, names = result.schema.n_columns, result.schema.names
        if names and all(isinstance(name, str) for name in names):
            self.feature_names_in_ = np.array(names, object)
        self.__dict__.update(result.attributes)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_result")

    def __sklearn_tags__(self) -> Any:
        return self.capabilities.tags()

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        if result := state.get("_result"):
            if not self._saves_rows:
                state["_result"] = replace(result, new=result.new.without_rows(), attributes={})
                for name in self.capabilities.revealing_attributes:
                    state.pop(name, None)
            homes = result.backend, result.new.home, result.new.labels.frame.home
            if not all(home.is_host for home in homes):
                names = "_result", *self.capabilities.empty_attributes
                state["_result"] = pickling.dumps({n: state.pop(n) for n in names if n in state})
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        if isinstance(state.get("_result"), bytes):
            state.update(pickle.loads(state["_result"]))
            state["device_"] = state["_result"].backend.name
        super().__setstate__(state)


@estimator
class OverSampler(BaseSampler):
    """A sampler that keeps every row, and adds new ones.

    Attributes
    ----------
    sampling_strategy_ : dict
        Class -> rows added.
    """

    sampling_strategy: Strategy = parameter(default="auto", allowed=parameters.STRATEGY)
    random_state: RandomState = parameter(default=None, allowed=parameters.RANDOM_STATE)
    continuous_features: Any = parameter(default=None, allowed=parameters.CONTINUOUS_COLUMNS)

    _sampling_type = "over-sampling"  # imbalanced-learn's ensembles read this

    def sample(self, start: int = 0, stop: int | None = None) -> tuple[Any, Any]:
        """Rows ``[start:stop]`` of those that ``fit_resample`` appends, with their labels."""
        rows = self._new_rows(start, stop)
        return self._result.read_new(rows)

    def iter_samples(self, batch_size: int = 65_536) -> Iterator[tuple[Any, Any]]:
        """The rows of ``sample()`` in batches, so that they need not fit in memory together."""
        check_is_fitted(self)
        integer(1).check("batch_size", batch_size)
        result, n_new, size = self._result, self._result.new.n_rows, int(batch_size)
        return (result.read_new(slice(at, min(at + size, n_new))) for at in range(0, n_new, size))

    def parents(self, start: int = 0, stop: int | None = None) -> Any:
        """The input rows that new rows ``[start:stop]`` were made from, with a row for each.

        The donor comes first, then any partners, then for each voted column the row that gave it.
        Where one class's rows have fewer parents than another's, the rest is -1.
        """
        rows, new = self._new_rows(start, stop), self._result.new
        with new.home.activate():
            return new.wrapper.indices(new.parents(rows))

    def _column_choice(self) -> ColumnChoice:
        return ColumnChoice(self.categorical_features, self.continuous_features)

    def _starting_output(self, job: Job, table: Table) -> AbstractContextManager[Table]:
        return table.starting_output(job.new.n_rows)

    def _new_rows(self, start: int, stop: int | None) -> slice:
        check_is_fitted(self)
        check_range(start, stop)
        return slice(*slice(start, stop).indices(self._result.new.n_rows)[:2])

    def _resolve_strategy(self, counts: Counts, y: Any) -> Counts:
        return rows_to_add(self.sampling_strategy, counts, y)


def check_range(start: int, stop: int | None) -> None:
    integer(0).check("start", start)
    (NONE | integer(start)).check("stop", stop)
