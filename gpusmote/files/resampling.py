"""The second pass: copy the original rows, keep the few that the sampler reads, add new ones."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from gpusmote.backends import HostArray
from gpusmote.backends.cpu import CpuBackend
from gpusmote.containers import open_table, take_rows
from gpusmote.containers.witnesses import witnesses
from gpusmote.core.sampler import BaseSampler
from gpusmote.core.strategy import rows_to_add
from gpusmote.excerpts import donor_rows, fit_excerpt, rows_needed
from gpusmote.files.census import Census
from gpusmote.files.overlap import read_ahead
from gpusmote.files.source import Source
from gpusmote.problem import Excerpt

COPIES_IN_A_FIT = 3  # the rows as read, as floats, and in the plan


def require_room(sampler: BaseSampler, n_bytes: int) -> None:
    """Refuse to hold rows of this size, if they cannot be fitted in the memory that is free."""
    n_bytes *= COPIES_IN_A_FIT
    if CpuBackend.has_room(n_bytes):
        return
    name, size = type(sampler).__name__, f"about {n_bytes / 1e9:,.1f} GB, more than is free"
    if sampler._reads_all_rows:
        raise ValueError(
            f"{name} holds every row in memory, which takes {size}. "
            "--method fast, leaf or smote holds only the classes that grow."
        )
    raise ValueError(f"The classes that grow take {size}. Choose fewer with --strategy.")


class Resampling:
    """The output's rows, in batches. ``as_text`` says that they are bound for a text file."""

    def __init__(self, sampler: BaseSampler, source: Source, census: Census, as_text: bool) -> None:
        self.sampler, self.source, self.census, self.as_text = sampler, source, census, as_text
        left_out = {source.target, *source.index_columns}
        self.features = [name for name in source.schema.names if name not in left_out]
        if not self.features:
            raise ValueError(f"The input has no column but {source.target!r} to resample.")
        if len(census.classes) < 2:
            raise ValueError(
                f"Column {source.target!r} has only the class {census.classes[0]!r}, "
                "and balancing needs two."
            )
        named = [name for name in source.categorical if name not in left_out]
        sampler.set_params(categorical_features=named or "auto")
        self.added = rows_to_add(sampler.sampling_strategy, census.classes, census.counts, None)
        self.n_new = sum(self.added.values())

        growing = [place for place, n_new in self.added.items() if n_new]
        n_held = sum(census.counts[place] for place in growing)
        n_held = census.n_rows if sampler._reads_all_rows else n_held
        require_room(sampler, n_held * source.bytes_per_row)
        if sampler._reads_all_rows:
            self._needed = np.arange(census.n_rows)
        else:
            rows = rows_needed(sampler, census.rows_of(growing), census.n_rows)
            self._needed = np.union1d(rows, census.first_rows)
        self._held: list[pa.Table] = []
        self._held_rows: list[HostArray] = []

    def original_rows(self) -> Iterator[pa.Table]:
        return read_ahead(self._copy())

    def new_rows(self) -> Iterator[pa.Table]:
        """Once the originals have gone by. The fit runs on this thread, which Ctrl-C reaches."""
        held = pa.concat_tables(self._held)
        self._held.clear()
        typed = self.source.typed(held) if self.as_text else held
        X, y = typed.select(self.features), typed[self.source.target]
        if self.sampler._reads_all_rows:
            self.sampler.fit(X, y)
        else:
            excerpt = Excerpt(np.concatenate(self._held_rows), self.census.counts)
            fit_excerpt(self.sampler, X, y, excerpt)
        self.kinds = self.sampler._open(X)[0].schema
        carried = {
            *self.source.index_columns,
            *(self.source.spelled_columns if self.as_text else ()),
        }
        return read_ahead(self._generate(held.select(list(carried)).combine_chunks()))

    def _copy(self) -> Iterator[pa.Table]:
        first = 0
        for table in map(self.census.relabelled, self.source.batches()):
            table = table if self.as_text else self.source.typed(table)
            low, high = np.searchsorted(self._needed, [first, first + len(table)])
            rows = self._needed[low:high] - first
            if len(rows) < len(table):
                rows = np.union1d(rows, self._witnesses(table))
            self._held.append(table if len(rows) == len(table) else _take(table, rows))
            self._held_rows.append(first + rows)
            first += len(table)
            yield table
        if first != self.census.n_rows:
            raise ValueError("The input changed while it was being read.")

    def _witnesses(self, table: pa.Table) -> HostArray:
        """Only integers and times have kinds that depend on their values."""
        fields = map(self.source.schema.field, self.features)
        names = [
            f.name for f in fields if pa.types.is_integer(f.type) or pa.types.is_temporal(f.type)
        ]
        if not names:
            return np.empty(0, np.int64)
        return witnesses(open_table(self.source.typed(table.select(names)), "auto", 1)[0])

    def _generate(self, carried: pa.Table) -> Iterator[pa.Table]:
        """Columns that are ``carried`` come from each row's donor, just as they are stored."""
        names, first = self.source.schema.names, 0
        for X, y in self.sampler.iter_samples(self.source.batch_rows):
            columns = dict(zip(self.features, X.columns, strict=True)) | {self.source.target: y}
            if carried.num_columns:
                donors = _take(carried, donor_rows(self.sampler, first, first + len(X)))
                columns.update(zip(donors.column_names, donors.columns, strict=True))
            table = pa.table([columns[name] for name in names], names)
            yield self.source.spelled(table) if self.as_text else table
            first += len(X)


def _take(table: pa.Table, rows: HostArray) -> pa.Table:
    return take_rows(table, rows, len(table), "the input")
