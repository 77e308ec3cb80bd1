"""Real rows, drawn uniformly, with or without normal noise."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from gpusmote.backends.moments import moments
from gpusmote.core.parameters import DICT, NONE, estimator, number, parameter
from gpusmote.core.plans import CopyPlan, JitterPlan, Plan
from gpusmote.core.sampler import BaseSampler
from gpusmote.problem import ClassData


@estimator
class RandomOverSampler(BaseSampler):
    """Copy uniformly drawn rows of the class.

    Parameters
    ----------
    shrinkage : float, dict or None, default=None
        Add normal noise to the copies (a smoothed bootstrap), as in imbalanced-learn: this factor
        times Silverman's constant times the column's standard deviation in the class. A dict
        gives one factor per class.

    The other parameters are those of :class:`~gpusmote.core.sampler.BaseSampler`.

    Examples
    --------
    >>> RandomOverSampler().fit_resample([["a"], ["b"], ["c"]], [0, 0, 1])
    ([['a'], ['b'], ['c'], ['c']], [0, 0, 1, 1])
    """

    shrinkage: float | Mapping[Any, float] | None = parameter(
        default=None, allowed=NONE | number(0) | DICT
    )

    def _copies(self) -> bool:
        return self.shrinkage is None

    def _plan(self, data: ClassData) -> Plan:
        if self.shrinkage is None:
            return CopyPlan(data.seeds())
        shrinkage: Any = self.shrinkage
        if isinstance(shrinkage, Mapping):
            shrinkage = shrinkage.get(data.label)
            number(0).check(f"The shrinkage of class {data.label!r}", shrinkage)
        n_rows, width = data.problem.n_rows, len(data.schema.numeric)
        silverman = (4 / ((width + 2) * n_rows)) ** (1 / (width + 4))
        return _jitter(data, shrinkage * silverman)


@estimator
class NDO(BaseSampler):
    """Add normal noise to uniformly drawn rows, as wide as the standard error of the class mean.

    The parameters are those of :class:`~gpusmote.core.sampler.BaseSampler`.

    Examples
    --------
    >>> X, y = np.arange(10.0).reshape(-1, 1), np.array([0] * 7 + [1] * 3)
    >>> NDO(random_state=0).fit_resample(X, y)[0].shape
    (14, 1)
    """

    def _plan(self, data: ClassData) -> Plan:
        return _jitter(data, data.size**-0.5)


def _jitter(data: ClassData, deviations: float) -> Plan:
    """Noise whose scale is this many of each column's standard deviations."""
    dtype = data.schema.dtype
    with np.errstate(over="ignore"):
        scales = deviations * moments(data.backend, data.values, data.extremes).deviation
    scales = np.minimum(scales, np.finfo(dtype).max).astype(dtype)
    return JitterPlan(data.seeds(), data.values, data.backend.asarray(scales))
