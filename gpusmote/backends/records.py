"""The values that pass to and from a backend's primitives."""

from typing import NamedTuple

import numpy as np

from gpusmote.backends.arrays import Array, HostArray


class Extremes(NamedTuple):
    """Per column, or per class and column, on the host. With no value, low > high."""

    low: HostArray
    high: HostArray
    has_missing: HostArray

    @classmethod
    def of_nothing(cls, *shape: int) -> "Extremes":
        return cls(np.full(shape, np.inf), np.full(shape, -np.inf), np.zeros(shape, bool))

    def at(self, classes: int | slice) -> "Extremes":
        return Extremes(self.low[classes], self.high[classes], self.has_missing[classes])

    def merge(self, other: "Extremes") -> "Extremes":
        low, high = np.minimum(self.low, other.low), np.maximum(self.high, other.high)
        return Extremes(low, high, self.has_missing | other.has_missing)

    def limits(self) -> Array:
        """Low and high, both 0 where there is no value."""
        ends = np.array([self.low, self.high])
        # Adding zero turns -0.0 into 0.0: which of them a scan finds depends on the rows' order.
        return np.where(self.low > self.high, 0, ends) + 0.0


class ValueSummary(NamedTuple):
    """What decides each column's kind. A scan may stop once a column ``has_third`` and a fraction.

    The first three are exact only for columns of two values or fewer. They hold Python integers
    where a float would round.
    """

    low: HostArray
    high: HostArray
    n_present: HostArray
    has_third: HostArray
    has_fraction: HostArray

    @classmethod
    def of_nothing(cls, width: int) -> "ValueSummary":
        low, high, no = Extremes.of_nothing(width)
        return cls(low, high, np.zeros(width, np.int64), no, no.copy())

    def merge(self, other: "ValueSummary") -> "ValueSummary":
        low, high = np.minimum(self.low, other.low), np.maximum(self.high, other.high)
        ends = np.array([self.low, self.high, other.low, other.high])
        has_third = self.has_third | other.has_third | ((low < ends) & (ends < high)).any(axis=0)
        has_fraction = self.has_fraction | other.has_fraction
        return ValueSummary(low, high, self.n_present + other.n_present, has_third, has_fraction)

    def with_columns(self, positions: HostArray, part: "ValueSummary") -> "ValueSummary":
        fields = [own.astype(np.result_type(own, new)) for own, new in zip(self, part, strict=True)]
        for field, new in zip(fields, part, strict=True):
            field[positions] = new
        return ValueSummary(*fields)


def exactly(numbers: HostArray) -> HostArray:
    """As float64, or as Python integers if that would round them."""
    floats = numbers.astype(np.float64)
    is_rounded = numbers.dtype.kind in "iu" and np.abs(floats).max(initial=0) >= 2**53
    return numbers.astype(object) if is_rounded else floats


class Metric(NamedTuple):
    """A squared distance: the sum, over groups of columns, of (the sum of |differences|) squared.

    Groups of one column give the Euclidean distance, and a single group the Manhattan distance.
    The last ``n_codes`` columns are category codes, and each that differs adds ``mismatch``.
    """

    group: int = 1
    n_codes: int = 0
    mismatch: float = 0.0
    farthest: bool = False


class Edges(NamedTuple):
    """Per new row: two rows of the source, and the gap between them.

    With ``widths``, each cell adds its own random part of the row's width to the gap.
    """

    donors: Array
    partners: Array
    gaps: Array
    widths: Array | None
    may_be_missing: bool


class Parents(NamedTuple):
    """Per new row, the real rows that its cells are taken from.

    With partners, a cell is crossed, and so is the partner's, where the row's word times the
    column's multiplier is below the threshold. Columns with one multiplier go together.
    """

    donors: Array
    partners: Array = None
    words: Array = None
    multipliers: Array = None
    threshold: int = 0

    def is_crossed(self, rows: Array = np.s_[:, None], columns: Array = np.s_[:]) -> Array:
        return self.words[rows] * self.multipliers[columns] < self.threshold

    def of_column(self, position: int) -> Array:
        if self.partners is None:
            return self.donors
        is_crossed = self.is_crossed(np.s_[:], slice(position, position + 1))
        return self.donors + (self.partners - self.donors) * is_crossed


class Cast(NamedTuple):
    """How some columns of the floats that a plan wrote become cells of an output.

    A cell rounds up where its row's word times its column's multiplier is below its fraction.
    """

    slots: HostArray  # the columns of the floats
    positions: HostArray  # their places in the output
    is_rounded: HostArray  # for each slot
    words: Array = None  # a column, with one for each row
    multipliers: Array = None  # for each run and each column of the floats
    limits: Array = None  # (runs, 2, slots). A missing integer comes out as the lower
