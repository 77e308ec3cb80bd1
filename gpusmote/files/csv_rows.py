"""The rows of a CSV file as text. DuckDB finds the separator and splits the cells."""

import glob
import io
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import reduce
from pathlib import Path
from typing import Any, NamedTuple

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from gpusmote.files.overlap import worker_count

Row = Sequence[str | None]

HEAD_ROWS = 200
ENCODING_HINT = "Name its encoding, such as --encoding cp1252 or --encoding utf-16."
_SNIFF = """
    SELECT Delimiter, len(Columns) FROM sniff_csv(
        $path, header = false, all_varchar = true, null_padding = true, strict_mode = false,
        quote = '"', escape = '"', comment = '' {options}
    )"""
_REJECTS = "SELECT line, min(csv_line), min(error_type) FROM reject_errors GROUP BY 1 ORDER BY 1"


class Layout(NamedTuple):
    """What the user said of the file. None is left to the reader."""

    separator: str | None = None
    skip_rows: int | None = None
    encoding: str | None = None


def connect() -> duckdb.DuckDBPyConnection:
    """A database that neither downloads extensions nor spills files into the working folder."""
    settings: dict[str, Any] = {"autoinstall_known_extensions": False, "temp_directory": ""}
    database = duckdb.connect(config=settings | {"threads": worker_count()})
    database.execute("SET enable_progress_bar = false")
    return database


class CsvRows:
    def __init__(self, path: Path, layout: Layout) -> None:
        self.path, self.skip = path, layout.skip_rows or 0
        self._copy = _as_utf8(path, layout.encoding) if layout.encoding else None
        self._pattern = glob.escape(self._copy.name if self._copy else str(path.absolute()))

        with self._database() as database:
            known = {"delim": layout.separator, "skip": layout.skip_rows}
            given = {option: value for option, value in known.items() if value}
            query = _SNIFF.format(options="".join(f", {option} = ${option}" for option in given))
            found = database.execute(query, {"path": self._pattern, **given})
            self.separator, widest = found.fetchall()[0]
            rows = self._read(
                database, widest, null_padding=True, parallel=False, strict_mode=False
            )
            head = [row for row in rows.limit(HEAD_ROWS).fetchall() if _count_filled(row)]
        if not head:
            raise ValueError(f"{path} is empty.")

        # A title fills a cell or two. The header is the first row that is more than half full.
        usual = sorted(map(_count_filled, head))[len(head) // 2] if layout.skip_rows is None else 0
        self.n_titles = next(at for at, row in enumerate(head) if 2 * _count_filled(row) > usual)
        header, *below = head[self.n_titles :]
        width = max(at for at, cell in enumerate(header) if _count_filled([cell])) + 1
        self.names = [(cell or "").strip() for cell in header[:width]]
        self.first_cells = {cell.strip() for row in below for cell in row if cell}
        self.is_padded = _is_padded([header]) or _is_padded(below)
        self.bytes_per_row = sum(len(cell or "") + 4 for row in head for cell in row) // len(head)

    def batches(self, n_rows: int) -> Iterator[pa.Table]:
        """The rows below the header, less the blank ones. An empty cell is null."""
        titles_left, is_below_header = self.n_titles, False
        with self._database() as database:
            rows = self._read(database, len(self.names), store_rejects=True)
            for batch in rows.to_arrow_reader(n_rows):
                table = _without_blank_rows(pa.table(batch.columns, self.names))
                while len(table) and not is_below_header:
                    is_below_header = self._is_header(table)
                    titles_left -= not is_below_header
                    table = table[1:]
                if len(table):
                    yield table
            # Titles with too few cells are among the rejects, and come first.
            rejects = database.execute(_REJECTS)
            while reject := rejects.fetchone():
                line, text, fault = reject
                if text.replace(self.separator, "").replace('""', "").strip():
                    titles_left -= 1
                    if titles_left < 0:
                        raise self._bad_line(line, text.strip(), fault)

    def _is_header(self, table: pa.Table) -> bool:
        return [(column[0].as_py() or "").strip() for column in table.columns] == self.names

    def _read(self, database: duckdb.DuckDBPyConnection, width: int, **options: Any) -> Any:
        return database.read_csv(
            self._pattern,
            columns={f"column{position}": "VARCHAR" for position in range(width)},
            sep=self.separator,
            skiprows=self.skip,
            header=False,
            auto_detect=False,
            hive_partitioning=False,
            quotechar='"',
            escapechar='"',
            **options,
        )

    @contextmanager
    def _database(self) -> Iterator[duckdb.DuckDBPyConnection]:
        try:
            with connect() as database:
                yield database
        except (duckdb.Error, OSError) as error:  # Arrow passes DuckDB's errors on as OSError
            reason = str(error)
            if "unicode" in reason.lower():
                raise ValueError(f"{self.path} is not UTF-8 text. {ENCODING_HINT}") from error
            if "invalid state" in reason or "when sniffing" in reason:
                reason = "it has a stray quote, or mixes line endings (which dos2unix mends)."
            raise ValueError(f"Cannot read {self.path}: {reason.splitlines()[0]}") from error

    def _bad_line(self, line: int, text: str, fault: str) -> ValueError:
        cells = f"the header's {len(self.names)} cells"
        cure = "Mend it, or pass --separator or --skip-rows if the header is misread."
        what = {
            "MISSING COLUMNS": f"has fewer than {cells}. {cure}",
            "TOO MANY COLUMNS": f"has more than {cells}. {cure}",
            "UNQUOTED VALUE": "has a stray quote. Mend it: a quote within quotes is doubled.",
            "INVALID ENCODING": f"is not UTF-8 text. {ENCODING_HINT}",
        }.get(fault, f"cannot be read: {fault.lower()}.")
        return ValueError(f"Line {line:,} of {self.path} ({text[:60]!r}) {what}")


def _is_padded(rows: Sequence[Row]) -> bool:
    """Whether spaces belong to the separator, and not to the values."""
    cells = [cell for row in rows for cell in row[1:] if cell]
    return bool(cells) and all(cell != cell.strip() for cell in cells)


def _count_filled(row: Row) -> int:
    return sum(bool(cell and cell.strip()) for cell in row)


def _without_blank_rows(table: pa.Table) -> pa.Table:
    blanks = []
    for column in table.columns:
        blanks.append(pc.utf8_is_space(column).fill_null(True))
        if not pc.any(blanks[-1]).as_py():
            return table
    return table.filter(pc.invert(reduce(pc.and_, blanks)))


def _as_utf8(path: Path, encoding: str) -> Any:
    """A temporary copy, since DuckDB would have to download an extension for most encodings."""
    copy = tempfile.NamedTemporaryFile("w", encoding="utf-8", newline="", prefix="gpusmote-")  # noqa: SIM115
    try:
        with io.TextIOWrapper(pa.input_stream(path), encoding, newline="") as text:
            shutil.copyfileobj(text, copy)
    except (UnicodeError, LookupError) as error:
        raise ValueError(f"Cannot read {path} with --encoding {encoding}: {error}") from error
    copy.flush()
    return copy
