"""What each column is: a number to synthesise, a flag, or a category to take from the donor."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from gpusmote.backends import HostArray
from gpusmote.containers.choice import describe
from gpusmote.containers.summary import ColumnSummary

SECONDS_PER_DAY = 86_400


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
    ) -> None:
        self.n_columns = n_columns
        self.names = names
        roles = np.full(n_columns, 2, np.uint8)
        for kind, positions in typed.items():
            roles[positions] = kind.is_flag
        self.numeric, self.flags, self.categories = ((roles == r).nonzero()[0] for r in range(3))
        self.measured = np.concatenate([self.numeric, self.flags])
        slots = np.empty(n_columns, np.int64)
        slots[self.measured] = np.arange(len(self.measured))
        self.groups = [Group(kind, at, slots[at]) for kind, at in typed.items()]
        self.numeric_groups = [group for group in self.groups if not group.type.is_flag]
        dtypes = [group.type.storage.dtype for group in self.numeric_groups]
        is_single = all(dtype.kind == "f" and dtype.itemsize <= 4 for dtype in dtypes)
        self.dtype: np.dtype[Any] = np.dtype(np.float32 if is_single else np.float64)

    @property
    def is_one_float_matrix(self) -> bool:
        """Whether the numeric columns already have the dtype that samplers work in."""
        return [group.type.storage.dtype for group in self.numeric_groups] == [self.dtype]

    @property
    def types(self) -> dict[ColumnType, list[int]]:
        return {group.type: group.positions.tolist() for group in self.groups}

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


def as_index(positions: HostArray) -> slice | HostArray:
    """Ascending positions as a slice where they are adjacent, so that indexing gives a view."""
    first, last = int(positions[0]), int(positions[-1])
    return slice(first, last + 1) if last - first + 1 == len(positions) else positions


def column_types(
    storage: Storage, positions: HostArray, summary: ColumnSummary, is_continuous: HostArray
) -> Iterator[tuple[ColumnType, HostArray]]:
    """Sort the columns of one storage by what their values show them to be."""
    low, high, _, has_third, has_fraction = (field[positions] for field in summary.values)
    is_binary = ~has_third & (low >= 0) & (high <= 1) & ~is_continuous[positions]
    is_flag = (storage.dtype.kind == "b") | is_binary & storage.is_integer
    steps = np.ones(len(positions), np.int64)
    if storage.ticks_per_day:
        steps[~has_fraction] = max(1, storage.ticks_per_day // SECONDS_PER_DAY)
        steps[~summary.has_clock[positions]] = storage.ticks_per_day
    codes = 2 * steps + is_flag
    for code in sorted(set(codes.tolist())):
        yield ColumnType(storage, bool(code % 2), code // 2), positions[codes == code]
