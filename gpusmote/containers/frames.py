"""Tables of separate columns. Original rows stay in their own dtype throughout."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Self

import numpy as np

from gpusmote._utils.blocks import Segments
from gpusmote.backends import Array, Backend, HostArray, to_host
from gpusmote.backends.records import Parents
from gpusmote.containers import times
from gpusmote.containers.columns import Column, factorized, take_all
from gpusmote.containers.columns.numpy import PlainColumn
from gpusmote.containers.dense import DenseOutput
from gpusmote.containers.encoding import Raw
from gpusmote.containers.formats import Format, Frame, for_columns, parallel_cells
from gpusmote.containers.frame_summary import summarise_frame
from gpusmote.containers.labels import sorted_order
from gpusmote.containers.schema import ColumnType, Group, Schema, Storage
from gpusmote.containers.summary import ColumnSummary
from gpusmote.containers.table import Layout, Synthesis, Table


class FrameTable(Table):
    data: Frame

    summarise = staticmethod(summarise_frame)

    @staticmethod
    def storages(data: Frame, wanted: HostArray, summary: ColumnSummary) -> Mapping[Storage, Any]:
        found = defaultdict(list)
        for position in np.flatnonzero(wanted).tolist():
            column = data.columns[position]
            column.also_holds(summary.dtypes[position])
            if storage := column.storage():
                found[storage].append(position)
        return found

    def take(self, rows: Array) -> Self:
        return replace(self, data=self.data.take(rows))

    def container(self) -> Any:
        return self.wrapper.data(self.data.container())

    def read(self) -> list[Raw]:
        return [self._read_group(group) for group in self.schema.groups]

    def _read_group(self, group: Group) -> Raw:
        xp, shape = self.home.xp, (self.n_rows, len(group.positions))
        values, masks = xp.empty(shape, group.type.storage.dtype, "F"), {}

        def read_column(index: int) -> None:
            column = self.data.columns[group.positions[index]]
            cells, mask = column.read()
            is_stepped = group.type.step > 1
            values[:, index] = times.to_steps(column, group.type, cells) if is_stepped else cells
            if mask is not None:
                masks[index] = mask

        self.home.run(read_column, range(shape[1]), parallel_cells(*shape))
        missing = xp.zeros(shape, bool, "F") if masks else None
        for index, mask in masks.items():
            missing[:, index] = mask  # type: ignore[index]
        return Raw(values, missing)

    def columns(self, positions: Sequence[int]) -> list[Column]:
        return [self.data.columns[position] for position in positions]

    def category_codes(self, *, strict: bool = True) -> Array:
        xp = self.home.xp
        found = xp.zeros((self.n_rows, len(self.schema.categories)), np.int64)
        for index, position in enumerate(self.schema.categories.tolist()):
            with nullcontext() if strict else suppress(ValueError):
                codes, values = factorized(
                    self.data.columns[position], self.schema.describe(position)
                )
                if codes.max() == 1 and sorted_order(list(values))[0]:
                    codes = xp.where(codes < 0, codes, 1 - codes)
                found[:, index] = codes
        return found

    def with_votes(self, votes: Array) -> Self:
        columns = list(self.data.columns)
        for position, winners in zip(self.schema.categories.tolist(), votes.T, strict=True):
            columns[position] = columns[position].take(self.home.xp.ascontiguousarray(winners))
        return replace(self, data=self.data._replace(columns=columns))

    def layout(self, donors: Self, synthesis: Synthesis | None) -> Layout:
        schema, cells = self.schema, dict(enumerate(donors.data.columns))
        groups, no_rows = schema.numeric_groups if synthesis else [], self.home.xp.arange(0)
        if synthesis:
            positions, is_whole = synthesis.donor_positions.tolist(), len(cells) == schema.n_columns
            cells = {at: cells[at if is_whole else index] for index, at in enumerate(positions)}
        built = [at for g in groups if not g.type.storage.in_place for at in g.positions.tolist()]
        empties = dict(zip(built, take_all(self.columns(built), no_rows), strict=True))
        return FrameLayout(self.home, schema, synthesis, self.data.format, cells, empties)

    def bytes_per_row(self) -> int:
        groups = self.schema.groups
        sizes = (group.type.storage.dtype.itemsize * len(group.slots) for group in groups)
        return sum(sizes) + len(self.schema.categories)

    def class_bytes(self, classes: Segments) -> list[int]:
        sizes = super().class_bytes(classes)
        for column in self.columns(self.schema.categories.tolist()):
            array = column.as_arrow()  # whose text and nested cells are copied, not shared
            if array is not None and (array.type.num_buffers > 2 or array.type.num_fields):
                for place, (start, stop) in enumerate(pairwise(classes.starts)):
                    sizes[place] += array[start:stop].nbytes // (stop - start)
        return sizes


@dataclass(frozen=True)
class FrameLayout(Layout):
    home: Backend
    schema: Schema
    synthesis: Synthesis | None
    format: Format
    donors: dict[int, Column]  # of a synthesised column, only the missing cells are taken
    empties: dict[int, Column]  # give their types to synthesised columns that are no plain arrays

    def output(self, n_new: int, original: FrameTable | None) -> "FrameOutput":
        return FrameOutput(self, n_new, original)


class FrameOutput(DenseOutput):
    """Each group's new cells fill a column-major matrix, whose columns become the frame's.

    Plain NumPy columns leave room in it for the original rows, and so are allocated only once.
    """

    def __init__(self, layout: FrameLayout, n_new: int, original: FrameTable | None) -> None:
        super().__init__(layout.home, layout.schema, layout.synthesis)
        self.layout, self.original, self.n_new = layout, original, n_new
        self.synthesised = self.schema.numeric_groups if self.synthesis else []
        xp = self.home.xp
        self.matrices, self.new = {}, {}
        for group in self.synthesised:
            lead = original.n_rows if original and group.type.storage.in_place else 0
            matrix = xp.empty((lead + n_new, len(group.slots)), group.type.storage.dtype, "F")
            self.matrices[group.type], self.new[group.type] = matrix, matrix[lead:]
        self.blocks: dict[int, Parents] = {}
        self.direct = next(iter(self.new.values())) if len(self.new) == 1 else None

    def copying_originals(self) -> AbstractContextManager[None]:
        pairs: list[tuple[Array, Array]] = []
        if self.original:
            for group in self.synthesised:
                if group.type.storage.in_place:
                    targets = self.matrices[group.type][: self.original.n_rows].T
                    sources = (self.original.data.columns[at].native for at in group.positions)
                    pairs += zip(targets, sources, strict=True)
        return self.home.copying(pairs)

    def take_cells(self, rows: slice, parents: Parents) -> None:
        self.blocks[rows.start] = parents

    def target(self, group: Group) -> tuple[Array, HostArray]:
        return self.new[group.type], np.arange(len(group.slots))

    def finish(self) -> object:
        layout, width = self.layout, self.schema.n_columns
        for kind, matrix in self.matrices.items():
            if kind.storage.in_place and matrix.shape[1] == width:
                return layout.format.join([], matrix)

        synthesised = {
            position: (group.type, index)
            for group in self.synthesised
            for index, position in enumerate(group.positions.tolist())
        }
        columns: dict[int, Column] = {}
        parents = self._parents()

        def finish_columns(span: slice) -> None:
            positions = range(width)[span]
            new = self._taken([at for at in positions if at in layout.donors], parents)
            for position in filter(synthesised.__contains__, positions):
                kind, index = synthesised[position]
                values = self.matrices[kind][:, index]
                if kind.storage.in_place:
                    columns[position] = PlainColumn(values)
                else:
                    new[position] = self._build(position, kind, values, new.get(position))
            finished = list(new.values())
            if self.original and new:
                firsts = self.original.columns(list(new))
                finished = firsts[0].append_all(firsts, finished)
            columns.update(zip(new, finished, strict=True))

        for_columns(self.home, finish_columns, self.n_new, width)
        return layout.format.join([columns[position] for position in range(width)])

    def _taken(self, positions: list[int], parents: Parents) -> dict[int, Column]:
        """The parents' cells, by one take for all the columns that have the same rows."""
        together = defaultdict(list)
        taken: dict[int, Column] = {}
        multipliers = None if parents.partners is None else to_host(parents.multipliers)
        for position in positions:
            together[None if multipliers is None else multipliers[position]].append(position)
        for group in together.values():
            cells = take_all([self.layout.donors[at] for at in group], parents.of_column(group[0]))
            taken.update(zip(group, cells, strict=True))
        return taken

    def _parents(self) -> Parents:
        """Of all the new rows, since a column is taken at once."""
        xp, blocks = self.home.xp, [self.blocks.pop(start) for start in sorted(self.blocks)]
        if len(blocks) < 2:
            return blocks[0] if blocks else Parents(xp.empty(0, np.int64))
        per_row = list(zip(*blocks, strict=True))[: 1 if blocks[0].partners is None else 3]
        return Parents(*map(xp.concatenate, per_row), *blocks[0][len(per_row) :])

    def _build(
        self, position: int, kind: ColumnType, values: Array, donors: Column | None
    ) -> Column:
        like = self.layout.empties[position]
        if kind.step > 1:
            values = times.to_ticks(self.home.xp, like, kind, values)
        built = like.build(values)
        return built if donors is None else built.missing_as(donors)
