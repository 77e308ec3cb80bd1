"""A CSV file as a source. Cells stay text for as long as they can, so that none is changed."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from gpusmote.files.csv_rows import CsvRows, Layout
from gpusmote.files.csv_writer import as_text
from gpusmote.files.overlap import read_ahead
from gpusmote.files.readings import Reading
from gpusmote.files.source import Source, with_column
from gpusmote.files.spelling import Spelling, without
from gpusmote.files.survey import CategorySurvey, ColumnSurvey


class CsvSource(Source):
    def __init__(
        self, path: Path, target: str, categorical: Sequence[str], layout: Layout, said: Spelling
    ) -> None:
        self.files, self.said = [path], said
        self.rows = CsvRows(path, layout)
        self.bytes_per_row = self.rows.bytes_per_row
        try:
            self._choose_columns(self.rows.names, target, categorical)
        except ValueError as error:
            raise ValueError(f"{error} {self._header_hint(target)}".strip()) from error
        self.surveys = {
            name: CategorySurvey(name, said)
            if name in (target, *self.categorical)
            else ColumnSurvey(name, said, may_group_by_points=self.rows.separator == ";")
            for name in self.rows.names
        }
        self.readings: dict[str, Reading] = {}

    def labels(self) -> Iterator[pa.ChunkedArray]:
        """A column's type can change in its last row, so this pass looks at them all."""
        n_rows = 0
        for table in read_ahead(self._cells()):
            for survey, column in zip(self.surveys.values(), table.columns, strict=True):
                survey.see(column.chunk(0), n_rows)
            n_rows += len(table)
            yield table[self.target]
        concluded = {name: survey.conclude() for name, survey in self.surveys.items()}
        self.readings = {name: reading for name, reading in concluded.items() if reading}
        self.schema = pa.schema(
            (name, reading.type if reading else pa.string()) for name, reading in concluded.items()
        )
        truths = [field.name for field in self.schema if field.type == pa.bool_()]
        self.spelled_columns = [self.target, *truths]

    def label_values(self, labels: pa.Array) -> pa.Array:
        return self.typed(self._plain(pa.table({self.target: labels})))[0]

    def batches(self) -> Iterator[pa.Table]:
        return map(self._plain, self._cells())

    def typed(self, stored: pa.Table) -> pa.Table:
        return stored.cast(pa.schema(map(self.schema.field, stored.column_names)))

    def spelled(self, new: pa.Table) -> pa.Table:
        for field in new.schema:
            if (
                pa.types.is_timestamp(field.type)
                and str(self.surveys[field.name].example)[10:11] == "T"
            ):
                text = pc.replace_substring(as_text(new[field.name]), " ", "T")
                new = with_column(new, field.name, text)
        return new

    def notes(self) -> list[str]:
        titles = f"Skipped {self.rows.n_titles} title row(s) above the header."
        return [titles] * bool(self.rows.n_titles) + [
            f"Column {name!r} is kept as text, since a number would not keep {survey.code!r}."
            for name, survey in self.surveys.items()
            if survey.code is not None and not isinstance(survey, CategorySurvey)
        ]

    def _header_hint(self, target: str) -> str:
        """For a target that is in the file, though not among the names that were found."""
        if target in self.rows.names:
            return ""
        if target in self.rows.first_cells:
            return (
                f"A lower row has {target!r}: if that is the header, "
                "pass --skip-rows with the number of lines above it."
            )
        for mark in ";,\t|":
            if any(target in map(str.strip, name.split(mark)) for name in self.rows.names):
                return f"Look for a stray quote that is never closed, or pass --separator {mark!r}."
        return ""

    def _cells(self) -> Iterator[pa.Table]:
        for table in self.rows.batches(self.batch_rows):
            columns = [self._cleared(column.chunk(0)) for column in table.columns]
            yield pa.table(columns, table.column_names)

    def _cleared(self, cells: pa.Array) -> pa.Array:
        if self.rows.is_padded:
            cells = pc.utf8_trim_whitespace(cells)
            cells = without(cells, pc.equal(cells, ""))
        if self.said.missing:
            is_missing = pc.is_in(pc.utf8_trim_whitespace(cells), pa.array(self.said.missing))
            cells = without(cells, is_missing)
        return cells

    def _plain(self, table: pa.Table) -> pa.Table:
        columns = [
            self.readings[name].plain(cells.chunk(0)) if name in self.readings else cells
            for name, cells in zip(table.column_names, table.columns, strict=True)
        ]
        return pa.table(columns, table.column_names)
