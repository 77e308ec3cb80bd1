"""SciPy sparse matrices, for the samplers whose new rows are copies or lie between two rows."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from gpusmote.backends import Array, Backend, HostArray
from gpusmote.backends.records import Extremes
from gpusmote.containers import encoding
from gpusmote.containers.arrays import ArrayTable, matrix_schema
from gpusmote.containers.encoding import Codec, Raw
from gpusmote.containers.schema import Schema
from gpusmote.containers.table import Layout, Output, Part, Table
from gpusmote.core.plans import EdgePlan, Plan


class SparseTable(Table):
    is_sparse = True

    def __init__(self, matrix: Any, home: Backend, is_category: HostArray) -> None:
        self.container_type, self.home, self.n_rows = type(matrix), home, matrix.shape[0]
        self.matrix = sparse.csr_array(matrix)
        if not self.matrix.has_canonical_format:
            self.matrix = self.matrix.copy()
            self.matrix.sum_duplicates()
        is_flag = np.full(len(is_category), matrix.dtype.kind in "iub")
        if matrix.dtype.kind in "iu":
            is_flag[self.matrix.indices[(self.matrix.data < 0) | (self.matrix.data > 1)]] = False
        self.schema = matrix_schema(matrix.dtype, is_category, is_flag)

    def read(self, rows: Array | None) -> list[Raw]:
        """Whole rows, as one piece."""
        return [Raw(self.matrix if rows is None else self.matrix[rows])]

    def encode_class(self, raws: Sequence[Raw], whose: str) -> tuple[Array, Codec]:
        schema, points = self.schema, raws[0].values
        if not np.array_equal(schema.measured, np.arange(schema.n_columns)):
            points = points[:, schema.measured]
        points = points.astype(schema.dtype, copy=False)

        def columns_where(entries: HostArray) -> HostArray:
            counts = np.bincount(points.indices[entries], minlength=points.shape[1])
            return counts[: len(schema.numeric)] > 0

        encoding.refuse_infinity(schema, columns_where(np.isinf(points.data)), whose)
        is_float = self.matrix.dtype.kind == "f"
        limit = np.finfo(schema.dtype).max / 4 if is_float else 2.0**53
        if (too_large := columns_where(np.abs(points.data) >= limit)).any():
            raise ValueError(
                f"Sparse X has values beyond {limit:.3g} in "
                f"{schema.describe(schema.numeric[too_large.argmax()])}. Pass a dense array."
            )
        unknown = np.full(len(schema.numeric), np.nan)
        return points, Codec(
            schema, Extremes(unknown, unknown, columns_where(np.isnan(points.data)))
        )

    def encode(self, rows: Array | None, codec: Codec) -> Array:
        return self.encode_class(self.read(rows), encoding.OTHER_ROWS)[0]

    def part(self, plan: Plan, n_new: int, first: int, codec: Codec, points: Array) -> Part:
        return Part(plan, n_new, first, None, None)

    def category_codes(self, rows: Array | None) -> Array:
        cells = self.read(rows)[0].values[:, self.schema.categories].toarray()
        return ArrayTable(cells, self.home, np.ones(cells.shape[1], bool)).category_codes(None)

    def layout(self, rows: Array, raws: list[Raw], copies: bool, votes: Array | None) -> Layout:
        donors, schema = raws[0].values, self.schema
        if votes is not None:
            columns = self.matrix[:, schema.categories].tocsc()
            voted = [columns[:, [index]][winners] for index, winners in enumerate(votes.T)]
            donors = _interleave(
                [donors[:, schema.measured], *voted], schema.measured, schema.categories
            )
        return SparseLayout(self.home, schema, self.container_type, donors)

    def bytes_per_row(self) -> int:
        return 4 + int(self.matrix.nnz * (self.matrix.dtype.itemsize + 4) / self.n_rows)


@dataclass(frozen=True)
class SparseLayout(Layout):
    home: Backend
    schema: Schema
    container_type: type
    donors: Any

    def output(self, n_new: int, original: SparseTable | None) -> "SparseOutput":
        return SparseOutput(self, original)


class SparseOutput(Output):
    def __init__(self, layout: SparseLayout, original: SparseTable | None) -> None:
        self.layout = layout
        self.blocks = {-1: original.matrix if original else layout.donors[:0]}

    def copying_originals(self) -> AbstractContextManager[None]:
        return nullcontext()

    def block_rows(self, part: Part) -> int:
        donors = self.layout.donors
        is_per_cell = isinstance(part.plan, EdgePlan) and part.plan.per_cell
        width = donors.shape[1] if is_per_cell else 1 + donors.nnz // donors.shape[0]
        return self.layout.home.block_rows(width, part.plan.scratch_per_row)

    def write(self, part: Part, start: int, rows: slice) -> None:
        schema, n_rows = self.layout.schema, rows.stop - rows.start
        if not isinstance(part.plan, EdgePlan):
            block = self.layout.donors[part.plan.donors(start, n_rows) + part.first]
        else:
            block = self._interpolate(part.plan, start, n_rows)
            if len(schema.numeric) < schema.n_columns:
                rest = np.concatenate([schema.flags, schema.categories])
                donors = self.layout.donors[part.plan.donors(start, n_rows) + part.first]
                block = _interleave([block, donors[:, rest]], schema.numeric, rest)
        self.blocks[rows.start] = block

    def _interpolate(self, plan: EdgePlan, start: int, n_rows: int) -> Any:
        home, dtype = self.layout.home, self.layout.donors.dtype
        edges = plan.edges(start, n_rows)
        seeds = plan.source[edges.seeds]
        steps = plan.source[edges.partners] - seeds
        rows = _entry_rows(steps)
        gaps = edges.gaps[rows]
        if edges.widths is not None:
            cell_gaps = home.gaps(plan.stream, start, steps.shape, steps.dtype)
            gaps = gaps + cell_gaps[rows, steps.indices] * edges.widths[rows]
        steps.data = gaps * np.where(np.isnan(steps.data), 0, steps.data)
        block = seeds + steps
        if dtype.kind != "f":
            words = encoding.rounding_words(home, plan.stream, start, n_rows)[_entry_rows(block), 0]
            words *= encoding.rounding_multipliers(home, plan.stream, self.layout.schema)[
                block.indices
            ]
            block.data = encoding.round_at_random(np, block.data, words)
            block.data.clip(np.iinfo(dtype).min, np.iinfo(dtype).max, out=block.data)
            block.eliminate_zeros()
        return block.astype(dtype, copy=False)

    def finish(self) -> Any:
        stacked = sparse.vstack([self.blocks[first] for first in sorted(self.blocks)], format="csr")
        return self.layout.container_type(stacked)


def _entry_rows(matrix: Any) -> HostArray:
    return np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))


def _interleave(pieces: list[Any], *positions: HostArray) -> Any:
    """Columns that stand side by side in the pieces, moved to their positions."""
    return sparse.hstack(pieces, format="csr")[:, np.argsort(np.concatenate(positions))]
