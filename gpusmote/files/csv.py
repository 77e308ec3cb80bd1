"""A CSV file as a source. Cells stay text for as long as they can, so that none is changed."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from gpusmote.files import source
from gpusmote.files.csv_rows import CsvRows, Dialect
from gpusmote.files.csv_writer import as_text
from gpusmote.files.overlap import read_ahead
from gpusmote.files.parsers import Parser
from gpusmote.files.source import Source, with_column
from gpusmote.files.spelling import NO_LABEL, PLACEHOLDERS, Spelling, without
from gpusmote.files.type_inference import LIKE_A_NUMBER, CategoryInference, TypeInference


class CsvSource(Source):
    def __init__(
        self,
        path: Path,
        target: str,
        categorical: Sequence[str],
        dialect: Dialect,
        said: Spelling,
        has_classes: bool = True,
    ) -> None:
        self.files, self.target = [path], target
        self.rows = CsvRows(path, dialect, target)
        self.bytes_per_row = self.rows.bytes_per_row
        try:
            self._choose_columns(self.rows.names, target, categorical)
        except ValueError as error:
            raise ValueError(f"{error} {self._header_hint(target)}".strip()) from error
        if dialect.has_header and dialect.skip_rows is None and self._header_is_like_a_row():
            raise ValueError(
                f"{path} seems to have no header: it starts with {self.rows.names[:4]}. Pass "
                f"--no-header if that is data, or --skip-rows {self.rows.n_titles} if it is not."
            )
        self.inferences = {
            name: TypeInference(name, said, may_group_by_points=self.rows.separator == ";")
            for name in self.rows.names
        }
        self._classes = [target] if has_classes else []
        if has_classes:
            self.inferences[target] = CategoryInference(
                target, said._replace(placeholders=NO_LABEL)
            )
        for name in self.categorical:
            self.inferences[name] = CategoryInference(
                name, said._replace(missing=(), placeholders=())
            )
        self.parsers: dict[str, Parser] = {}

    def labels(self) -> Iterator[pa.ChunkedArray]:
        """A column's type can change in its last row, so this pass looks at them all."""
        n_rows = n_bytes = 0
        for table in read_ahead(self._cells()):
            for inference, column in zip(self.inferences.values(), table.columns, strict=True):
                inference.see(column.chunk(0), n_rows)
            n_rows += len(table)
            n_bytes += table.nbytes
            yield table[self.target]
        self.bytes_per_row = max(1, n_bytes // max(1, n_rows))
        concluded = {name: inference.conclude() for name, inference in self.inferences.items()}
        self.parsers = {name: parser for name, parser in concluded.items() if parser}
        self.schema = pa.schema(
            (name, parser.type if parser else pa.string()) for name, parser in concluded.items()
        )
        truths = [field.name for field in self.schema if field.type == pa.bool_()]
        self.spelled_columns = [*self._classes, *truths]

    def label_values(self, labels: pa.Array) -> pa.Array:
        values = self.typed(self._plain(pa.table({self.target: labels})))[0].combine_chunks()
        for label in labels.filter(values.is_null()).to_pylist():
            if self._classes and label and label.strip():
                raise ValueError(
                    f"Column {self.target!r} has {label!r}, which means no label. Remove those "
                    f"rows, or pass --categorical {self.target!r} if it is a class."
                )
        return values

    def batches(self) -> Iterator[pa.Table]:
        return map(self._plain, self._cells())

    def typed(self, stored: pa.Table) -> pa.Table:
        return stored.cast(pa.schema(map(self.schema.field, stored.column_names)))

    def spelled(self, new: pa.Table) -> pa.Table:
        for field in new.schema:
            if (
                pa.types.is_timestamp(field.type)
                and str(self.inferences[field.name].example)[10:11] == "T"
            ):
                text = pc.replace_substring(as_text(new[field.name]), " ", "T")
                new = with_column(new, field.name, text)
        return new

    def notes(self) -> list[str]:
        titles = f"Skipped {self.rows.n_titles} title row(s) above the header."
        return [titles] * bool(self.rows.n_titles) + [
            f"Column {name!r} is kept as text, since a number would not keep {inference.code!r}."
            for name, inference in self.inferences.items()
            if inference.code is not None and not isinstance(inference, CategoryInference)
        ]

    def _header_hint(self, target: str) -> str:
        if not self.rows.dialect.has_header:
            return ""
        if self._header_is_like_a_row() or (target.isdecimal() and target not in self.rows.names):
            return "If the file has no header, pass --no-header: columns are then named 0, 1, ..."
        if any(target in map(str.strip, row) for row in self.rows.first_rows):
            return (
                f"A lower row has {target!r}: if that is the header, "
                "pass --skip-rows with the number of lines above it."
            )
        return "If the names are misread, pass --separator." * (len(self.rows.names) == 1)

    def _header_is_like_a_row(self) -> bool:
        """Names such as 2023 and 2024 are common, so one word above numbers makes a header."""
        names = self.rows.names
        if names == [str(position) for position in range(len(names))]:  # as pandas writes them
            return False
        numbers = recurring = 0
        for name, cells in zip(names, zip(*self.rows.first_rows, strict=False), strict=False):
            below = [cell.strip() for cell in cells]
            if LIKE_A_NUMBER.match(name):
                numbers += 1
            elif name.lower() in ("", *PLACEHOLDERS):
                recurring += 1
            elif 2 * sum(bool(LIKE_A_NUMBER.match(cell)) for cell in below) > len(below):
                return False
            elif name in below:
                recurring += 1
            elif name == self.target:
                return False
        return numbers > 0 or recurring == len(names)

    def _cells(self) -> Iterator[pa.Table]:
        for table in self.rows.batches(source.MOST_BATCH_ROWS):
            if self.rows.is_padded:
                trimmed = (pc.utf8_trim_whitespace(column.chunk(0)) for column in table.columns)
                columns = [without(cells, pc.equal(cells, "")) for cells in trimmed]
                table = pa.table(columns, table.column_names)
            yield table

    def _plain(self, table: pa.Table) -> pa.Table:
        columns = [
            self.parsers[name].plain(cells.chunk(0)) if name in self.parsers else cells
            for name, cells in zip(table.column_names, table.columns, strict=True)
        ]
        return pa.table(columns, table.column_names)
