"""What each column is: a number to synthesise, a flag, or a category to take from the donor."""

import difflib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from gpusmote.backends import Array, HostArray, to_host

ALL_COLUMNS = slice(None)
PROBE_ROWS = 256  # most columns show their kind in the first few rows


class Storage(NamedTuple):
    """How a column's values read as plain numbers."""

    dtype: np.dtype[Any]
    ticks_per_day: int = 0  # above 0 for times, which read as int64
    zoned: bool = False
    limits: tuple[int, int] | None = None  # where narrower than the dtype's
    in_place: bool = False  # the column is a plain array of this dtype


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
        typed: Mapping[ColumnType, Sequence[int] | HostArray],
    ) -> None:
        self.n_columns = n_columns
        self.names = names
        typed = {kind: positions for kind, positions in typed.items() if len(positions)}
        roles = np.full(n_columns, 2, np.uint8)
        for kind, positions in typed.items():
            roles[positions] = kind.is_flag
        self.numeric, self.flags, self.categories = (np.flatnonzero(roles == r) for r in range(3))
        self.measured = np.concatenate([self.numeric, self.flags])
        slots = np.empty(n_columns, np.int64)
        slots[self.measured] = np.arange(len(self.measured))
        self.groups = [Group(kind, np.asarray(at), slots[at]) for kind, at in typed.items()]
        self.numeric_groups = [group for group in self.groups if not group.type.is_flag]
        dtypes = [group.type.storage.dtype for group in self.numeric_groups]
        is_single = all(dtype.kind == "f" and dtype.itemsize <= 4 for dtype in dtypes)
        self.dtype: np.dtype[Any] = np.dtype(np.float32 if is_single else np.float64)

    @property
    def is_one_float_matrix(self) -> bool:
        """Whether the numeric columns already have the dtype that samplers work in."""
        return [group.type.storage.dtype for group in self.numeric_groups] == [self.dtype]

    @property
    def not_numeric(self) -> HostArray:
        return np.union1d(self.flags, self.categories)

    @property
    def time_slots(self) -> list[int]:
        timed = (group for group in self.groups if group.type.storage.ticks_per_day)
        return sorted(slot for group in timed for slot in group.slots.tolist())

    def describe(self, position: int) -> str:
        return f"column {int(position) if self.names is None else self.names[position]!r}"


def as_index(positions: HostArray) -> slice | HostArray:
    """Ascending positions as a slice where they are adjacent, so that indexing gives a view."""
    first, last = int(positions[0]), int(positions[-1])
    return slice(first, last + 1) if last - first + 1 == len(positions) else positions


def flag_columns(integers: Array) -> HostArray:
    """Which columns of an integer matrix take only 0 and 1."""

    def only_flags(rows: Array) -> HostArray:
        return to_host((rows.min(axis=0) >= 0) & (rows.max(axis=0) <= 1))

    probed = only_flags(integers[:PROBE_ROWS])
    if probed.any() and len(integers) > PROBE_ROWS:
        first, last = np.flatnonzero(probed)[[0, -1]].tolist()
        probed[first : last + 1] &= only_flags(integers[:, first : last + 1])
    return probed


def named_categories(chosen: Any, n_columns: int, names: Sequence[Any] | None) -> HostArray:
    """``categorical_features`` as a mask. Integers are positions; anything else is a name."""
    mask = np.zeros(n_columns, bool)
    if isinstance(chosen, slice):
        mask[chosen] = True
        return mask
    if isinstance(chosen, str):  # "auto"
        return mask
    entries = chosen.tolist() if hasattr(chosen, "tolist") else list(chosen)
    if entries and all(isinstance(entry, bool | np.bool_) for entry in entries):
        if len(entries) != n_columns:
            raise ValueError(
                f"categorical_features is a mask of {len(entries)} entries, "
                f"but X has {n_columns} columns."
            )
        return np.array(entries)

    by_name: dict[Any, list[int]] = {}
    for position, name in enumerate(names or ()):
        by_name.setdefault(name, []).append(position)
    for entry in entries:
        if isinstance(entry, int | np.integer):
            if not -n_columns <= entry < n_columns:
                raise ValueError(
                    f"categorical_features has position {entry}, but X has {n_columns} columns."
                )
            mask[entry] = True
        elif entry in by_name:
            mask[by_name[entry]] = True
        elif names is None:
            raise ValueError(
                f"categorical_features names {entry!r}, but X has no column names: give positions."
            )
        else:
            near = difflib.get_close_matches(str(entry), [str(name) for name in names])
            hint = f" Did you mean {' or '.join(map(repr, near))}?" if near else ""
            raise ValueError(f"categorical_features names {entry!r}, which X lacks.{hint}")
    return mask
