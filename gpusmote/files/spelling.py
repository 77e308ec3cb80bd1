"""Turning numbers and dates, as people write them, into the plain text that Arrow parses."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

NO_LABEL = ("na", "n/a", "#n/a", "<na>", "nan", "null", "\\n", "?", ".")
PLACEHOLDERS = (*NO_LABEL, "none", "-")  # these two are also names of classes
SPACES = " \u00a0\u202f\u2009"

DAY_FIRST = ("%d/%m/%Y", "%d-%m-%Y")
MONTH_FIRST = ("%m/%d/%Y", "%m-%d-%Y")
UNAMBIGUOUS_DAYS = (
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y", "%d-%b-%Y"),
    *("%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y", "%b %d %Y", "%B %d %Y"),
)
CLOCKS = (" %H:%M:%S", " %H:%M", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p")


class Spelling(NamedTuple):
    """What the user said of the cells. None is left to the reader."""

    decimal: str | None = None
    thousands: str | None = None
    units: Sequence[str] = ()
    missing: Sequence[str] = ()
    date_format: str | None = None
    placeholders: Sequence[str] = PLACEHOLDERS  # missing too, in upper or lower case

    @property
    def decimal_mark(self) -> str:
        return self.decimal or ("," if self.thousands == "." else ".")

    def trimmed(self, cells: pa.Array) -> pa.Array:
        """Without surrounding spaces, and with null for each way to write that there is none."""
        cells = pc.utf8_trim_whitespace(cells)
        if self.missing:
            cells = without(cells, pc.is_in(cells, pa.array(self.missing)))
        return without(cells, pc.is_in(pc.ascii_lower(cells), pa.array(["", *self.placeholders])))

    def plain_numbers(self, cells: pa.Array) -> pa.Array:
        cells = self.trimmed(cells)
        for unit in self.units:
            cells = self.trimmed(pc.replace_substring(cells, unit, ""))
        cells = pc.replace_substring(cells, "\N{MINUS SIGN}", "-")
        if self.thousands:
            mark = f"[{SPACES if self.thousands.isspace() else re.escape(self.thousands)}]"
            grouped = rf"^[-+]?\d{{1,3}}({mark}\d{{2,3}})*{mark}\d{{3}}([{self.decimal_mark}]\d*)?$"
            joined = pc.replace_substring_regex(cells, mark, "")
            cells = pc.if_else(pc.match_substring_regex(cells, grouped), joined, cells)
        if self.decimal_mark == ",":  # a point that is left must not pass for a decimal one
            cells = pc.replace_substring(pc.replace_substring(cells, ".", "?"), ",", ".")
        return cells

    def plain_dates(self, days: tuple[str, ...], cells: pa.Array) -> pa.Array:
        """Cells in one of these formats, with or without a time, as ISO 8601. Others are left."""
        cells = self.trimmed(cells)
        if "%H" in days[0] or "%I" in days[0]:
            return pc.coalesce(_iso(cells, days, slice(None)), cells)
        # Days and times of day repeat far more than their pairs, so each is parsed by itself.
        parts = pc.extract_regex(cells, r"^(?P<day>.*?)(?P<clock> \d\d?:\d\d.*|)$")
        day, clock = parts.flatten()
        clock = pc.if_else(pc.equal(clock, ""), "", _iso(clock, CLOCKS, slice(10, None)))
        joined = pc.binary_join_element_wise(_iso(day, days, slice(10)), clock, "")
        return pc.coalesce(joined, cells)


def without(cells: pa.Array, is_missing: pa.Array) -> pa.Array:
    return pc.if_else(is_missing, None, cells) if pc.any(is_missing).as_py() else cells


def _iso(cells: pa.Array, formats: tuple[str, ...], part: slice) -> pa.Array:
    """Arrow's own strptime has no fractions of a second, and takes 30 February for 1 March."""
    encoded = cells.dictionary_encode()
    moments = (_parsed(cell, formats) for cell in encoded.dictionary.to_pylist())
    return pa.array([text and text[part] for text in moments], pa.string()).take(encoded.indices)


@lru_cache(2**17)  # every second of a day
def _parsed(cell: str, formats: tuple[str, ...]) -> str | None:
    for pattern in formats:
        with suppress(ValueError):
            return datetime.strptime(cell, pattern).isoformat(" ")
    return None
