"""Several samplers as one: any chain of them, and over-sampling followed by cleaning."""

from collections.abc import Sequence
from typing import Any, Self

from sklearn.base import clone

from gpusmote._utils.warnings import warn
from gpusmote.core import parameters
from gpusmote.core.composite import Composite, Sampler, inherit
from gpusmote.core.parameters import NONE, Rule, check_parameters, estimator, parameter
from gpusmote.core.random import RandomState
from gpusmote.core.sampler import BaseSampler, OverSampler
from gpusmote.core.strategy import Strategy
from gpusmote.samplers.over.smote import SMOTE
from gpusmote.samplers.under.base import CleaningSampler
from gpusmote.samplers.under.editing import EditedNearestNeighbours
from gpusmote.samplers.under.tomek import TomekLinks

STEP = Rule("a gpusmote sampler", lambda value: isinstance(value, Sampler))
OVER_SAMPLER = Rule("a gpusmote over-sampler", lambda value: isinstance(value, OverSampler))
CLEANER = Rule("a gpusmote cleaning method", lambda value: isinstance(value, CleaningSampler))


class Chain(Composite):
    """One sampler that runs several in turn.

    If the last step is an over-sampler, ``fit`` leaves its rows unwritten, and ``sample`` and
    ``iter_samples`` give them.

    Parameters
    ----------
    *samplers : samplers
        Each is cloned. Their parameters are named as in ``make_pipeline``, such as
        ``smote__k_neighbors``, and a name by itself stands for the whole step.

    Attributes
    ----------
    samplers_ : list
        The fitted steps. A step that is itself made of steps gives each of them.
    sample_indices_ : array
        For each output row, the row of the original input that it is or came from.
    sampling_strategy_ : list
        Each fitted step's.

    References
    ----------
    Chawla, Bowyer, Hall and Kegelmeyer (2002). SMOTE: synthetic minority over-sampling technique.
    JAIR 16. It pairs SMOTE with random under-sampling.

    Examples
    --------
    >>> from gpusmote import RandomUnderSampler
    >>> X, y = np.linspace(0, 1, 100).reshape(-1, 1), np.arange(100) < 10
    >>> chain = Chain(RandomUnderSampler(sampling_strategy=0.25), SMOTE())
    >>> np.bincount(chain.fit_resample(X, y)[1]).tolist()
    [40, 40]
    """

    _sampling_type = "bypass"  # imbalanced-learn's ensembles then leave the strategies alone

    def __init__(self, *samplers: Sampler) -> None:
        self.samplers = samplers

    def _steps(self) -> Sequence[Sampler]:
        if not self.samplers:
            raise ValueError("A Chain needs at least one sampler.")
        for step in self.samplers:
            STEP.check("Each step of a Chain", step)
        return self.samplers

    # scikit-learn reads parameters off the constructor, and cannot read those that have no names.

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        found: dict[str, Any] = {"samplers": self.samplers}
        for name, step in self._named().items() if deep else ():
            own = step.get_params() if isinstance(step, Sampler) else {}
            found |= {name: step} | {f"{name}__{key}": value for key, value in own.items()}
        return found

    def set_params(self, **params: Any) -> Self:
        self.samplers = tuple(params.pop("samplers", self.samplers))
        steps = {name: params.pop(name, step) for name, step in self._named().items()}
        self.samplers = tuple(steps.values())
        for key, value in params.items():
            name, _, own = key.partition("__")
            if name not in steps:
                raise ValueError(f"Invalid parameter {key!r}: the steps are named {list(steps)}.")
            steps[name].set_params(**{own: value})
        return self

    def _named(self) -> dict[str, Any]:
        from sklearn.pipeline import make_pipeline  # slow to import

        return dict(make_pipeline(*self.samplers).steps)

    def __sklearn_clone__(self) -> Self:
        return type(self)(*map(clone, self.samplers))

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:
        return f"{type(self).__name__}({', '.join(map(repr, self.samplers))})"


@estimator
class OverThenClean(Composite):
    """An over-sampler and then a cleaning method. Each takes the settings that it does not set.

    Parameters
    ----------
    smote : over-sampler or None, default=None
        Any of gpusmote's. None means ``SMOTE``, with this sampler's ``sampling_strategy``.

    Attributes
    ----------
    smote_ : sampler
        The fitted over-sampler.
    sampling_strategy_ : dict
        Class -> rows added, before cleaning.
    sample_indices_ : array
        For each output row, the input row that it is or came from.
    """

    sampling_strategy: Strategy = parameter(default="auto", allowed=parameters.STRATEGY)
    random_state: RandomState = parameter(default=None, allowed=parameters.RANDOM_STATE)
    smote: Any = parameter(default=None, allowed=NONE | OVER_SAMPLER)
    metric: str = parameter(default="euclidean", allowed=parameters.METRIC)
    categorical_features: Any = parameter(default="auto", allowed=parameters.COLUMNS)
    continuous_features: Any = parameter(default=None, allowed=parameters.CONTINUOUS_COLUMNS)
    device: str = parameter(default="auto", allowed=parameters.DEVICE)
    n_jobs: int | None = parameter(default=None, allowed=parameters.JOBS)

    _sampling_type = "over-sampling"

    def _with_cleaner(self, cleaner: BaseSampler) -> list[BaseSampler]:
        """Both steps, each with those of these settings that it leaves at their defaults."""
        check_parameters(self)
        steps = [
            clone(self.smote or SMOTE(sampling_strategy=self.sampling_strategy)),
            clone(cleaner),
        ]
        return [inherit(step, self) for step in steps]

    def _show(self, steps: list[Any]) -> None:
        super()._show(steps)
        self.smote_, self.sampling_strategy_ = steps[0], steps[0].sampling_strategy_
        if self.smote and self.sampling_strategy not in ("auto", self.smote.sampling_strategy):
            warn("sampling_strategy is ignored, since smote is given. Set it on that sampler.")


@estimator
class SMOTEENN(OverThenClean):
    """Over-sample, then drop the rows, real or new, whose neighbours have another class.

    Parameters
    ----------
    enn : cleaning method or None, default=None
        None means ``EditedNearestNeighbours(sampling_strategy="all")``.

    Attributes
    ----------
    enn_ : sampler
        The fitted cleaning method.

    References
    ----------
    Batista, Prati and Monard (2004). A study of the behavior of several methods for balancing
    machine learning training data. SIGKDD Explorations 6(1).

    Examples
    --------
    >>> X, y = np.linspace(0, 1, 40).reshape(-1, 1), np.arange(40) < 10
    >>> X[-1] = 0.1  # a stray row among the rare ones
    >>> sampler = SMOTEENN(random_state=0).fit(X, y)
    >>> 39 in sampler.sample_indices_
    False
    """

    enn: Any = parameter(default=None, allowed=NONE | CLEANER)

    def _steps(self) -> Sequence[Sampler]:
        return self._with_cleaner(self.enn or EditedNearestNeighbours(sampling_strategy="all"))

    def _show(self, steps: list[Any]) -> None:
        super()._show(steps)
        self.enn_ = steps[1]


@estimator
class SMOTETomek(OverThenClean):
    """Over-sample, then drop both ends of every Tomek link.

    Parameters
    ----------
    tomek : cleaning method or None, default=None
        None means ``TomekLinks(sampling_strategy="all")``.

    Attributes
    ----------
    tomek_ : sampler
        The fitted cleaning method.

    References
    ----------
    Batista, Bazzan and Monard (2003). Balancing training data for automated annotation of keywords:
    a case study. Brazilian Workshop on Bioinformatics.

    Examples
    --------
    >>> X, y = np.linspace(0, 1, 40).reshape(-1, 1), np.arange(40) < 10
    >>> X[-1] = X[0]  # the same row in both classes
    >>> np.bincount(SMOTETomek(random_state=0).fit_resample(X, y)[1]).tolist()
    [29, 29]
    """

    tomek: Any = parameter(default=None, allowed=NONE | CLEANER)

    def _steps(self) -> Sequence[Sampler]:
        return self._with_cleaner(self.tomek or TomekLinks(sampling_strategy="all"))

    def _show(self, steps: list[Any]) -> None:
        super()._show(steps)
        self.tomek_ = steps[1]
