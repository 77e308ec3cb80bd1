"""SciPy sparse matrices, for the samplers whose new rows are copies or lie between two rows."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse

from gpusmote._utils.blocks import Segments
from gpusmote.backends import Array, Backend, HostArray
from gpusmote.backends.casting import round_at_random
from gpusmote.backends.records import Extremes, Parents, ValueSummary
from gpusmote.containers.arrays import codes_of
from gpusmote.containers.columns import Column
from gpusmote.containers.columns.numpy import PlainColumn
from gpusmote.containers.decoding import Rounding
from gpusmote.containers.encoding import Encoding, Raw, refuse_infinity
from gpusmote.containers.schema import Schema
from gpusmote.containers.summary import ColumnSummary
from gpusmote.containers.table import Layout, Output, Synthesis, Table
from gpusmote.core.plans import EdgePlan, Plan
from gpusmote.core.random import Purpose, Runs


def canonical(matrix: Any) -> Any:
    """As CSR with sorted, distinct entries. The input is not changed."""
    rows = sparse.csr_array(matrix)
    if not rows.has_canonical_format:
        rows = rows.copy()
        rows.sum_duplicates()
    return rows


class SparseRows(PlainColumn):
    """A matrix as one column, whose cells are its rows."""

    def __len__(self) -> int:
        return int(self.native.shape[0])

    def take(self, rows: HostArray) -> Column:
        return SparseRows(self.native[rows])

    def append(self, other: Self) -> Column:
        return SparseRows(sparse.vstack([self.native, other.native], format="csr"))


class SparseTable(Table):
    is_sparse = True

    @staticmethod
    def summarise(data: Any, home: Backend, wanted: HostArray, decided: HostArray) -> ColumnSummary:
        summary, columns, entries = ValueSummary.of_nothing(len(wanted)), data.indices, data.data
        if data.dtype.kind in "fiu" and (wanted & ~decided).any():
            low, high, n_present, has_third, has_fraction = summary
            entries = entries.astype(np.float64, copy=False)
            has_zero = np.bincount(columns, minlength=len(low)) < data.shape[0]
            low[has_zero] = high[has_zero] = 0
            n_present += data.shape[0]
            if (is_missing := np.isnan(entries)).any():
                n_present -= np.bincount(columns[is_missing], minlength=len(low))
                columns, entries = columns[~is_missing], entries[~is_missing]
            np.minimum.at(low, columns, entries)
            np.maximum.at(high, columns, entries)
            has_third |= has_zero & (low < 0) & (high > 0)
            has_third[columns[(low.take(columns) < entries) & (entries < high.take(columns))]] = (
                True
            )
            has_fraction[columns[np.floor(entries) < entries]] = True
        return ColumnSummary.of_matrix(summary)

    def take(self, rows: Array) -> Self:
        return replace(self, data=self.data[rows])

    def container(self) -> Any:
        return self.wrapper.data(self.data)

    def read(self) -> list[Raw]:
        """Whole rows, as one piece."""
        return [Raw(self.data)]

    def columns(self, positions: Sequence[int]) -> list[Column]:
        return list(map(PlainColumn, self.data[:, np.array(positions, np.int64)].toarray().T))

    def telling_positions(self) -> HostArray:
        filled = np.bincount(self.data.indices, minlength=self.schema.n_columns)
        return np.argsort(-filled, kind="stable")

    def encode_classes(
        self, classes: Segments, labels: Sequence[Any] | None
    ) -> tuple[Array, Encoding]:
        schema, points = self.schema, self.data
        if not np.array_equal(schema.measured, np.arange(schema.n_columns)):
            points = points[:, schema.measured]
        points, shape = points.astype(schema.dtype, copy=False), (len(classes), len(schema.numeric))

        def cells_where(entries: HostArray) -> HostArray:
            """Per class and numeric column."""
            found, at = np.zeros((len(classes), points.shape[1]), bool), np.flatnonzero(entries)
            owners = points.indptr[classes.starts[1:]].searchsorted(at, "right")
            found[owners, points.indices[at]] = True
            return found[:, : shape[1]]

        refuse_infinity(schema, cells_where(np.isinf(points.data)), labels)
        limit = np.finfo(schema.dtype).max / 4 if self.data.dtype.kind == "f" else 2.0**53
        if (too_large := cells_where(np.abs(points.data) >= limit).any(axis=0)).any():
            raise ValueError(
                f"Sparse X has values beyond {limit:.3g} in "
                f"{schema.describe(schema.numeric[too_large.argmax()])}. Pass a dense array."
            )
        unknown = np.broadcast_to(np.nan, shape)
        ranges = Extremes(unknown, unknown, cells_where(np.isnan(points.data)))
        return points, Encoding(schema, ranges, ranges)

    def encode(self, encoding: Encoding) -> Array:
        return self.encode_classes(Segments([self.n_rows]), None)[0]

    def limits(self, encoding: Encoding) -> HostArray:
        every = np.ones(self.schema.n_columns, bool)
        low, high, *_ = self.summarise(self.data, self.home, every, ~every).values
        return np.array([low, high])[:, self.schema.numeric]

    def category_codes(self, *, strict: bool = True) -> Array:
        return codes_of(np, self.data[:, self.schema.categories].toarray())

    def with_votes(self, votes: Array) -> Self:
        measured, categories = self.schema.measured, self.schema.categories
        columns = self.data[:, categories].tocsc()
        voted = [columns[:, [index]][winners] for index, winners in enumerate(votes.T)]
        return replace(
            self, data=_interleave([self.data[:, measured], *voted], measured, categories)
        )

    def layout(self, donors: Self, synthesis: Synthesis | None) -> Layout:
        return SparseLayout(
            self.home, self.schema, synthesis.rounding if synthesis else None, donors.data
        )

    def bytes_per_row(self) -> int:
        return 4 + int(self.data.nnz * (self.data.dtype.itemsize + 4) / max(1, self.n_rows))


@dataclass(frozen=True)
class SparseLayout(Layout):
    home: Backend
    schema: Schema
    rounding: Rounding | None
    donors: Any

    def output(self, n_new: int, original: SparseTable | None) -> "SparseOutput":
        return SparseOutput(self, original)


class SparseOutput(Output):
    def __init__(self, layout: SparseLayout, original: SparseTable | None) -> None:
        self.layout, self.width = layout, layout.schema.n_columns
        self.blocks = {-1: original.data if original else layout.donors[:0]}

    def copying_originals(self) -> AbstractContextManager[None]:
        return nullcontext()

    def block_rows(self, plan: Plan) -> int:
        donors = self.layout.donors
        is_per_cell = isinstance(plan, EdgePlan) and plan.per_cell
        width = donors.shape[1] if is_per_cell else 1 + donors.nnz // donors.shape[0]
        return self.layout.home.block_rows(width, plan.scratch_per_row)

    def write(self, plan: Plan, runs: Runs, rows: slice) -> None:
        schema = self.layout.schema
        if not isinstance(plan, EdgePlan):
            block = self._take(plan.parents(runs))
        else:
            block = self._interpolate(plan, runs)
            if len(schema.numeric) < schema.n_columns:
                rest = np.concatenate([schema.flags, schema.categories])
                donors = self.layout.donors[plan.donors.rows_of(runs)]
                block = _interleave([block, donors[:, rest]], schema.numeric, rest)
        self.blocks[rows.start] = block

    def _take(self, parents: Parents) -> Any:
        block = self.layout.donors[parents.donors]
        if parents.partners is None:
            return block
        entries = []
        for is_partner, part in enumerate([block, self.layout.donors[parents.partners]]):
            rows = _entry_rows(part)
            kept = np.flatnonzero(parents.is_crossed(rows, part.indices) == is_partner)
            entries.append((part.data[kept], rows[kept], part.indices[kept]))
        data, *places = map(np.concatenate, zip(*entries, strict=True))
        return sparse.csr_array((data, tuple(places)), block.shape)

    def _interpolate(self, plan: EdgePlan, runs: Runs) -> Any:
        home, dtype = self.layout.home, self.layout.donors.dtype
        edges = plan.edges(runs)
        donors = plan.source[edges.donors]
        steps = plan.source[edges.partners] - donors
        rows = _entry_rows(steps)
        gaps = edges.gaps[rows]
        if edges.widths is not None:
            cell_gaps = home.gaps(runs, steps.shape[1], steps.dtype)
            gaps = gaps + cell_gaps[rows, steps.indices] * edges.widths[rows]
        steps.data = gaps * np.where(np.isnan(steps.data), 0, steps.data)
        block = donors + steps
        if plan.limits is not None:
            block.data.clip(*plan.limits[:, block.indices], out=block.data)
        plan.keep_lengths(block, runs)
        if (rounding := self.layout.rounding) is not None:
            words = home.words(runs.of(Purpose.ROUNDING), 1)[_entry_rows(block), 0]
            words *= rounding.multipliers[runs.classes.start, block.indices]
            at = self.layout.schema.is_rounded[block.indices]
            cells = block.data[at]
            round_at_random(np, cells, words[at])
            limits = np.finfo(dtype) if dtype.kind == "f" else np.iinfo(dtype)
            block.data[at] = cells.clip(limits.min, limits.max)
        block.eliminate_zeros()
        return block.astype(dtype, copy=False)

    def finish(self) -> Any:
        return sparse.vstack([self.blocks[first] for first in sorted(self.blocks)], format="csr")


def _entry_rows(matrix: Any) -> HostArray:
    return np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))


def _interleave(pieces: list[Any], *positions: HostArray) -> Any:
    """Columns that stand side by side in the pieces, moved to their positions."""
    return sparse.hstack(pieces, format="csr")[:, np.argsort(np.concatenate(positions))]
