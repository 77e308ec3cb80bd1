"""One column of a frame, in each library's own storage."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any, Self

import numpy as np

from gpusmote.backends import Array, Backend
from gpusmote.containers.encoding import Raw
from gpusmote.containers.schema import Storage
from gpusmote.containers.summary import ValueDtypes

TICK_LIMITS = (-(2**63) + 1, 2**63 - 1)  # the lowest int64 is NaT
FIRST_DAY, LAST_DAY = -719_162, 2_932_896  # of datetime.date, counted from 1970
FEW_RUNS = 8  # up to here, a copy for each beats one repeat of them all


class Column(ABC):
    def __init__(self, native: Any) -> None:
        self.native = native

    def __len__(self) -> int:
        return len(self.native)

    @abstractmethod
    def storage(self) -> Storage | None:
        """How the values read as numbers, or None if they do not."""

    @abstractmethod
    def read(self) -> Raw:
        """The values in their storage's dtype. Times are ticks since the epoch in UTC."""

    @abstractmethod
    def build(self, values: Array) -> "Column":
        """A column of this one's type from what ``read`` gives, with no mask."""

    @abstractmethod
    def missing_as(self, donors: Self) -> "Column":
        """This column with the donors' missing cells in their places."""

    @abstractmethod
    def take(self, rows: Array) -> "Column":
        """A copy of these rows."""

    @abstractmethod
    def append(self, other: Self) -> "Column":
        """This column followed by another of its type."""

    @abstractmethod
    def factorize(self) -> tuple[Array, Iterable[Any]]:
        """Each cell's place in a list of the distinct values, with -1 for missing; and the list."""

    @staticmethod
    def take_all(columns: Sequence["Column"], rows: Array) -> list["Column"]:
        """``take`` for columns of this library, which may be quicker at several together."""
        return [column.take(rows) for column in columns]

    @staticmethod
    def append_all(firsts: Sequence["Column"], others: Sequence["Column"]) -> list["Column"]:
        """Likewise for ``append``."""
        return [first.append(other) for first, other in zip(firsts, others, strict=True)]

    @property
    def value_dtypes(self) -> ValueDtypes:
        """What this column would add to one of Python objects."""
        storage = self.storage()
        return frozenset([storage.dtype if storage and not storage.ticks_per_day else None])

    @property
    def is_text(self) -> bool:
        """Whether it may hold plain strings, as opposed to declared categories."""
        return str(self.native.dtype).lstrip("<>").startswith(("U", "str", "object"))

    def as_arrow(self) -> Any:
        """The Arrow array that holds the cells, if one does."""
        return None

    def distinct_texts(self) -> list[str]:
        with suppress(TypeError):  # objects that cannot be compared
            return list(map(str, self.factorize()[1]))
        return []

    def also_holds(self, dtypes: ValueDtypes) -> None:  # noqa: B027
        """Say what other chunks of the column hold, which matters only to Python objects."""

    def wall_clock(self, ticks: Array) -> Array:
        """Instants as a clock in this column's time zone shows them. Only for zoned columns."""
        return ticks

    def repeat(self, home: Backend, counts: Sequence[int], after: "Column | None") -> "Column":
        """Each value as often as its count says, following another column if there is one."""
        new = self.take(repeat_rows(home, home.xp.arange(len(counts), dtype=np.int32), counts))
        return new if after is None else after.append(new)


def take_all(columns: Sequence[Column], rows: Array) -> list[Column]:
    """These rows of some columns of one frame."""
    return columns[0].take_all(columns, rows) if columns else []


def factorized(column: Column, name: str) -> tuple[Array, Iterable[Any]]:
    """``column.factorize()``, with one error for the values that its library cannot compare."""
    try:
        return column.factorize()
    except (TypeError, NotImplementedError) as error:
        raise ValueError(f"Cannot tell which values of {name} are equal: {error}.") from error


def time_storage(
    unit: str, *, zoned: bool = False, limits: tuple[int, int] = TICK_LIMITS
) -> Storage:
    """The storage of times counted in a NumPy unit, such as "ns" or "D"."""
    is_coarse = unit[-1] in "YM" or unit == "generic"
    per_day = 1 if is_coarse else np.timedelta64(1, "D") // np.timedelta64(1, unit)  # type: ignore[call-overload]
    day = max(1, int(per_day))
    if zoned:  # the local time must fit too, and pandas has none outside the years 1 to 9999
        limits = max(limits[0], FIRST_DAY * day) + day, min(limits[1], LAST_DAY * day) - day
    return Storage(np.dtype(np.int64), day, zoned, limits)


def masked(xp: Any, values: Array, missing: Array) -> Raw:
    """Values with missing cells, as ``read`` gives them: NaN in floats, else zero and a mask."""
    if values.dtype.kind == "f":
        return Raw(xp.where(missing, np.nan, values).astype(values.dtype, copy=False))
    return Raw(xp.where(missing, values.dtype.type(0), values), missing)


def repeat_rows(home: Backend, rows: Array, counts: Sequence[int], after: Array = None) -> Array:
    """An array of each row as often as its count says, following another array if there is one."""
    first = 0 if after is None else len(after)
    out = home.xp.empty((first + sum(counts), *rows.shape[1:]), rows.dtype)
    pairs = [] if after is None else [(out[:first], after)]
    if len(counts) > FEW_RUNS:
        pairs.append((out[first:], home.repeat(rows, counts)))
    for index, count in enumerate(counts if len(counts) <= FEW_RUNS else ()):
        if count:
            run = out[first : first + count]
            pairs.append((run, rows[index : index + 1]))
            first += count
    with home.copying(pairs):
        return out
