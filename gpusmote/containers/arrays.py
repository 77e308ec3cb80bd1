"""NumPy and CuPy matrices. The output is allocated once, in the input's order."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from gpusmote._utils.columns import columns_of, set_columns
from gpusmote._utils.memory import room_for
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


@dataclass(frozen=True, eq=False)
class ArrayTable(Table):
    started_output: Array = None  # which these rows are being copied to the top of
    started_copy: AbstractContextManager[Any] | None = None  # which ends on leaving this

    @staticmethod
    def summarise(data: Any, home: Backend, wanted: HostArray, decided: HostArray) -> ColumnSummary:
        return ArrayTable.start_summary(data, home, wanted, decided)()

    @classmethod
    def start_summary(
        cls, data: Any, home: Backend, wanted: HostArray, decided: HostArray
    ) -> Callable[[], ColumnSummary]:
        if data.dtype.kind in "fiu" and (wanted & ~decided).any():
            values = home.start_summary(data)
            return lambda: ColumnSummary.of_matrix(values())
        return lambda: ColumnSummary.of_matrix(ValueSummary.of_nothing(len(wanted)))

    @contextmanager
    def starting_output(self, n_new: int) -> Iterator[Table]:
        if self.home.is_host:  # nothing would overlap the copy
            yield self
            return
        n_rows = self.n_rows + n_new
        with self.home.activate(), ExitStack() as copy:
            with room_for(self.home, n_rows, n_rows * self.bytes_per_row()):
                out = self.home.xp.empty((n_rows, self.data.shape[1]), self.data.dtype, self._order)
            copy.enter_context(self.home.copying([(out[: self.n_rows], self.data)]))
            yield replace(self, started_output=out, started_copy=copy)

    def take(self, rows: Array) -> Self:
        return replace(self, data=self.home.gather(self.data, rows), started_output=None)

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
        cells = donors.data if synthesis is None or len(synthesis.donor_positions) else None
        return ArrayLayout(self.home, self.schema, synthesis, self.data.dtype, self._order, cells)

    @property
    def _order(self) -> str:
        row_stride, column_stride = map(abs, self.data.strides)
        return "F" if 0 < row_stride < column_stride and min(self.data.shape) > 1 else "C"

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
        started = original.started_output if original else None
        if original and original.started_copy and started is not None and started.shape == shape:
            self.array, self.copy = started, original.started_copy
        else:
            self.array = self.home.xp.empty(shape, layout.dtype, layout.order)
            self.copy = self.home.copying([(self.array[:lead], original.data)] if original else [])
        self.new = self.array[lead:]
        self.direct = None if self.takes_cells else self.new

    def copying_originals(self) -> AbstractContextManager[None]:
        return self.copy

    def take_cells(self, rows: slice, parents: Parents) -> None:
        if parents.partners is not None:
            self.home.take_crossed(self.new[rows], self.donors, parents)
        elif self.synthesis and self.donors.shape[1] < self.schema.n_columns:
            cells = self.home.gather(self.donors, parents.donors)
            set_columns(self.new[rows], self.synthesis.donor_positions, cells)
        else:
            self.home.take_rows(self.new[rows], self.donors, parents.donors)

    def target(self, group: Group) -> tuple[Array, HostArray]:
        return self.new, group.positions

    def finish(self) -> Array:
        return self.array
