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
from gpusmote.containers import open_labels, take_rows
from gpusmote.containers.summary import ColumnSummary
from gpusmote.core.capabilities import Reads
from gpusmote.core.fit import fit
from gpusmote.core.job import Job, open_chunk, reads_in_chunks, summarise
from gpusmote.core.sampler import BaseSampler
from gpusmote.files.overlap import read_ahead
from gpusmote.files.source import BATCH_BYTES, Source
from gpusmote.files.target import Target

COPIES_IN_A_FIT = 3  # the rows as read, as floats, and in the plan

Batch = tuple[pa.Table, HostArray]  # with the input row that each row is or came from


def require_room(sampler: BaseSampler, n_bytes: int) -> None:
    """Refuse to hold rows of this size, if they cannot be fitted in the memory that is free."""
    n_bytes *= COPIES_IN_A_FIT
    if CpuBackend.has_room(n_bytes):
        return
    name, size = type(sampler).__name__, f"about {n_bytes / 1e9:,.1f} GB, more than is free"
    if sampler.capabilities.reads is Reads.TABLE:
        raise ValueError(
            f"{name} holds every row in memory, which takes {size}. "
            "--method fast, crossover, leaf or smote holds only the classes that grow."
        )
    raise ValueError(f"The classes that grow take {size}. Choose fewer with --strategy.")


class Resampling:
    """The output's rows, in batches. ``as_text`` says that they are bound for a text file."""

    def __init__(self, sampler: BaseSampler, source: Source, target: Target, as_text: bool) -> None:
        self.source, self.target, self.as_text = source, target, as_text
        left_out = {source.target, *source.index_columns}
        self.features = [name for name in source.schema.names if name not in left_out]
        if not self.features:
            raise ValueError(f"The input has no column but {source.target!r} to resample.")
        if len(target.counts) < 2:
            raise ValueError(
                f"Column {source.target!r} has only the class {next(iter(target.counts))!r}, "
                "and balancing needs two."
            )
        named = [name for name in source.categorical if name not in left_out]
        self.job = Job.of(sampler.set_params(categorical_features=named or "auto"), target.counts)
        # Summaries would take a third reading of the file.
        self._reads = max(reads_in_chunks(sampler), Reads.MINORITIES)
        n_held = self.job.n_rows if self._reads is Reads.TABLE else self.job.sizes.n_rows
        require_room(sampler, n_held * source.bytes_per_row)
        self._held: list[pa.Table] = []
        self._row_numbers: list[HostArray] = []
        self._summary: ColumnSummary | None = None

    def original_rows(self) -> Iterator[Batch]:
        return read_ahead(self._copy())

    def new_rows(self) -> Iterator[Batch]:
        """Once the originals have gone by. The fit runs on this thread, which Ctrl-C reaches."""
        held, row_numbers = pa.concat_tables(self._held), np.concatenate(self._row_numbers)
        self._held.clear()
        typed = self.source.typed(held) if self.as_text else held
        X, y = typed.select(self.features), typed[self.source.target]
        self.result = fit(self.job, open_chunk(self.job.sampler, X, y, self._summary, row_numbers))
        for message in self.result.warnings:
            warn(message)
        spelled = self.source.spelled_columns if self.as_text else ()
        carried = held.select(list({*self.source.index_columns, *spelled})).combine_chunks()
        return read_ahead(self._generate(carried, row_numbers))

    def _copy(self) -> Iterator[Batch]:
        before: Counter[Any] = Counter()
        for table in map(self.target.relabelled, self.source.batches()):
            table = table if self.as_text else self.source.typed(table)
            labels = open_labels(self.source.typed(table.select([self.source.target]))[0], 1)
            rows = self.job.rows_to_hold(labels, before, self._reads)
            self._held.append(table if len(rows) == len(table) else _take(table, rows))
            self._row_numbers.append(before.total() + rows)
            if self._reads is not Reads.TABLE:
                self._summarise(table.select(self.features))
            yield table, before.total() + np.arange(len(table))
            before.update(labels.counts)
        if before != Counter(self.job.counts):
            raise ValueError("The input changed while it was being read.")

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
        """Columns that are ``carried`` come from each row's donor, just as they are stored."""
        names, new = self.source.schema.names, self.result.new
        for rows in self._batches():
            X, y = self.result.read_new(rows)
            columns = dict(zip(self.features, X.columns, strict=True)) | {self.source.target: y}
            new.write_donors(rows, donors := np.empty(len(X), np.int64))
            if carried.num_columns:
                cells = _take(carried, row_numbers.searchsorted(donors))
                columns.update(zip(cells.column_names, cells.columns, strict=True))
            table = pa.table([columns[name] for name in names], names)
            yield self.source.spelled(table) if self.as_text else table, donors

    def _batches(self) -> Iterator[slice]:
        """Of about one size in bytes, though a rare class may have far longer text."""
        new = self.result.new
        for piece in new.classes.pieces(slice(0, new.n_rows), self.source.batch_rows // 16):
            row_bytes = max(new.bytes_per_row[new.classes.overlap(piece).classes])
            size = min(self.source.batch_rows, max(1, BATCH_BYTES // row_bytes))
            yield from spans(piece.stop, size, piece.start)


def _take(table: pa.Table, rows: HostArray) -> pa.Table:
    return take_rows(table, rows, len(table), "the input")
