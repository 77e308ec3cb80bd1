"""The ways in which a column of text can be numbers, truth values or times."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from gpusmote.files import spelling
from gpusmote.files.spelling import Spelling

PROBE_CELLS = 64  # a cast that fails is slow, so a few cells go first
NUMBERS = (pa.int64(), pa.float64())
TIMES = (pa.date32(), *(pa.timestamp(unit) for unit in ("s", "us", "ns")))
ZONED_TIMES = tuple(pa.timestamp(unit, "UTC") for unit in ("s", "us", "ns"))


@dataclass
class Parser:
    """One way to read a column. It adapts to the cells that it is shown."""

    tidy: Callable[[pa.Array], pa.Array]
    types: tuple[pa.DataType, ...]  # those that have held every cell, the narrowest first
    needs_tidying: bool = False
    is_a_guess: bool = False  # another parser may fit the same cells

    @property
    def type(self) -> pa.DataType:
        return self.types[0]

    def plain(self, cells: pa.Array) -> pa.Array:
        return self.tidy(cells) if self.needs_tidying else cells

    def read(self, cells: pa.Array) -> pa.Array | None:
        """The cells' values, or None if they cannot all be read in this way."""
        if len(cells) > PROBE_CELLS and self.read(cells[:PROBE_CELLS]) is None:
            return None
        if not self.needs_tidying:
            values = _cast(cells, self.type)
            if values is not None and not _has_nan(values):
                return values
        plain = self.tidy(cells)
        for place, kind in enumerate(self.types):
            if (values := _cast(plain, kind)) is not None:
                self.types = self.types[place:]
                self.needs_tidying = self.needs_tidying or not plain.equals(cells)
                return values
        return None

    def first_misfit(self, cells: pa.Array) -> int:
        """Of cells that cannot all be read."""
        low, high = 0, len(cells)
        while high - low > 1:
            middle = (low + high) // 2
            low, high = (low, middle) if self.read(cells[low:middle]) is None else (middle, high)
        return low


def numbers(said: Spelling) -> Parser:
    return Parser(said.plain_numbers, NUMBERS, said.decimal_mark == "," or bool(said.missing))


def truths(said: Spelling) -> Parser:
    return Parser(said.trimmed, (pa.bool_(),), bool(said.missing))


def iso_times(said: Spelling) -> list[Parser]:
    return [Parser(said.trimmed, types, bool(said.missing)) for types in (TIMES, ZONED_TIMES)]


def other_times(said: Spelling) -> list[Parser]:
    def spelled(*days: str, is_a_guess: bool = False) -> Parser:
        types = ZONED_TIMES if "%z" in days[0] else TIMES
        return Parser(partial(said.plain_dates, days), types, True, is_a_guess)

    clear = spelled(*spelling.UNAMBIGUOUS_DAYS)
    orders = [
        spelled(*days, is_a_guess=True) for days in (spelling.DAY_FIRST, spelling.MONTH_FIRST)
    ]
    return [spelled(said.date_format), clear] if said.date_format else [clear, *orders]


def _cast(cells: pa.Array, kind: pa.DataType) -> pa.Array | None:
    try:
        return cells.cast(kind)
    except pa.ArrowInvalid:
        return None


def _has_nan(values: pa.Array) -> bool:
    return pa.types.is_floating(values.type) and bool(pc.any(pc.is_nan(values)).as_py())
