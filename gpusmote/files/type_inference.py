"""Deciding what a CSV column holds, from every cell of it, and refusing to guess."""

import re
from collections import Counter

import pyarrow as pa
import pyarrow.compute as pc

from gpusmote.files import parsers
from gpusmote.files.parsers import Parser
from gpusmote.files.spelling import SPACES, Spelling

SAMPLE_CELLS = 1000
SAMPLE_CHARACTERS = 100  # of a cell: no number or date is longer
EXACT_FLOATS = 2.0**53

_GROUP = f"[.,'\N{RIGHT SINGLE QUOTATION MARK}_{SPACES}]"
_DIGITS = rf"((\d*[.,])?\d+|\d{{1,3}}({_GROUP}\d{{2,3}})*{_GROUP}\d{{3}}([.,]\d+)?)([eE][-+]?\d+)?"
_CURRENCIES = "$¢£¤¥֏؋৳฿៛﷼\u20a0-\u20cf"
_SIGNS = f"[-+\N{MINUS SIGN}()<>%{_CURRENCIES}{SPACES}]*"
_LETTER = r"[^\W\d_]"
# These two are for Python: Arrow would compile them again for each column of a wide file.
LIKE_A_NUMBER = re.compile(rf"'?{_SIGNS}{_DIGITS}{_SIGNS}( {_LETTER}{{1,3}})?$")
LIKE_A_DATE = re.compile(
    r"(\d{1,4}[/-]\d\d?[/-]\d{1,4}|\d\d?\.\d\d?\.\d{4}|\d{4}\.\d\d?\.\d\d?|\d\d\.\d\d\.\d\d"
    rf"|\d\d?[ -]{_LETTER}{{3,9}}[ -]\d{{2,4}}|{_LETTER}{{3,9}} \d\d?,? \d{{4}})($|[ T]\d)"
)
CODE = r"^(0\d+|0[xX][[:xdigit:]]+|\+\d{8,}|-?\d{17,})$"
POINT_AS_THOUSANDS = r"^\s*-?(0|[1-9]\d{0,2}(\.\d{3})?)\s*$"


class TypeInference:
    """A column of features. It is shown each batch of cells, and then concludes."""

    def __init__(self, name: str, said: Spelling, *, may_group_by_points: bool = False) -> None:
        self.name, self.said = name, said
        self.candidates: list[Parser] | None = None  # until a cell holds a value
        self.example: str | None = None
        self.code: str | None = None  # a cell that a number would not keep
        self.may_group_by_points = may_group_by_points and not (said.decimal or said.thousands)
        self._sample: list[str] = []  # of a column that is text so far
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
            filled = self.said.trimmed(cells).drop_null()
            if not len(filled):
                self._has_placeholders = True
                return
            self.example = filled[0].as_py()
        tried = self._possible_parsers() if self.candidates is None else self.candidates

        self.candidates = []
        for parser in tried:
            if (values := parser.read(cells)) is not None:
                self.candidates.append(parser)
                parser.needs_tidying |= self._has_placeholders
                if parser.type in parsers.NUMBERS:
                    self._check_numbers(cells, values, parser)
                if not parser.is_a_guess:
                    break
        if not self.candidates:
            self._first_text = cells, first_row
            self._check_text(cells, None if is_first else tried)

    def conclude(self) -> Parser | None:
        """How to read the column, or None if it is text."""
        if self._is_empty:
            return Parser(self.said.trimmed, (pa.float64(),))
        if self.code is not None or not self.candidates:
            return None
        parser, *rivals = self.candidates
        if rivals:
            mark = "/" if "/" in str(self.example) else "-"
            raise ValueError(
                f"Column {self.name!r} has dates such as {self.example!r}, in which the day or the "
                f"month may come first. Pass --date-format %d{mark}%m{mark}%Y "
                f"or --date-format %m{mark}%d{mark}%Y."
            )
        if self.may_group_by_points and parser.type == pa.float64():
            raise ValueError(
                f"Column {self.name!r} has numbers such as {self.example!r}, in which the point "
                "may mark decimals or thousands. Pass --decimal . or --thousands . to say which."
            )
        return parser

    def _possible_parsers(self) -> list[Parser]:
        plain = [
            parsers.numbers(self.said),
            parsers.truths(self.said),
            *parsers.iso_times(self.said),
        ]
        if self.said.date_format and re.search(r"\d", str(self.example)):
            chosen, *others = parsers.other_times(self.said)
            return [chosen, *plain, *others]
        if LIKE_A_DATE.match(str(self.example)):
            return [*plain, *parsers.other_times(self.said)]
        return plain

    def _check_numbers(self, cells: pa.Array, values: pa.Array, parser: Parser) -> None:
        text = pc.utf8_trim_whitespace(cells) if parser.needs_tidying else cells
        # Comparisons pick out the few cells that could be codes, far faster than a pattern.
        suspect = pc.and_(pc.greater_equal(text, "00"), pc.less(text, "1"))
        if parser.type == pa.float64():
            is_rounded = pc.greater_equal(pc.abs(values), EXACT_FLOATS)
            suspect = pc.or_(suspect, pc.or_(is_rounded, pc.starts_with(text, "+")))
        if codes := _matching(text.filter(suspect), CODE):
            self.code = codes[0].as_py()
        if self.may_group_by_points:
            filled = text.filter(values.is_valid())
            self.may_group_by_points = len(_matching(filled, POINT_AS_THOUSANDS)) == len(filled)
            pointed = _matching(filled, r"\.")
            self.example = pointed[0].as_py() if pointed else self.example

    def _check_text(self, cells: pa.Array, fitted: list[Parser] | None = None) -> None:
        """Refuse text that is mostly numbers or dates. ``fitted`` read all the earlier rows."""
        latest = self.said.trimmed(_thinned(cells.drop_null())).drop_null()
        latest = pc.utf8_slice_codeunits(latest, 0, SAMPLE_CHARACTERS).to_pylist()
        self._sample = _thinned(self._sample) + latest
        sample = Counter(self._sample)
        self.code = next((cell for cell in sample if re.fullmatch(r"0\d+", cell)), None)
        if self.code is not None:
            return
        if fitted is None and _is_mostly(sample, LIKE_A_NUMBER):
            fitted = [parsers.numbers(self.said)]
        if fitted is None and _is_mostly(sample, LIKE_A_DATE):
            fitted = [*parsers.iso_times(self.said), *parsers.other_times(self.said)]
        if fitted and fitted[0].type != pa.bool_():
            cells, first_row = self._first_text
            row = max(parser.first_misfit(cells) for parser in fitted)
            raise self._misfit(fitted[0], cells[row].as_py().strip(), first_row + row)

    def _misfit(self, parser: Parser, cell: str, row: int) -> ValueError:
        holds = "numbers" if parser.type in parsers.NUMBERS else "dates"
        cure = f"--missing {cell!r} if that means no value"
        if holds == "dates" and re.search(r"\d", cell):
            cure = "its format, as in --date-format %d/%m/%y"
        elif LIKE_A_NUMBER.match(cell):
            cure = _number_options(cell) or cure
        return ValueError(
            f"Column {self.name!r} holds {holds}, but row {row + 1:,} has {cell!r}. "
            f"Pass {cure}, or --categorical {self.name!r} to keep the column as text."
        )


class CategoryInference(TypeInference):
    """The target, or a column that the user calls a category. Whatever it holds may be text."""

    def _possible_parsers(self) -> list[Parser]:
        return [parsers.numbers(self.said), parsers.truths(self.said)]

    def _check_numbers(self, cells: pa.Array, values: pa.Array, parser: Parser) -> None:
        super()._check_numbers(cells, values, parser)
        if parser.type == pa.float64():  # as categories, 1.1 and 1.10 may differ
            fractions = cells.filter(pc.not_equal(values, pc.floor(values)))
            self.code = fractions[0].as_py() if len(fractions) else self.code

    def _check_text(self, cells: pa.Array, fitted: list[Parser] | None = None) -> None:
        pass


def _thinned(cells: pa.Array) -> pa.Array:
    return cells[:: max(1, len(cells) // SAMPLE_CELLS)]


def _matching(cells: pa.Array, pattern: str) -> pa.Array:
    return cells.filter(pc.match_substring_regex(cells, pattern)) if len(cells) else cells


def _is_mostly(counts: Counter[str], pattern: re.Pattern[str]) -> bool:
    """By cells, or by distinct values: one placeholder may fill most of a numeric column."""
    matching = [count for cell, count in counts.items() if pattern.match(cell)]
    return 2 * len(matching) > len(counts) or 2 * sum(matching) > counts.total()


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
