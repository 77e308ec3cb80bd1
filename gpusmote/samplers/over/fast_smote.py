"""Fast-SMOTE: every cell lies between its column's mode and its minimum or maximum."""

from typing import Any

import numpy as np

from gpusmote._utils.blocks import Segments, spans
from gpusmote._utils.tracing import stage
from gpusmote._utils.warnings import warn
from gpusmote.backends import Array, Backend, HostArray
from gpusmote.backends.protocol import MOST_BINS
from gpusmote.backends.records import Extremes
from gpusmote.core.capabilities import Capabilities, Reads
from gpusmote.core.context import Fit, Outcome
from gpusmote.core.fit import fit_one_class
from gpusmote.core.parameters import estimator, integer, parameter
from gpusmote.core.plans import ModePlan
from gpusmote.core.random import RandomState
from gpusmote.core.sampler import OverSampler

ATTRIBUTES = "min_", "mode_", "max_"
BINS_AT_A_TIME = 2**20  # over all classes and columns


@estimator
class FastSMOTE(OverSampler):
    """Oversample in linear time from each column's minimum, mode and maximum.

    Each cell goes, with equal chances, a uniform part of the way from the mode to the minimum or
    to the maximum. Columns are drawn independently of each other.

    Parameters
    ----------
    n_bins : int, default=10
        Equal bins from which the mode is estimated.

    Attributes
    ----------
    min_, mode_, max_ : dict
        Resampled class -> one float64 per numeric column. Times are in their column's unit.

    References
    ----------
    Rodríguez-Torres, Martínez-Trinidad and Carrasco-Ochoa (2022). An oversampling method for class
    imbalance problems on large datasets. Applied Sciences 12(7), 3424. doi:10.3390/app12073424.

    Examples
    --------
    >>> X = np.array([[0.0], [1], [2], [2], [2], [3], [3], [10]] + [[5]] * 12)
    >>> y = np.array([1] * 8 + [0] * 12)
    >>> sampler = FastSMOTE(random_state=0)
    >>> X_res, y_res = sampler.fit_resample(X, y)
    >>> np.bincount(y_res).tolist(), sampler.mode_[1].round(3).tolist()
    ([12, 12], [2.667])
    """

    n_bins: int = parameter(default=10, allowed=integer(1, MOST_BINS))

    capabilities = Capabilities(
        Reads.SUMMARIES,
        is_bit_exact=True,
        empty_attributes=dict.fromkeys(ATTRIBUTES, dict),
        revealing_attributes=ATTRIBUTES,
    )

    def _tally(
        self, backend: Backend, values: Array, classes: Segments, ranges: Extremes
    ) -> HostArray:
        return Bins(ranges, int(self.n_bins)).count(backend, values, classes)

    def _resample(self, fit: Fit) -> Outcome:
        encoding, sizes, n_bins = fit.minorities.encoding, fit.job.sizes, int(self.n_bins)
        (low, high), width = encoding.extremes.limits(), len(fit.schema.numeric)
        mode = np.empty_like(low)
        for at in spans(len(sizes), max(1, BINS_AT_A_TIME // (n_bins * width))):
            bins = Bins(encoding.extremes.at(at), n_bins)
            if fit.minorities.tallies is None:
                values = fit.points[sizes.rows(at), :width]
                mode[at] = bins.mode(bins.count(fit.backend, values, Segments(sizes.sizes[at])))
            else:
                mode[at] = bins.mode(fit.minorities.tallies[at])

        is_empty = encoding.extremes.low > encoding.extremes.high
        shown = np.where(is_empty, np.nan, encoding.in_column_units(np.array([low, mode, high])))
        attributes = {
            name: dict(zip(fit.job.minorities, values, strict=True))
            for name, values in zip(ATTRIBUTES, shown, strict=True)
        }
        anchors = fit.backend.asarray(_anchors(np.array([mode, low, high], fit.schema.dtype)))
        return Outcome([ModePlan(fit.donors(), anchors)], attributes=attributes)


def fast_smote(
    X: Any,
    n_samples: int,
    *,
    random_state: RandomState = None,
    n_bins: int = 10,
    categorical_features: Any = "auto",
    continuous_features: Any = None,
    device: str = "auto",
    n_jobs: int | None = None,
) -> Any:
    """``n_samples`` new rows from the rows of one class, in a container like X.

    The other parameters are those of :class:`FastSMOTE`.

    Examples
    --------
    >>> fast_smote(np.array([[0.0, 1.0], [2.0, 5.0]]), 1000, random_state=0).shape
    (1000, 2)
    """
    sampler = FastSMOTE(
        random_state=random_state,
        n_bins=n_bins,
        categorical_features=categorical_features,
        continuous_features=continuous_features,
        device=device,
        n_jobs=n_jobs,
    )
    integer(0).check("n_samples", n_samples)
    result = fit_one_class(sampler, X, int(n_samples))
    for message in result.warnings:
        warn(message)
    return result.new.write(slice(0, result.new.n_rows))


class Bins:
    """Equal bins over each class's range of each column, with the edges of ``numpy.histogram``."""

    def __init__(self, ranges: Extremes, n_bins: int) -> None:
        self.low, self.high = ranges.limits()
        self.width = (self.high - self.low) / n_bins
        self.edges = np.arange(n_bins + 1.0)[:, None] * self.width[:, None] + self.low[:, None]
        self.edges[:, -1] = self.high

    def count(self, backend: Backend, values: Array, classes: Segments) -> HostArray:
        # Rounded up to the data's dtype, the inner edges part values just as they do in float64.
        exact, dtype = self.edges[:, 1:-1], values.dtype
        edges = exact.astype(dtype)
        np.nextafter(edges, dtype.type(np.inf), out=edges, where=edges < exact)
        with stage("histogram"):
            return backend.histograms(values, classes, edges)

    def mode(self, counts: HostArray) -> Array:
        """Equation 1 of the paper: within the first fullest bin, nearer to its fuller neighbour."""
        n_classes, n_bins, width = counts.shape
        classes, columns = np.arange(n_classes)[:, None], np.arange(width)
        fullest = counts.argmax(axis=1)
        padded = np.zeros((n_classes, n_bins + 2, width), np.int64)
        padded[:, 1:-1] = counts
        before, peak, after = padded[classes, fullest + np.arange(3)[:, None, None], columns]
        share = (peak - before) / np.maximum((peak - before) + (peak - after), 1)
        mode = np.minimum(self.edges[classes, fullest, columns] + self.width * share, self.high)
        has_bins = (self.edges[:, :-1] < self.edges[:, 1:]).all(axis=1)
        return np.where(has_bins, mode, self.low + (self.high - self.low) / 2)


def _anchors(mode_low_high: HostArray) -> Array:
    """The mode, and steps from it that reach the two ends without passing them by rounding."""
    mode, low, high = mode_low_high
    anchors = np.array([mode, low - mode, high - mode])
    passes = np.array([mode + anchors[1] < low, mode + anchors[2] > high])
    np.nextafter(anchors[1:], anchors.dtype.type(0), out=anchors[1:], where=passes)
    return anchors.swapaxes(0, 1).copy()
