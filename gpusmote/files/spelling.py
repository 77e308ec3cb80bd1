"""Turning numbers and dates, as people write them, into the plain text that Arrow parses."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from gpusmote.files.csv_rows import connect

MISSING = ("", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "\\n", "?", "-", ".")
SPACES = " \u00a0\u202f\u2009"

DAY_FIRST = ("%d/%m/%Y", "%d-%m-%Y")
MONTH_FIRST = ("%m/%d/%Y", "%m-%d-%Y")
UNAMBIGUOUS_DAYS = (
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y", "%d-%b-%Y"),
    *("%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y", "%b %d %Y", "%B %d %Y"),
)
CLOCKS = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p")

# DuckDB's %Y takes 24 for the year 24, which nobody means.
_PARSE_DATES = """
    SELECT CASE WHEN year(moment) >= 1000 THEN epoch_us(moment) END AS us
    FROM (SELECT try_strptime(cell, $formats) AS moment FROM cells)"""


class Spelling(NamedTuple):
    """What the user said of the cells. None is left to the reader."""

    decimal: str | None = None
    thousands: str | None = None
    units: Sequence[str] = ()
    missing: Sequence[str] = ()
    date_format: str | None = None

    @property
    def decimal_mark(self) -> str:
        return self.decimal or ("," if self.thousands == "." else ".")

    def plain_numbers(self, cells: pa.Array) -> pa.Array:
        for unit in self.units:
            cells = pc.replace_substring(cells, unit, "")
        cells = pc.replace_substring(trimmed(cells), "\N{MINUS SIGN}", "-")
        if self.thousands:
            mark = f"[{SPACES if self.thousands.isspace() else re.escape(self.thousands)}]"
            grouped = rf"^[-+]?\d{{1,3}}({mark}\d{{2,3}})*{mark}\d{{3}}([{self.decimal_mark}]\d*)?$"
            joined = pc.replace_substring_regex(cells, mark, "")
            cells = pc.if_else(pc.match_substring_regex(cells, grouped), joined, cells)
        if self.decimal_mark == ",":  # a point that is left must not pass for a decimal one
            cells = pc.replace_substring(pc.replace_substring(cells, ".", "?"), ",", ".")
        return cells


def trimmed(cells: pa.Array) -> pa.Array:
    """Without surrounding spaces, and with null for the usual ways to write that there is none."""
    cells = pc.utf8_trim_whitespace(cells)
    return without(cells, pc.is_in(pc.ascii_lower(cells), pa.array(MISSING)))


def without(cells: pa.Array, is_missing: pa.Array) -> pa.Array:
    return pc.if_else(is_missing, None, cells) if pc.any(is_missing).as_py() else cells


def plain_dates(days: Sequence[str], cells: pa.Array) -> pa.Array:
    """Cells in one of these formats, with or without a time, as ISO 8601. Others are left."""
    cells = trimmed(cells)
    distinct = pc.unique(cells)
    has_clock = any(code in days[0] for code in ("%H", "%I"))
    formats = [day + clock for day in days for clock in (CLOCKS[:1] if has_clock else CLOCKS)]
    with connect() as database:
        database.register("cells", pa.table({"cell": distinct}))
        try:
            ticks = pa.array(
                database.execute(_PARSE_DATES, {"formats": formats}).fetchnumpy()["us"]
            )
        except duckdb.Error as error:
            raise ValueError(f"--date-format: {error}") from error
    moments = ticks.cast(pa.timestamp("us")).cast(pa.string())
    plain = pc.replace_substring_regex(moments, r"(\.0+)?$", "Z" if "%z" in days[0] else "")
    if not has_clock:
        dates = pc.utf8_slice_codeunits(plain, 0, len("2024-01-31"))
        plain = pc.if_else(pc.match_substring(distinct, ":"), plain, dates)
    return pc.coalesce(plain, distinct).take(pc.index_in(cells, distinct))
