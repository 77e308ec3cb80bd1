"""Deciding what a CSV column holds, from every cell of it, and refusing to guess."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from gpusmote.files import readings
from gpusmote.files.readings import Reading
from gpusmote.files.spelling import SPACES, Spelling, trimmed

SAMPLE_CELLS = 1000
EXACT_FLOATS = 2.0**53

_GROUP = f"[.,'\N{RIGHT SINGLE QUOTATION MARK}_{SPACES}]"
_DIGITS = rf"(\d*[.,]?\d+|\d{{1,3}}({_GROUP}\d{{2,3}})*{_GROUP}\d{{3}}([.,]\d+)?)([eE][-+]?\d+)?"
_SIGNS = f"[-+\N{MINUS SIGN}()<>%\\p{{Sc}}{SPACES}]*"
LIKE_A_NUMBER = rf"^'?{_SIGNS}{_DIGITS}{_SIGNS}( \pL{{1,3}})?$"
LIKE_A_DATE = (
    r"^(\d{1,4}[/-]\d\d?[/-]\d{1,4}|\d\d?\.\d\d?\.\d{4}|\d{4}\.\d\d?\.\d\d?|\d\d\.\d\d\.\d\d"
    r"|\d\d?[ -]\pL{3,9}[ -]\d{2,4}|\pL{3,9} \d\d?,? \d{4})($|[ T]\d)"
)
CODE = r"^(0\d+|0[xX][[:xdigit:]]+|\+\d{8,}|-?\d{17,})$"
POINT_AS_THOUSANDS = r"^\s*-?(0|[1-9]\d{0,2}(\.\d{3})?)\s*$"


class ColumnSurvey:
    """A column of features. It is shown each batch of cells, and then concludes."""

    def __init__(self, name: str, said: Spelling, *, may_group_by_points: bool = False) -> None:
        self.name, self.said = name, said
        self.candidates: list[Reading] | None = None  # until a cell holds a value
        self.example: str | None = None
        self.code: str | None = None  # a cell that a number would not keep
        self.may_group_by_points = may_group_by_points and not (said.decimal or said.thousands)
        self._sample = pa.array([], pa.string())  # of a column that is text so far
        self._is_empty = True
        self._has_placeholders = False  # such as NA, in batches before the first value

    def see(self, cells: pa.Array, first_row: int) -> None:
        if self.code is not None or cells.null_count == len(cells):
            return
        self._is_empty = False
        if self.candidates == []:
            self._check_text(cells)
            return
        is_first = self.candidates is None
        if is_first:
            filled = trimmed(cells).drop_null()
            if not len(filled):
                self._has_placeholders = True
                return
            self.example = filled[0].as_py()
        tried = self._possible_readings() if self.candidates is None else self.candidates

        self.candidates = []
        for reading in tried:
            if (values := reading.read(cells)) is not None:
                self.candidates.append(reading)
                reading.needs_tidying |= self._has_placeholders
                if reading.type in readings.NUMBERS:
                    self._check_numbers(cells, values, reading)
                if not reading.is_a_guess:
                    break
        if not self.candidates:
            self._first_text = cells, first_row
            self._check_text(cells, None if is_first else tried)

    def conclude(self) -> Reading | None:
        """How to read the column, or None if it is text."""
        if self._is_empty:
            return Reading(trimmed, (pa.float64(),))
        if self.code is not None or not self.candidates:
            return None
        reading, *rivals = self.candidates
        if rivals:
            mark = "/" if "/" in str(self.example) else "-"
            raise ValueError(
                f"Column {self.name!r} has dates such as {self.example!r}, in which the day or the "
                f"month may come first. Pass --date-format %d{mark}%m{mark}%Y "
                f"or --date-format %m{mark}%d{mark}%Y."
            )
        if self.may_group_by_points and reading.type == pa.float64():
            raise ValueError(
                f"Column {self.name!r} has numbers such as {self.example!r}, in which the point "
                "may mark decimals or thousands. Pass --decimal . or --thousands . to say which."
            )
        return reading

    def _possible_readings(self) -> list[Reading]:
        plain = [readings.numbers(self.said), readings.truths(), *readings.iso_times()]
        if self.said.date_format and re.search(r"\d", str(self.example)):
            chosen, *others = readings.other_times(self.said)
            return [chosen, *plain, *others]
        if _matching(pa.array([self.example]), LIKE_A_DATE):
            return [*plain, *readings.other_times(self.said)]
        return plain

    def _check_numbers(self, cells: pa.Array, values: pa.Array, reading: Reading) -> None:
        text = pc.utf8_trim_whitespace(cells) if reading.needs_tidying else cells
        # Comparisons pick out the few cells that could be codes, far faster than a pattern.
        suspect = pc.and_(pc.greater_equal(text, "00"), pc.less(text, "1"))
        if reading.type == pa.float64():
            is_rounded = pc.greater_equal(pc.abs(values), EXACT_FLOATS)
            suspect = pc.or_(suspect, pc.or_(is_rounded, pc.starts_with(text, "+")))
        if codes := _matching(text.filter(suspect), CODE):
            self.code = codes[0].as_py()
        if self.may_group_by_points:
            filled = text.filter(values.is_valid())
            self.may_group_by_points = len(_matching(filled, POINT_AS_THOUSANDS)) == len(filled)
            pointed = _matching(filled, r"\.")
            self.example = pointed[0].as_py() if pointed else self.example

    def _check_text(self, cells: pa.Array, fitted: list[Reading] | None = None) -> None:
        """Refuse text that is mostly numbers or dates. ``fitted`` read all the earlier rows."""
        latest = trimmed(_thinned(cells.drop_null())).drop_null()
        self._sample = sample = pa.concat_arrays([_thinned(self._sample), latest])
        if codes := _matching(latest, r"^0\d+$"):
            self.code = codes[0].as_py()
            return
        if fitted is None and _is_mostly(sample, LIKE_A_NUMBER):
            fitted = [readings.numbers(self.said)]
        if fitted is None and _is_mostly(sample, LIKE_A_DATE):
            fitted = [*readings.iso_times(), *readings.other_times(self.said)]
        if fitted and fitted[0].type != pa.bool_():
            cells, first_row = self._first_text
            row = max(reading.first_misfit(cells) for reading in fitted)
            raise self._misfit(fitted[0], cells[row].as_py().strip(), first_row + row)

    def _misfit(self, reading: Reading, cell: str, row: int) -> ValueError:
        holds = "numbers" if reading.type in readings.NUMBERS else "dates"
        cure = f"--missing {cell!r} if that means no value"
        if holds == "dates" and re.search(r"\d", cell):
            cure = "its format, as in --date-format %d/%m/%y"
        elif _matching(pa.array([cell]), LIKE_A_NUMBER):
            cure = _number_options(cell) or cure
        return ValueError(
            f"Column {self.name!r} holds {holds}, but row {row + 1:,} has {cell!r}. "
            f"Pass {cure}, or --categorical {self.name!r} to keep the column as text."
        )


class CategorySurvey(ColumnSurvey):
    """The target, or a column that the user calls a category. Whatever it holds may be text."""

    def _possible_readings(self) -> list[Reading]:
        return [readings.numbers(self.said), readings.truths()]

    def _check_numbers(self, cells: pa.Array, values: pa.Array, reading: Reading) -> None:
        super()._check_numbers(cells, values, reading)
        if reading.type == pa.float64():  # as categories, 1.1 and 1.10 may differ
            fractions = cells.filter(pc.not_equal(values, pc.floor(values)))
            self.code = fractions[0].as_py() if len(fractions) else self.code

    def _check_text(self, cells: pa.Array, fitted: list[Reading] | None = None) -> None:
        pass


def _thinned(cells: pa.Array) -> pa.Array:
    return cells[:: max(1, len(cells) // SAMPLE_CELLS)]


def _matching(cells: pa.Array, pattern: str) -> pa.Array:
    return cells.filter(pc.match_substring_regex(cells, pattern)) if len(cells) else cells


def _is_mostly(cells: pa.Array, pattern: str) -> bool:
    """By cells, or by distinct values: one placeholder may fill most of a numeric column."""
    parts = cells, pc.unique(cells)
    return any(2 * len(_matching(part, pattern)) > len(part) for part in parts)


def _number_options(cell: str) -> str | None:
    """The options with which a cell that looks like a number would be one."""
    parts = re.fullmatch(r"[-+]?(\D*?)[-+]?([.,]?\d(?:.*\d)?)(\D*)", cell)
    assert parts
    options = [f"--unit {unit.strip()!r}" for unit in (parts[1], parts[3]) if unit.strip()]
    if "(" in cell or cell.endswith("-"):  # removing these would lose a minus sign
        return "a file that writes negative numbers as -1"
    marks = [" " if mark.isspace() else mark for mark in re.findall(r"[^\deE+-]", parts[2])]
    if len(marks) == 1 and re.fullmatch(r"[1-9]\d{0,2},\d{3}", parts[2]):
        options.append("--thousands ',' or --decimal ','")
    elif marks:
        has_decimals = marks[-1] in ".," and marks.count(marks[-1]) == 1
        if len(marks) > has_decimals:
            options.append(f"--thousands {marks[0]!r}")
        if has_decimals and (marks[-1] == "," or not options):
            options.append(f"--decimal {marks[-1]!r}")
    return " ".join(options)
