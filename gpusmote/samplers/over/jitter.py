"""Real rows, drawn uniformly, with or without normal noise."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from gpusmote.backends import HostArray
from gpusmote.backends.moments import class_moments
from gpusmote.containers.choice import ColumnChoice
from gpusmote.containers.schema import Schema
from gpusmote.core.capabilities import Capabilities, Reads
from gpusmote.core.context import Fit, Outcome
from gpusmote.core.parameters import BOOL, DICT, NONE, estimator, number, parameter
from gpusmote.core.plans import CopyPlan, JitterPlan
from gpusmote.core.sampler import OverSampler

COPIES = Capabilities(
    Reads.MINORITIES, sparse=True, copies=True, copies_rows=True, is_bit_exact=True
)


@estimator
class RandomOverSampler(OverSampler):
    """Copy uniformly drawn rows of the class.

    Parameters
    ----------
    shrinkage : float, dict or None, default=None
        Add normal noise to the copies (a smoothed bootstrap), as in imbalanced-learn: this factor
        times Silverman's constant times the column's standard deviation in the class. A dict
        gives one factor per class.
    clip : bool, default=True
        Keep new values within the range of the class's. False gives the method as published.

    References
    ----------
    Menardi and Torelli (2014). Training and assessing classification rules with imbalanced data.
    Data Mining and Knowledge Discovery 28(1).

    Examples
    --------
    >>> RandomOverSampler().fit_resample([["a"], ["b"], ["c"]], [0, 0, 1])
    ([['a'], ['b'], ['c'], ['c']], [0, 0, 1, 1])
    """

    shrinkage: float | Mapping[Any, float] | None = parameter(
        default=None, allowed=NONE | number(0) | DICT
    )
    clip: bool = parameter(default=True, allowed=BOOL)

    @property
    def capabilities(self) -> Capabilities:
        return COPIES if self.shrinkage is None else _with_noise(self.clip)

    def _column_choice(self) -> ColumnChoice:
        choice = super()._column_choice()
        return choice._replace(continuous="all") if self.shrinkage is None else choice  # no scan

    def _idle_parameters(self) -> dict[str, str]:
        is_idle = self.shrinkage is None and not isinstance(self.continuous_features, str | None)
        return {"continuous_features": "copies rows unless it has a shrinkage"} if is_idle else {}

    def _column_kinds(self, schema: Schema) -> list[str]:
        return ["copied"] * schema.n_columns if self.shrinkage is None else schema.kinds()

    def _resample(self, fit: Fit) -> Outcome:
        if self.shrinkage is None:
            return Outcome([CopyPlan(fit.donors())])
        factors: Any = self.shrinkage
        if isinstance(factors, Mapping):
            factors = [factors.get(label) for label in fit.job.minorities]
            for label, factor in zip(fit.job.minorities, factors, strict=True):
                number(0).check(f"The shrinkage of class {label!r}", factor)
        width = len(fit.schema.numeric)
        silverman = (4 / ((width + 2) * fit.job.n_rows)) ** (1 / (width + 4))
        return _jitter(fit, np.multiply(factors, silverman), self.clip)


@estimator
class NDO(OverSampler):
    """Add normal noise to uniformly drawn rows, as wide as the standard error of the class mean.

    Parameters
    ----------
    clip : bool, default=True
        Keep new values within the range of the class's. False gives the method as published.

    References
    ----------
    Zhang and Wang (2011). A normal distribution-based over-sampling approach to imbalanced data
    classification. ADMA.

    Examples
    --------
    >>> X, y = np.arange(10.0).reshape(-1, 1), np.array([0] * 7 + [1] * 3)
    >>> NDO(random_state=0).fit_resample(X, y)[0].shape
    (14, 1)
    """

    clip: bool = parameter(default=True, allowed=BOOL)

    @property
    def capabilities(self) -> Capabilities:
        return _with_noise(self.clip)

    def _resample(self, fit: Fit) -> Outcome:
        return _jitter(fit, np.array([size**-0.5 for size in fit.job.sizes.sizes]), self.clip)


def _with_noise(clip: bool) -> Capabilities:
    return Capabilities(Reads.MINORITIES, stays_in_class_range=clip)


def _jitter(fit: Fit, deviations: HostArray, clip: bool) -> Outcome:
    """Noise whose scale is, for each class, this many of each column's standard deviations."""
    ranges, largest = fit.minorities.encoding.extremes, np.finfo(fit.schema.dtype).max
    spread = class_moments(fit.backend, fit.values, fit.job.sizes, ranges).deviation
    with np.errstate(over="ignore"):
        scales = np.minimum(deviations.reshape(-1, 1) * spread, largest)
    limits = ranges.limits() if clip else [np.full_like(scales, end * largest) for end in (-1, 1)]
    noise = fit.backend.asarray(np.stack([scales, *limits], axis=1, dtype=fit.schema.dtype))
    return Outcome([JitterPlan(fit.donors(), fit.values, noise, bounded=clip)])
