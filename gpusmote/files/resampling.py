"""The second pass: copy the original rows, hold the few that the sampler reads, add new ones."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from gpusmote._utils.blocks import spans
from gpusmote._utils.warnings import warn
from gpusmote.backends import HostArray
from gpusmote.backends.cpu import CpuBackend
from gpusmote.containers.summary import ColumnSummary
from gpusmote.core.capabilities import Reads
from gpusmote.core.composite import Sampler
from gpusmote.core.fit import fit
from gpusmote.core.job import Chunk, Job, open_features, reads_in_chunks, summarise
from gpusmote.core.result import Result
from gpusmote.core.sampler import BaseSampler
from gpusmote.files.kept_rows import Batch, KeptRows, take
from gpusmote.files.overlap import read_ahead
from gpusmote.files.source import BATCH_BYTES

COPIES_IN_A_FIT = 3  # the rows as read, as floats, and in the plan


def require_room(sampler: Sampler, n_bytes: int, *, holds_all: bool) -> None:
    """Refuse to hold rows of this size, if they cannot be fitted in the memory that is free."""
    n_bytes *= COPIES_IN_A_FIT
    if CpuBackend.has_room(n_bytes):
        return
    name, size = type(sampler).__name__, f"about {n_bytes / 1e9:,.1f} GB, more than is free"
    if holds_all:
        raise ValueError(
            f"{name} holds every row in memory, which takes {size}. "
            "--method fast, crossover, leaf or smote holds only the classes that grow, "
            "and --method random-under can cut the table first."
        )
    raise ValueError(f"The classes that grow take {size}. Choose fewer with --strategy.")


class Resampling:
    """The output's rows, in batches. By itself, it gives the kept rows and adds none."""

    def __init__(self, kept: KeptRows) -> None:
        self.kept, self.source, self.as_text = kept, kept.source, kept.as_text
        left_out = {self.source.target, *self.source.index_columns}
        self.features = [name for name in self.source.schema.names if name not in left_out]
        if not self.features:
            raise ValueError(f"The input has no column but {self.source.target!r} to resample.")
        self.counts, self.n_new = kept.counts, 0  # of the output
        self.fitted: tuple[BaseSampler, Result] | None = None  # the step that made the new rows

    @property
    def n_rows(self) -> int:
        return sum(self.counts.values())

    def original_rows(self) -> Iterator[Batch]:
        return read_ahead(batch[:2] for batch in self.kept.batches())

    def new_rows(self) -> Iterator[Batch]:
        return iter(())

    def _with_categories(self, sampler: BaseSampler) -> BaseSampler:
        named = [name for name in self.source.categorical if name in self.features]
        if "categorical_features" in sampler.get_params():
            sampler.set_params(categorical_features=named or "auto")
        return sampler

    def _features_and_labels(self, held: pa.Table) -> tuple[pa.Table, pa.ChunkedArray]:
        typed = self.source.typed(held) if self.as_text else held
        return typed.select(self.features), typed[self.source.target]

    def _carried(self, held: pa.Table) -> pa.Table:
        """The columns that new rows take from their donors, just as they are stored."""
        spelled = self.source.spelled_columns if self.as_text else ()
        return held.select(list({*self.source.index_columns, *spelled})).combine_chunks()

    def _joined(self, X: pa.Table, y: Any, carried: pa.Table, donors: HostArray) -> pa.Table:
        """New rows with all the input's columns, given their donors among the carried rows."""
        columns = dict(zip(self.features, X.columns, strict=True)) | {self.source.target: y}
        if carried.num_columns:
            columns.update(zip(carried.column_names, take(carried, donors).columns, strict=True))
        table = pa.table(
            [columns[name] for name in self.source.schema.names], self.source.schema.names
        )
        return self.source.spelled(table) if self.as_text else table


class Growing(Resampling):
    """One over-sampler, of which only the rows that it reads are held."""

    def __init__(self, sampler: BaseSampler, kept: KeptRows) -> None:
        super().__init__(kept)
        self.job = job = Job.of(self._with_categories(sampler), kept.counts)
        self.counts = {c: size + job.strategy.get(c, 0) for c, size in job.counts.items()}
        self.n_new = job.new.n_rows
        # Summaries would take a third reading of the file.
        self._reads = max(reads_in_chunks(sampler), Reads.MINORITIES)
        holds_all = self._reads is Reads.TABLE
        n_held = job.n_rows if holds_all else job.sizes.n_rows
        require_room(sampler, n_held * self.source.bytes_per_row, holds_all=holds_all)
        self._held: list[pa.Table] = []
        self._row_numbers: list[HostArray] = []  # among the kept rows
        self._input_numbers: list[HostArray] = []
        self._summary: ColumnSummary | None = None

    def original_rows(self) -> Iterator[Batch]:
        return read_ahead(self._copy())

    def new_rows(self) -> Iterator[Batch]:
        """Once the originals have gone by. The fit runs on this thread, which Ctrl-C reaches."""
        held, row_numbers = pa.concat_tables(self._held), np.concatenate(self._row_numbers)
        self._held.clear()
        X, y = self._features_and_labels(held)
        target, numbers = self.kept.target, np.concatenate(self._input_numbers)
        table, labels = open_features(self.job.sampler, X, self._summary), target.labels(y, numbers)
        self.result = fit(self.job, Chunk(table, labels, row_numbers))
        self.fitted = self.job.sampler, self.result
        for message in self.result.warnings:
            warn(message)
        return read_ahead(self._generate(self._carried(held), row_numbers))

    def _copy(self) -> Iterator[Batch]:
        before: Counter[Any] = Counter()
        for table, numbers, labels in self.kept.batches():
            rows = self.job.rows_to_hold(labels, before, self._reads)
            self._held.append(table if len(rows) == len(table) else take(table, rows))
            self._row_numbers.append(before.total() + rows)
            self._input_numbers.append(numbers[rows])
            if self._reads is not Reads.TABLE:
                self._summarise(table.select(self.features))
            yield table, numbers
            before.update(labels.counts)

    def _summarise(self, stored: pa.Table) -> None:
        """Columns whose kind is settled are not parsed again."""
        known = self._summary
        settled = known.is_settled if known else np.zeros(len(self.features), bool)
        if not settled.all():
            typed = iter(
                self.source.typed(stored.select(np.flatnonzero(~settled).tolist())).columns
            )
            columns = [c if skip else next(typed) for c, skip in zip(stored, settled, strict=True)]
            found = summarise(self.job.sampler, pa.table(columns, self.features), settled)
            self._summary = known.merge(found) if known else found

    def _generate(self, carried: pa.Table, row_numbers: HostArray) -> Iterator[Batch]:
        input_numbers = np.concatenate(self._input_numbers)
        for rows in self._batches():
            X, y = self.result.read_new(rows)
            self.result.new.write_donors(rows, donors := np.empty(len(X), np.int64))
            donors = row_numbers.searchsorted(donors)
            yield self._joined(X, y, carried, donors), input_numbers[donors]

    def _batches(self) -> Iterator[slice]:
        """Of about one size in bytes, though a rare class may have far longer text."""
        new = self.result.new
        for piece in new.classes.pieces(slice(0, new.n_rows), self.source.batch_rows // 16):
            row_bytes = max(new.bytes_per_row[new.classes.overlap(piece).classes])
            size = min(self.source.batch_rows, max(1, BATCH_BYTES // row_bytes))
            yield from spans(piece.stop, size, piece.start)
