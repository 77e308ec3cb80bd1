"""Column means and standard deviations that skip missing cells.

Columns are first scaled to at most 1, so that squares cannot overflow.
"""

from typing import NamedTuple

import numpy as np

from gpusmote._utils.blocks import Segments
from gpusmote.backends import Array, Backend, HostArray
from gpusmote.backends.records import Extremes


class Moments(NamedTuple):
    """float64, on the host. Both are 0 for a column with no value."""

    mean: HostArray
    deviation: HostArray


def moments(backend: Backend, values: Array, extremes: Extremes | None = None) -> Moments:
    ranges = Extremes(*(field[None] for field in extremes or backend.extremes(values)))
    mean, deviation = class_moments(backend, values, Segments([len(values)]), ranges)
    return Moments(mean[0], deviation[0])


def class_moments(backend: Backend, values: Array, classes: Segments, ranges: Extremes) -> Moments:
    low, high = ranges.limits()
    unit = np.ldexp(0.5, np.frexp(high / 2 - low / 2)[1].clip(-1000, None) + 1)
    # A column's extremes lie within sqrt(n) deviations of its mean, so one pass about the middle
    # of the range loses at most log2(n) of float64's 53 bits.
    middle = np.where(low == high, low, low / 2 + high / 2)
    scaling = np.array([1 / unit, middle / unit])
    n_missing, differences, squares = backend.class_sums(
        values, classes, scaling, ranges.has_missing
    )
    count = np.maximum(np.array(classes.sizes)[:, None] - n_missing, 1)
    variance = np.maximum(squares / count - (differences / count) ** 2, 0)
    return Moments(middle + differences / count * unit, np.sqrt(variance) * unit)
