"""NumPy and CuPy matrices. The output is allocated once, in the input's order."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpusmote.backends import Array, Backend, HostArray
from gpusmote.containers import encoding
from gpusmote.containers.dense import DenseOutput
from gpusmote.containers.encoding import Codec, Raw
from gpusmote.containers.schema import ColumnType, Group, Schema, Storage, as_index, flag_columns
from gpusmote.containers.table import Layout, Table


def matrix_schema(
    dtype: np.dtype[Any], is_category: HostArray, is_flag: HostArray | bool
) -> Schema:
    """The schema of a matrix, whose columns all have one dtype."""
    typed = {}
    if dtype.kind in "fiub":
        storage = Storage(dtype)
        typed[ColumnType(storage)] = np.flatnonzero(~is_category & np.logical_not(is_flag))
        typed[ColumnType(storage, is_flag=True)] = np.flatnonzero(~is_category & is_flag)
    return Schema(len(is_category), None, typed)


class ArrayTable(Table):
    def __init__(self, array: Array, home: Backend, is_category: HostArray) -> None:
        self.array, self.home, self.n_rows = array, home, len(array)
        is_flag = flag_columns(array) if array.dtype.kind in "iu" else array.dtype.kind == "b"
        self.schema = matrix_schema(array.dtype, is_category, is_flag)

    def read(self, rows: Array | None) -> list[Raw]:
        cells = self.array if rows is None else self.home.gather(self.array, rows)
        return [Raw(cells[:, as_index(group.positions)]) for group in self.schema.groups]

    def encode(self, rows: Array | None, codec: Codec) -> Array:
        if rows is None and codec.is_identity:  # no copy, whatever the memory order
            (raw,) = self.read(None)
            encoding.finite_extremes(self.home, self.schema, raw.values, encoding.OTHER_ROWS)
            return raw.values
        return super().encode(rows, codec)

    def category_codes(self, rows: Array | None) -> Array:
        xp = self.home.xp
        cells = self.array if rows is None else self.home.gather(self.array, rows)
        columns = [cells[:, position] for position in self.schema.categories.tolist()]
        codes = [xp.where(c != c, -1, xp.unique(c, return_inverse=True)[1]) for c in columns]
        return xp.stack(codes, axis=1)

    def layout(self, rows: Array, raws: list[Raw], copies: bool, votes: Array | None) -> Layout:
        donors: Array = None
        if copies and votes is None and [len(g.slots) for g in self.schema.groups] == [self.width]:
            donors = raws[0].values
        elif copies or len(self.schema.numeric) < self.width:
            donors = self.home.gather(self.array, rows)
        if votes is not None:
            categories = self.home.asarray(self.schema.categories)
            donors[:, categories] = self.array[votes, categories]
        row_stride, column_stride = map(abs, self.array.strides)
        order = "F" if 0 < row_stride < column_stride and min(self.array.shape) > 1 else "C"
        return ArrayLayout(self.home, self.schema, self.array.dtype, order, donors)

    def bytes_per_row(self) -> int:
        return self.width * int(self.array.itemsize)

    @property
    def width(self) -> int:
        return self.schema.n_columns


@dataclass(frozen=True)
class ArrayLayout(Layout):
    home: Backend
    schema: Schema
    dtype: np.dtype[Any]
    order: str
    donors: Array | None  # whole rows, which are faster to take, or only what is not numeric

    def output(self, n_new: int, original: ArrayTable | None) -> "ArrayOutput":
        return ArrayOutput(self, n_new, original)


class ArrayOutput(DenseOutput):
    def __init__(self, layout: ArrayLayout, n_new: int, original: ArrayTable | None) -> None:
        self.home, self.schema = layout.home, layout.schema
        self.donors: Array = layout.donors
        lead = original.n_rows if original else 0
        shape = lead + n_new, self.schema.n_columns
        self.array = self.home.xp.empty(shape, layout.dtype, layout.order)
        self.originals = [(self.array[:lead], original.array)] if original else []
        self.new = self.array[lead:]
        self.needs_donors = self.donors is not None
        self.direct = None if self.needs_donors else self.new

    def copying_originals(self) -> AbstractContextManager[None]:
        return self.home.copying(self.originals)

    def take_from_donors(self, rows: slice, donors: Array) -> None:
        if self.donors.shape[1] == self.schema.n_columns:
            self.home.take_rows(self.new[rows], self.donors, donors)
        else:
            self.new[rows, self.schema.not_numeric] = self.home.gather(self.donors, donors)

    def store(self, group: Group, rows: slice, values: Array) -> None:
        self.new[rows, as_index(group.positions)] = values

    def finish(self) -> Array:
        return self.array
