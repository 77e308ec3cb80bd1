"""Fast-SMOTE: every cell lies between its column's mode and its minimum or maximum."""

from typing import Any

import numpy as np

from gpusmote._utils.tracing import stage
from gpusmote.backends import HostArray
from gpusmote.backends.protocol import MOST_BINS
from gpusmote.containers.encoding import Codec
from gpusmote.core.parameters import check_parameters, estimator, integer, parameter
from gpusmote.core.plans import ModePlan, Plan
from gpusmote.core.random import RandomState
from gpusmote.core.sampler import BaseSampler
from gpusmote.drafting import Request
from gpusmote.problem import ClassData


@estimator
class FastSMOTE(BaseSampler):
    """Oversample in linear time from each column's minimum, mode and maximum.

    Each cell goes, with equal chances, a uniform part of the way from the mode to the minimum or
    to the maximum. Columns are drawn independently of each other.

    Parameters
    ----------
    n_bins : int, default=10
        Equal bins from which the mode is estimated.

    The other parameters are those of :class:`~gpusmote.core.sampler.BaseSampler`.

    Attributes
    ----------
    min_, mode_, max_ : dict
        Resampled class -> one float64 per numeric column. Times are in their column's unit.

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

    _per_class_attributes = ("min_", "mode_", "max_")

    def _plan(self, data: ClassData) -> Plan:
        bins = Bins(data.codec, int(self.n_bins))
        with stage("histogram"):
            counts = data.backend.histogram(data.values, bins.inner_edges())
        mode = bins.mode(counts)
        low, middle, high = (
            np.where(bins.is_empty, np.nan, data.codec.in_column_units(values))
            for values in (bins.low, mode, bins.high)
        )
        data.report(min_=low, mode_=middle, max_=high)
        return ModePlan(data.seeds(), data.backend.asarray(bins.anchors(mode)))


def fast_smote(
    X: Any,
    n_samples: int,
    *,
    random_state: RandomState = None,
    n_bins: int = 10,
    categorical_features: Any = "auto",
    device: str = "auto",
    n_jobs: int | None = None,
) -> Any:
    """``n_samples`` new rows from the rows of one class, in a container like X.

    The parameters are those of :class:`FastSMOTE`.

    Examples
    --------
    >>> fast_smote(np.array([[0.0, 1.0], [2.0, 5.0]]), 1000, random_state=0).shape
    (1000, 2)
    """
    sampler = FastSMOTE(
        random_state=random_state,
        n_bins=n_bins,
        categorical_features=categorical_features,
        device=device,
        n_jobs=n_jobs,
    )
    check_parameters(sampler)
    integer(0).check("n_samples", n_samples)
    table, wrapper = sampler._open(X)
    requests = [Request(None, 0, table.n_rows, int(n_samples))]
    problem = sampler._problem(table, None, requests)
    with table.home.activate():
        rows = table.home.xp.arange(table.n_rows)
    return sampler._draft(problem, wrapper, requests, rows).write(0, int(n_samples))


class Bins:
    """Equal bins over each column's range, with the edges that ``numpy.histogram`` takes."""

    def __init__(self, codec: Codec, n_bins: int) -> None:
        extremes, self.dtype = codec.extremes, codec.schema.dtype
        self.is_empty = extremes.low > extremes.high
        # Adding zero turns -0.0 into 0.0, which the backends may find in either order.
        self.low = np.where(self.is_empty, 0, extremes.low) + 0.0
        self.high = np.where(self.is_empty, 0, extremes.high) + 0.0
        self.width = (self.high - self.low) / n_bins
        self.edges = np.arange(n_bins + 1.0)[:, None] * self.width + self.low
        self.edges[-1] = self.high

    def inner_edges(self) -> HostArray:
        """Rounded up to the data's dtype, where they part values just as the float64 edges do."""
        exact = self.edges[1:-1]
        rounded: HostArray = exact.astype(self.dtype)
        np.nextafter(rounded, self.dtype.type(np.inf), out=rounded, where=rounded < exact)
        return rounded

    def mode(self, counts: HostArray) -> HostArray:
        """Equation 1 of the paper: within the first fullest bin, nearer to its fuller neighbour."""
        columns = np.arange(counts.shape[1])
        fullest = counts.argmax(axis=0)
        padded = np.zeros((len(counts) + 2, len(columns)), np.int64)
        padded[1:-1] = counts
        before, peak, after = padded[fullest + np.arange(3)[:, None], columns]
        share = (peak - before) / np.maximum((peak - before) + (peak - after), 1)
        mode = np.minimum(self.edges[fullest, columns] + self.width * share, self.high)
        has_bins = (self.edges[:-1] < self.edges[1:]).all(axis=0)
        return np.where(has_bins, mode, self.low + (self.high - self.low) / 2)

    def anchors(self, mode: HostArray) -> HostArray:
        """The mode, and steps from it that reach the two ends without passing them by rounding."""
        mode, low, high = np.array([mode, self.low, self.high], self.dtype)
        anchors = np.array([mode, low - mode, high - mode])
        passes = np.array([mode + anchors[1] < low, mode + anchors[2] > high])
        np.nextafter(anchors[1:], self.dtype.type(0), out=anchors[1:], where=passes)
        return anchors
