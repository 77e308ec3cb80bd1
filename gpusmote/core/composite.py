"""Samplers that run other samplers in turn."""

from abc import ABCMeta, abstractmethod
from collections.abc import Sequence
from typing import Any, Self, TypeVar

from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from gpusmote.backends import Array
from gpusmote.core.base import Estimator, only_if
from gpusmote.core.capabilities import Capabilities
from gpusmote.core.parameters import check_parameters
from gpusmote.core.result import Result
from gpusmote.core.sampler import BaseSampler, OverSampler, check_range

Step = TypeVar("Step", bound=BaseSampler)

SHARED = (
    "random_state",
    "metric",
    "categorical_features",
    "continuous_features",
    "device",
    "n_jobs",
)


def _ends_by_adding(composite: "Composite") -> bool:
    return isinstance(steps_of(composite)[-1], OverSampler)


class Composite(Estimator, metaclass=ABCMeta):
    """Each step gives just what it would give if it were called on the output of the one before."""

    samplers_: list[Any]

    @abstractmethod
    def _steps(self) -> Sequence["Sampler"]:
        """Checked, and not to be changed."""

    @property
    def capabilities(self) -> Capabilities:
        each = [step.capabilities for step in steps_of(self)]
        return Capabilities(
            max(can.reads for can in each),
            targets=each[0].targets,
            sparse=all(can.sparse for can in each),
            needs_numbers=any(can.needs_numbers for can in each),
            adds_rows=any(can.adds_rows for can in each),
        )

    def fit(self, X: Any, y: Any) -> Self:
        """Run all steps but the last, and decide that one's result without writing it."""
        steps, X, y = self._run_to_last(X, y)
        steps[-1].fit(X, y)
        self._show(steps)
        return self

    def fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        """The real rows that are kept, and then the new ones, in containers like X and y."""
        steps, X, y = self._run_to_last(X, y)
        output: tuple[Any, Any] = steps[-1].fit_resample(X, y)
        self._show(steps)
        return output

    @property
    def sample_indices_(self) -> Any:
        """For each row of ``fit_resample``'s output, the input row that it is or came from."""
        *earlier, last = self._results()
        with last.new.home.activate():
            return last.new.wrapper.indices(_traced(earlier, last.sources(slice(None))))

    @property
    def column_kinds_(self) -> Any:
        """As the last step that adds rows treated them, or else as the last step did."""
        check_is_fitted(self)
        return self.samplers_[self._last_adding()].column_kinds_

    @only_if(_ends_by_adding)
    def sample(self, start: int = 0, stop: int | None = None) -> Any:
        """Rows ``[start:stop]`` of those that the last step appends, with their labels."""
        check_is_fitted(self)
        return self.samplers_[-1].sample(start, stop)

    @only_if(_ends_by_adding)
    def iter_samples(self, batch_size: int = 65_536) -> Any:
        """The rows of ``sample()`` in batches, so that they need not fit in memory together."""
        check_is_fitted(self)
        return self.samplers_[-1].iter_samples(batch_size)

    @only_if(lambda self: self.capabilities.adds_rows)
    def parents(self, start: int = 0, stop: int | None = None) -> Any:
        """As an over-sampler's, for the rows that end the output: those that the last step to add
        any has added, and that later steps keep. A parent that was itself new gives its donor."""
        results, at = self._results(), self._last_adding()
        check_range(start, stop)
        new, n_kept, xp = results[at].new, results[at].n_kept, results[at].new.home.xp
        with new.home.activate():
            if at == len(results) - 1:
                found = new.parents(slice(*slice(start, stop).indices(new.n_rows)[:2]))
            else:
                rows = _traced(results[at + 1 : -1], results[-1].sources(slice(None)))
                rows = rows[rows >= n_kept][start:stop] - n_kept
                first, end = (int(rows[0]), int(rows[-1]) + 1) if len(rows) else (0, 0)
                found = new.parents(slice(first, end))[rows - first]
            return new.wrapper.indices(xp.where(found < 0, -1, _traced(results[:at], found)))

    def _run_to_last(self, X: Any, y: Any) -> tuple[list[Any], Any, Any]:
        steps = [_unfitted(step) for step in steps_of(self)]  # all checked before any long search
        for step in steps[:-1]:
            X, y = step.fit_resample(X, y)
        return steps, X, y

    def _show(self, steps: list[Any]) -> None:
        """Become the fitted sampler."""
        self.__dict__.pop("feature_names_in_", None)
        self.samplers_, self.device_ = steps, steps[-1].device_
        self.sampling_strategy_: Any = [step.sampling_strategy_ for step in steps]
        for name in {"n_features_in_", "feature_names_in_"} & vars(steps[0]).keys():
            setattr(self, name, getattr(steps[0], name))

    def _results(self) -> list[Result]:
        check_is_fitted(self)
        return [step._result for step in self.samplers_]

    def _last_adding(self) -> int:
        steps = self.samplers_
        adding = [at for at, step in enumerate(steps) if step.capabilities.adds_rows]
        return adding[-1] if adding else len(steps) - 1

    def _n_real_rows(self) -> int:
        """How many rows of the output, which lead it, are the input's own."""
        n_real = (results := self._results())[0].n_input_rows
        for result in results:
            if result.kept is not None:
                with result.new.home.activate():
                    n_real = int((result.kept < n_real).sum())
        return n_real

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "samplers_")

    def __sklearn_tags__(self) -> Any:
        return self.capabilities.tags()


Sampler = BaseSampler | Composite


def steps_of(sampler: Sampler) -> list[BaseSampler]:
    """The single samplers that it comes down to."""
    if isinstance(sampler, BaseSampler):
        return [sampler]
    return [single for step in sampler._steps() for single in steps_of(step)]


def inherit(step: Step, owner: Any) -> Step:
    """Give the step each of the owner's shared settings that it leaves at its default."""
    for name in (name for name in SHARED if hasattr(step, name) and hasattr(owner, name)):
        own = getattr(step, name)
        if own is None or (isinstance(own, str) and own in ("auto", "euclidean")):
            step.set_params(**{name: getattr(owner, name)})
    return step


def _unfitted(sampler: BaseSampler) -> Any:
    """A clone, but with the same generator, so that each call draws anew as the sampler's would."""
    check_parameters(sampler)
    shared = {"random_state": sampler.random_state} if hasattr(sampler, "random_state") else {}
    return clone(sampler).set_params(**shared)


def _traced(results: Sequence[Result], rows: Array) -> Array:
    """Rows of the last of these outputs, as the rows of the first input that they came from."""
    for result in reversed(results):
        rows = result.sources(slice(None))[rows]
    return rows
