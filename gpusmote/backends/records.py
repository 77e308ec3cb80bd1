"""The values that pass to and from a backend's primitives."""

from typing import NamedTuple

from gpusmote.backends.arrays import Array, HostArray


class Extremes(NamedTuple):
    """Per column, on the host. A column with no value has low = inf and high = -inf."""

    low: HostArray
    high: HostArray
    has_missing: HostArray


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

    seeds: Array
    partners: Array
    gaps: Array
    widths: Array | None
    may_be_missing: bool
