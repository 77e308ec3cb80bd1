"""The rows of a CSV file as text.

Python's strict reader defines what a file holds. Arrow's is many times as fast, but drops stray
quotes without a word, so it gets only the blocks of which there is no doubt.
"""

import csv
import gzip
import io
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import reduce
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple, TextIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from gpusmote.files.source import BATCH_BYTES

Row = Sequence[str]

SEPARATORS = "\t;|,"
HEAD_ROWS = 200
BLOCK_CHARACTERS = BATCH_BYTES // 2  # the cells' offsets take about as much again
MOST_CHARACTERS = 2**26  # in a line, and in a cell


class Dialect(NamedTuple):
    """What the user said of the file. None is left to the reader."""

    separator: str | None = None
    skip_rows: int | None = None
    encoding: str | None = None
    quote: str | None = None  # "" if no cell is quoted
    has_header: bool = True


class CsvRows:
    def __init__(self, path: Path, dialect: Dialect, target: str) -> None:
        self.path, self.dialect = path, dialect
        self.quote = '"' if dialect.quote is None else dialect.quote
        self.is_padded = False
        csv.field_size_limit(MOST_CHARACTERS)
        with self._opened(dialect.skip_rows or 0) as text:
            start = text.read(BLOCK_CHARACTERS)
        heads = {mark: self._head(start, mark) for mark in dialect.separator or SEPARATORS}
        if not all(heads.values()):
            raise ValueError(f"{path} is empty.")

        def fit(separator: str) -> tuple[bool, bool, int, int]:
            rows = list(heads[separator].values())
            header = rows[self._count_titles(rows)]
            has_target = dialect.has_header and target in map(str.strip, header)
            agreeing = sum(len(row) == len(header) for row in rows)
            return len(header) > 1, has_target, agreeing, len(header)

        self.separator = max(heads, key=fit)
        rows = list(heads[self.separator].values())
        self.n_titles = self._count_titles(rows)
        header, *below = rows[self.n_titles :]
        self.is_padded = _is_padded([header]) or _is_padded(below)
        self._lines_above = dialect.skip_rows or 0
        if dialect.has_header:
            first, last = [0, *heads[self.separator]][self.n_titles : self.n_titles + 2]
            lines = list(islice(io.StringIO(start, newline=""), first, last))
            strict = filter(_filled, self._reader(lines, self.separator, strict=True))
            header = self._next_row(strict, self._lines_above + first + 1, lines[0])
            width = max(at for at, cell in enumerate(header) if cell.strip()) + 1
            self.names = [cell.strip() for cell in header[:width]]
            self._lines_above += last
        else:
            self.names = [str(position) for position in range(len(header))]
        self.first_rows = below
        self.bytes_per_row = sum(len(cell) + 4 for row in rows for cell in row) // len(rows)

    def batches(self, n_rows: int) -> Iterator[pa.Table]:
        """The rows below the header, less the blank ones. An empty cell is null."""
        with self._opened(self._lines_above) as text:
            n_lines, lines = self._lines_above, self._lines(text)
            while block := text.read(BLOCK_CHARACTERS):
                block += next(lines, "")
                n_read = block.count("\n") or block.count("\r")
                table = self._read_quickly(block)
                if table is None:
                    table, n_read = self._read_strictly(block, lines, n_lines)
                if len(table) < n_read and self.dialect.quote is None:
                    self._refuse_swallowed_rows(block, table, n_lines)
                n_lines += n_read
                table = _without_blank_rows(table)
                yield from (table[first : first + n_rows] for first in range(0, len(table), n_rows))

    def _head(self, start: str, separator: str) -> dict[int, Row]:
        """The first rows that are not blank, by the number of their last line."""
        reader = self._reader(io.StringIO(start, newline=""), separator, strict=False)
        return dict(islice(((reader.line_num, row) for row in reader if _filled(row)), HEAD_ROWS))

    def _count_titles(self, rows: Sequence[Row]) -> int:
        """A title fills a cell or two. The header is the first row that is more than half full."""
        if self.dialect.skip_rows is not None or not self.dialect.has_header:
            return 0
        counts = list(map(_filled, rows))
        usual = sorted(counts)[len(rows) // 2]
        return next(at for at, count in enumerate(counts) if 2 * count > usual)

    def _read_quickly(self, block: str) -> pa.Table | None:
        """None unless the block ends with a row, and all its rows and quotes are in order."""
        data = ("\n" + block).encode()  # at the very start, Arrow would drop a byte-order mark
        if self.quote and self.quote in block:
            quote, mark = (rf"\x{ord(character):02x}" for character in (self.quote, self.separator))
            ends = rf"{mark}\r\n"
            cell = f"({quote}([^{quote}]|{quote}{quote})*{quote}|[^{quote}{ends}]*)"
            if not pc.match_substring_regex(data, f"^({cell}[{ends}])*{cell}$").as_py():
                return None
        n_spare = max(0, len(self.first_rows[0]) - len(self.names)) if self.first_rows else 0
        names = [str(position) for position in range(len(self.names) + n_spare)]
        try:
            table = pyarrow.csv.read_csv(
                pa.py_buffer(data),
                read_options=pyarrow.csv.ReadOptions(column_names=names, block_size=len(data)),
                parse_options=pyarrow.csv.ParseOptions(
                    delimiter=self.separator,
                    quote_char=self.quote or False,
                    newlines_in_values=True,
                ),
                convert_options=pyarrow.csv.ConvertOptions(
                    column_types=dict.fromkeys(names, pa.string()),
                    null_values=[""],
                    strings_can_be_null=True,
                    check_utf8=False,
                ),
            )
        except ValueError:
            return None
        columns = table.combine_chunks().columns
        if any(spare.null_count < len(table) for spare in columns[len(self.names) :]):
            return None
        return pa.table(columns[: len(self.names)], self.names)

    def _read_strictly(self, block: str, more: Iterable[str], n_above: int) -> tuple[pa.Table, int]:
        """The block's rows, with as many more lines as the last one needs; and the lines read."""
        lines, width = io.StringIO(block, newline="").readlines(), len(self.names)
        reader = self._reader(chain(lines, more), self.separator, strict=True)
        cells: list[str | None] = []
        while (at := reader.line_num) < len(lines):
            row = self._next_row(reader, n_above + at + 1, lines[at])
            if len(row) >= width and not _filled(row[width:]):
                cells += (cell or None for cell in row[:width])
            elif _filled(row):
                fault = f"has {len(row)} cells, not {width}"
                raise self._bad_line(n_above + at + 1, lines[at], fault)
        columns = [pa.array(cells[at::width], pa.string()) for at in range(width)]
        return pa.table(columns, self.names), reader.line_num

    def _next_row(self, reader: Iterator[Row], number: int, line: str) -> Row:
        try:
            return next(reader)
        except csv.Error as error:
            raise self._bad_line(number, line, f"has a stray quote ({error})") from error

    def _bad_line(self, number: int, line: str, fault: str) -> ValueError:
        return ValueError(
            f"Line {number:,} of {self.path} ({line[:60].strip()!r}) {fault}. Mend it, or pass "
            "--quote none, --separator or --skip-rows if the file is misread."
        )

    def _refuse_swallowed_rows(self, block: str, table: pa.Table, n_above: int) -> None:
        """Two stray quotes make one valid cell of the rows between them."""
        n_marks, lines = len(self.names) - 1, io.StringIO(block, newline="")
        if any(line.count(self.separator) < n_marks for line in lines if line.strip()):
            return
        for column in table.columns:
            for cell in column.filter(pc.match_substring_regex(column, r"[\r\n]")).to_pylist():
                if self.separator in cell and cell.count(self.separator) % max(1, n_marks) == 0:
                    start = block.find(self.quote + cell.replace(self.quote, 2 * self.quote))
                    line = n_above + block.count("\n", 0, start) + 1
                    raise ValueError(
                        f"Line {line:,} of {self.path} opens a quote ({cell[:60]!r}) around lines "
                        "that look like rows. Pass --quote none if they are rows, "
                        "or --quote '\"' if they are one cell."
                    )

    def _reader(self, lines: Iterable[str], separator: str, strict: bool) -> Any:
        return csv.reader(
            lines,
            delimiter=separator,
            quotechar=self.quote or None,
            quoting=csv.QUOTE_MINIMAL if self.quote else csv.QUOTE_NONE,
            skipinitialspace=self.is_padded,
            strict=strict,
        )

    def _lines(self, text: TextIO) -> Iterator[str]:
        while line := text.readline(MOST_CHARACTERS):
            if len(line) == MOST_CHARACTERS:
                raise ValueError(f"{self.path} has a line of over {MOST_CHARACTERS:,} characters.")
            yield line

    @contextmanager
    def _opened(self, n_skipped: int) -> Iterator[TextIO]:
        opener: Any = gzip.open if self.path.suffix.lower() == ".gz" else open
        encoding = self.dialect.encoding or "utf-8"
        try:
            with opener(self.path, "rt", encoding=encoding, newline="") as text:
                if text.read(1) != "\N{BYTE ORDER MARK}":
                    text.seek(0)
                for _ in islice(self._lines(text), n_skipped):
                    pass
                yield text
        except UnicodeError as error:
            raise ValueError(
                f"{self.path} is not {encoding.upper()} text. If it is a CSV file, name its "
                "encoding, such as --encoding cp1252 or --encoding utf-16."
            ) from error
        except (OSError, EOFError, zlib.error, LookupError) as error:
            raise ValueError(f"Cannot read {self.path}: {error}") from error


def _is_padded(rows: Sequence[Row]) -> bool:
    """Whether spaces belong to the separator, and not to the values."""
    padded = (cell != cell.strip() for row in rows for cell in row[1:] if cell)
    return next(padded, False) and all(padded)


def _filled(row: Row) -> int:
    return sum(map(bool, map(str.strip, row)))


def _without_blank_rows(table: pa.Table) -> pa.Table:
    blanks = []
    for column in table.itercolumns():
        blanks.append(pc.utf8_is_space(column).fill_null(True))
        if not pc.any(blanks[-1]).as_py():
            return table
    return table.filter(pc.invert(reduce(pc.and_, blanks)))
