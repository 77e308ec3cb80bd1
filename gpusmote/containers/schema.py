"""What each column is: a number to synthesise, a flag, or a category to take from the donor."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from gpusmote.backends import HostArray
from gpusmote.containers.choice import describe
from gpusmote.containers.summary import ColumnSummary

SECONDS_PER_DAY = 86_400
FLAG_ROWS = 30  # in fewer rows, a column may have only two values by accident
FLAG_REACH = 2.0**64  # flags are never rescaled, so their differences must stay finite


class Storage(NamedTuple):
    """How a column's values read as plain numbers."""

    dtype: np.dtype[Any]
    ticks_per_day: int = 0  # above 0 for times, which read as int64
    zoned: bool = False
    limits: tuple[int, int] | None = None  # where narrower than the dtype's
    in_place: bool = False  # the column is a plain array of this dtype

    @property
    def is_integer(self) -> bool:
        return self.dtype.kind in "iu" and not self.ticks_per_day


class ColumnType(NamedTuple):
    storage: Storage
    is_flag: bool = False
    step: int = 1  # a time column is counted in this many ticks

    @property
    def in_local_days(self) -> bool:
        return self.storage.zoned and self.step == self.storage.ticks_per_day


@dataclass(frozen=True)
class Group:
    """Columns of one type. ``slots`` are their places in the float matrix that samplers see."""

    type: ColumnType
    positions: HostArray
    slots: HostArray


class Schema:
    """The float matrix holds the numeric columns in table order, and then the flags."""

    def __init__(
        self,
        n_columns: int,
        names: Sequence[Any] | None,
        typed: Mapping[ColumnType, HostArray],
        is_whole: HostArray,
        named_categories: HostArray,
    ) -> None:
        self.n_columns = n_columns
        self.names, self.named_categories = names, named_categories
        roles = np.full(n_columns, 2, np.uint8)
        for kind, positions in typed.items():
            roles[positions] = kind.is_flag
        self.numeric, self.flags, self.categories = ((roles == r).nonzero()[0] for r in range(3))
        self.measured = np.concatenate([self.numeric, self.flags])
        slots = np.empty(n_columns, np.int64)
        slots[self.measured] = np.arange(len(self.measured))
        self.groups = [Group(kind, at, slots[at]) for kind, at in typed.items()]
        self.numeric_groups = [group for group in self.groups if not group.type.is_flag]
        self.is_rounded = is_whole[self.numeric]  # by slot
        for group in self.numeric_groups:
            if group.type.storage.dtype.kind != "f":
                self.is_rounded[group.slots] = True
        types = (group.type for group in self.groups)
        dtypes = [t.storage.dtype for t in types if not t.is_flag or t.storage.dtype.kind == "f"]
        is_single = all(dtype.kind == "f" and dtype.itemsize <= 4 for dtype in dtypes)
        self.dtype: np.dtype[Any] = np.dtype(np.float32 if is_single else np.float64)

    @property
    def is_one_float_matrix(self) -> bool:
        """Whether the numeric columns already have the dtype that samplers work in."""
        return [group.type.storage.dtype for group in self.numeric_groups] == [self.dtype]

    @property
    def types(self) -> dict[ColumnType, list[int]]:
        return {group.type: group.positions.tolist() for group in self.groups}

    def keys(self) -> Sequence[Any]:
        """What users call the columns: their names if those all differ, or else their positions."""
        is_named = self.names is not None and len(set(self.names)) == self.n_columns
        return self.names if self.names and is_named else range(self.n_columns)

    def kinds(self) -> list[str]:
        kinds = np.full(self.n_columns, "category", object)
        kinds[self.numeric] = np.where(self.is_rounded, "integer", "continuous")
        for group in self.groups:
            if group.type.is_flag or group.type.storage.ticks_per_day:
                kinds[group.positions] = "flag" if group.type.is_flag else "time"
        return list(kinds)

    def donor_positions(self, has_missing: HostArray) -> HostArray:
        """The columns that need donors' cells, given where each class has missing cells.

        Those are all but the numeric ones, and those in which a missing cell is not just NaN.
        """
        has_missing = np.logical_or.reduce(has_missing)
        is_needed = np.ones(self.n_columns, bool)
        for group in self.numeric_groups:
            is_needed[group.positions] = has_missing[group.slots] & (
                not group.type.storage.in_place
            )
        return np.flatnonzero(is_needed)

    @property
    def time_slots(self) -> list[int]:
        timed = (group for group in self.groups if group.type.storage.ticks_per_day)
        return sorted(slot for group in timed for slot in group.slots.tolist())

    def describe(self, position: int) -> str:
        return describe(position, self.names)


def column_types(
    storage: Storage, positions: HostArray, summary: ColumnSummary, is_continuous: HostArray
) -> Iterator[tuple[ColumnType, HostArray]]:
    """Sort the columns of one storage by what their values show them to be."""
    is_flag = np.full(len(positions), storage.dtype.kind == "b")
    if (has_few := ~(summary.values.has_third | is_continuous)[positions]).any():
        low, high, n_present, _, has_fraction = (field[positions] for field in summary.values)
        is_binary = (low >= 0) & (high <= 1) & ~has_fraction & (not storage.ticks_per_day)
        is_pair = (
            (low < high) & (n_present >= FLAG_ROWS) & (low > -FLAG_REACH) & (high < FLAG_REACH)
        )
        # Floats that never vary lose nothing as numbers, and those need no donors.
        is_flag |= has_few & (is_pair | is_binary & ((low < high) | storage.is_integer))
    codes = is_flag + 2
    if storage.ticks_per_day:
        second = max(1, storage.ticks_per_day // SECONDS_PER_DAY)
        steps = np.where(summary.values.has_fraction[positions], 1, second)
        codes = is_flag + 2 * np.where(summary.has_clock[positions], steps, storage.ticks_per_day)
    for code in sorted(set(codes.tolist())):
        yield ColumnType(storage, bool(code % 2), code // 2), positions[codes == code]


def whole_columns(summary: ColumnSummary, is_continuous: HostArray) -> HostArray:
    """Which hold only whole numbers. Rounding a constant matters only in keeping them adjacent."""
    low, high, _, has_third, has_fraction = summary.values
    is_whole = ~(has_fraction | is_continuous)
    return (
        is_whole
        if is_whole.any() and (is_whole & (has_third | (low < high))).any()
        else is_whole & False
    )
