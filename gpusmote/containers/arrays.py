"""NumPy and CuPy matrices. The output is allocated once, in the input's order."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from gpusmote._utils.columns import columns_of, set_columns
from gpusmote.backends import Array, Backend, HostArray, to_host
from gpusmote.backends.records import Parents, ValueSummary
from gpusmote.containers.columns import Column
from gpusmote.containers.columns.numpy import PlainColumn
from gpusmote.containers.dense import DenseOutput
from gpusmote.containers.encoding import Encoding, Raw
from gpusmote.containers.schema import Group, Schema
from gpusmote.containers.summary import ColumnSummary
from gpusmote.containers.table import Layout, Synthesis, Table


def codes_of(xp: Any, cells: Array) -> Array:
    """Per column of a matrix, integers that are equal where the cells are. NaN is -1."""
    codes = [xp.where(c != c, -1, xp.unique(c, return_inverse=True)[1]) for c in cells.T]
    return xp.stack(codes, axis=1)


class ArrayTable(Table):
    @staticmethod
    def summarise(data: Any, home: Backend, wanted: HostArray, decided: HostArray) -> ColumnSummary:
        if data.dtype.kind in "fiu" and (wanted & ~decided).any():
            return ColumnSummary.of_matrix(home.summarise(data))
        return ColumnSummary.of_matrix(ValueSummary.of_nothing(len(wanted)))

    def take(self, rows: Array) -> Self:
        return replace(self, data=self.home.gather(self.data, rows))

    def container(self) -> Any:
        return self.wrapper.data(self.data)

    def read(self) -> list[Raw]:
        return [Raw(columns_of(self.data, group.positions)) for group in self.schema.groups]

    def columns(self, positions: Sequence[int]) -> list[Column]:
        cells = self.data[:, self.home.asarray(np.array(positions, np.int64))]
        return list(map(PlainColumn, to_host(cells).T))

    def category_codes(self, *, strict: bool = True) -> Array:
        return codes_of(self.home.xp, columns_of(self.data, self.schema.categories))

    def with_votes(self, votes: Array) -> Self:
        voted, categories = self.data.copy(), self.home.asarray(self.schema.categories)
        voted[:, categories] = self.data[votes, categories]
        return replace(self, data=voted)

    def layout(self, donors: Self, synthesis: Synthesis | None) -> Layout:
        row_stride, column_stride = map(abs, self.data.strides)
        order = "F" if 0 < row_stride < column_stride and min(self.data.shape) > 1 else "C"
        cells = donors.data if synthesis is None or len(synthesis.donor_positions) else None
        return ArrayLayout(self.home, self.schema, synthesis, self.data.dtype, order, cells)

    def bytes_per_row(self) -> int:
        return self.schema.n_columns * int(self.data.itemsize)

    def _floats(self, encoding: Encoding) -> Array:
        if encoding.is_identity and len(self.schema.groups) == 1:
            return self.read()[0].values  # no copy, whatever the memory order
        return super()._floats(encoding)


@dataclass(frozen=True)
class ArrayLayout(Layout):
    home: Backend
    schema: Schema
    synthesis: Synthesis | None
    dtype: np.dtype[Any]
    order: str
    donors: Array  # whole rows, which are faster to take, or only the columns needed

    def output(self, n_new: int, original: ArrayTable | None) -> "ArrayOutput":
        return ArrayOutput(self, n_new, original)


class ArrayOutput(DenseOutput):
    def __init__(self, layout: ArrayLayout, n_new: int, original: ArrayTable | None) -> None:
        super().__init__(layout.home, layout.schema, layout.synthesis)
        self.donors, lead = layout.donors, original.n_rows if original else 0
        shape = lead + n_new, self.schema.n_columns
        self.array = self.home.xp.empty(shape, layout.dtype, layout.order)
        self.originals = [(self.array[:lead], original.data)] if original else []
        self.new = self.array[lead:]
        self.direct = None if self.takes_cells else self.new

    def copying_originals(self) -> AbstractContextManager[None]:
        return self.home.copying(self.originals)

    def take_cells(self, rows: slice, parents: Parents) -> None:
        if parents.partners is not None:
            self.home.take_crossed(self.new[rows], self.donors, parents)
        elif self.synthesis and self.donors.shape[1] < self.schema.n_columns:
            cells = self.home.gather(self.donors, parents.donors)
            set_columns(self.new[rows], self.synthesis.donor_positions, cells)
        else:
            self.home.take_rows(self.new[rows], self.donors, parents.donors)

    def store(self, group: Group, rows: slice, values: Array) -> None:
        set_columns(self.new[rows], group.positions, values)

    def finish(self) -> Array:
        return self.array
