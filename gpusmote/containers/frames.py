"""Tables of separate columns. Original rows stay in their own dtype throughout."""

from collections import defaultdict
from contextlib import AbstractContextManager
from dataclasses import dataclass

import numpy as np

from gpusmote.backends import Array, Backend, HostArray, to_host
from gpusmote.containers import times
from gpusmote.containers.columns import Column, factorized
from gpusmote.containers.columns.numpy import PlainColumn
from gpusmote.containers.dense import DenseOutput
from gpusmote.containers.encoding import Raw
from gpusmote.containers.formats import Format, Split
from gpusmote.containers.schema import ColumnType, Group, Schema, flag_columns
from gpusmote.containers.table import Layout, Table


def column_type(column: Column) -> ColumnType | None:
    """A column's type, decided over all of it. None for a category."""
    storage = column.storage()
    if storage is None:
        return None
    if storage.ticks_per_day:
        return times.time_type(column, storage)
    if storage.dtype.kind in "iu":
        return ColumnType(storage, bool(flag_columns(column.read().values[:, None])[0]))
    return ColumnType(storage, storage.dtype.kind == "b")


class FrameTable(Table):
    def __init__(self, frame: Split, is_category: HostArray) -> None:
        self.format, self.columns, self.home = frame.format, frame.columns, frame.home
        self.n_rows = len(frame.columns[0])
        typed = defaultdict(list)
        for position in np.flatnonzero(~is_category).tolist():
            if kind := column_type(self.columns[position]):
                typed[kind].append(position)
        self.schema = Schema(len(self.columns), frame.names, typed)

    def read(self, rows: Array | None) -> list[Raw]:
        return [self._read_group(group, rows) for group in self.schema.groups]

    def _read_group(self, group: Group, rows: Array | None) -> Raw:
        xp = self.home.xp
        shape = self.n_rows if rows is None else len(rows), len(group.positions)
        values = xp.empty(shape, group.type.storage.dtype, "F")
        masks = {}

        def read_column(index: int) -> None:
            column = self.columns[group.positions[index]]
            cells, mask = (column if rows is None else column.take(rows)).read()
            is_stepped = group.type.step > 1
            values[:, index] = times.to_steps(column, group.type, cells) if is_stepped else cells
            if mask is not None:
                masks[index] = mask

        self.home.run(read_column, range(shape[1]), _parallel_cells(*shape))
        missing = xp.zeros(shape, bool, "F") if masks else None
        for index, mask in masks.items():
            missing[:, index] = mask  # type: ignore[index]
        return Raw(values, missing)

    def category_codes(self, rows: Array | None) -> Array:
        codes = []
        for position in self.schema.categories.tolist():
            column = self.columns[position] if rows is None else self.columns[position].take(rows)
            codes.append(factorized(column, self.schema.describe(position))[0].astype(np.int64))
        return self.home.xp.stack(codes, axis=1)

    def layout(self, rows: Array, raws: list[Raw], copies: bool, votes: Array | None) -> Layout:
        xp, schema = self.home.xp, self.schema
        sources = dict.fromkeys(range(schema.n_columns), rows)
        if votes is not None:
            columns = (xp.ascontiguousarray(votes[:, i]) for i in range(votes.shape[1]))
            sources.update(zip(schema.categories.tolist(), columns, strict=True))
        groups, gappy = [], set()
        for group, raw in zip(schema.groups, raws, strict=True):
            if copies or group.type.is_flag:
                continue
            groups.append(group)
            if not group.type.storage.in_place:
                has_gaps = _columns_with_gaps(self.home, raw)
                gappy.update(group.positions[has_gaps].tolist())
            for position in group.positions.tolist():
                if position not in gappy:  # it needs no donors, only its type
                    sources[position] = None if group.type.storage.in_place else rows[:0]
        kept = {at: self.columns[at].take(s) for at, s in sources.items() if s is not None}
        return FrameLayout(self.home, schema, self.format, groups, kept, frozenset(gappy))

    def bytes_per_row(self) -> int:
        groups = self.schema.groups
        sizes = (group.type.storage.dtype.itemsize * len(group.slots) for group in groups)
        return sum(sizes) + len(self.schema.categories)


@dataclass(frozen=True)
class FrameLayout(Layout):
    home: Backend
    schema: Schema
    format: Format
    synthesised: list[Group]
    kept: dict[int, Column]
    gappy: frozenset[int]  # synthesised columns whose missing cells are taken from the donors

    def output(self, n_new: int, original: FrameTable | None) -> "FrameOutput":
        return FrameOutput(self, n_new, original)


class FrameOutput(DenseOutput):
    """Each group's new cells fill a column-major matrix, whose columns become the frame's.

    Plain NumPy columns leave room in it for the original rows, and so are allocated only once.
    """

    def __init__(self, layout: FrameLayout, n_new: int, original: FrameTable | None) -> None:
        self.layout, self.home, self.schema = layout, layout.home, layout.schema
        self.original, self.n_new = original, n_new
        xp = self.home.xp
        self.matrices, self.new = {}, {}
        for group in layout.synthesised:
            lead = original.n_rows if original and group.type.storage.in_place else 0
            matrix = xp.empty((lead + n_new, len(group.slots)), group.type.storage.dtype, "F")
            self.matrices[group.type], self.new[group.type] = matrix, matrix[lead:]
        n_synthesised = sum(len(group.slots) for group in layout.synthesised)
        self.needs_donors = bool(layout.gappy) or n_synthesised < self.schema.n_columns
        self.donors = xp.empty(n_new if self.needs_donors else 0, np.int64)
        self.direct = next(iter(self.new.values())) if len(self.new) == 1 else None

    def copying_originals(self) -> AbstractContextManager[None]:
        pairs: list[tuple[Array, Array]] = []
        if self.original:
            for group in self.layout.synthesised:
                if group.type.storage.in_place:
                    targets = self.matrices[group.type][: self.original.n_rows].T
                    sources = (self.original.columns[at].native for at in group.positions)
                    pairs += zip(targets, sources, strict=True)
        return self.home.copying(pairs)

    def take_from_donors(self, rows: slice, donors: Array) -> None:
        self.donors[rows] = donors

    def store(self, group: Group, rows: slice, values: Array) -> None:
        self.new[group.type][rows] = values

    def finish(self) -> object:
        layout, width = self.layout, self.schema.n_columns
        for kind, matrix in self.matrices.items():
            if kind.storage.in_place and matrix.shape[1] == width:
                return layout.format.join([], matrix)

        synthesised = {
            position: (group.type, index)
            for group in layout.synthesised
            for index, position in enumerate(group.positions.tolist())
        }
        columns: dict[int, Column] = {}

        def finish_column(position: int) -> None:
            if position not in synthesised:
                new = layout.kept[position].take(self.donors)
            else:
                kind, index = synthesised[position]
                values = self.matrices[kind][:, index]
                if kind.storage.in_place:
                    columns[position] = PlainColumn(values)
                    return
                new = self._build(position, kind, values)
            columns[position] = (
                self.original.columns[position].append(new) if self.original else new
            )

        self.home.run(finish_column, range(width), _parallel_cells(self.n_new, width))
        return layout.format.join([columns[position] for position in range(width)])

    def _build(self, position: int, kind: ColumnType, values: Array) -> Column:
        like = self.layout.kept[position]
        if kind.step > 1:
            values = times.to_ticks(self.home.xp, like, kind, values)
        built = like.build(values)
        return built.missing_as(like.take(self.donors)) if position in self.layout.gappy else built


def _columns_with_gaps(home: Backend, raw: Raw) -> HostArray:
    missing = home.xp.isnan(raw.values) if raw.values.dtype.kind == "f" else raw.missing
    if missing is None:
        return np.zeros(raw.values.shape[1], bool)
    return to_host(missing.any(axis=0))


def _parallel_cells(n_rows: int, n_columns: int) -> int:
    """Work on short columns is mostly Python, which threads do not speed up."""
    return n_rows * n_columns if n_rows > 2**16 else 0
