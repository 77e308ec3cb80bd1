"""What a sampler is shown: the whole fit, and one minority of it at a time. Nothing changes it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np

from gpusmote._utils.blocks import spaced
from gpusmote.backends import Array, Backend, HostArray
from gpusmote.backends.records import Extremes
from gpusmote.containers.decoding import MissingCells
from gpusmote.containers.encoding import Encoding
from gpusmote.containers.schema import Schema
from gpusmote.containers.table import Table
from gpusmote.core.donors import ClassDonors, UniformDonors
from gpusmote.core.job import Chunk, Job, other_rows
from gpusmote.core.plans import Plan
from gpusmote.core.random import Runs
from gpusmote.neighbors.index import NeighborIndex

FEW_CLASSES = 4


class Outcome(NamedTuple):
    """What a sampler decides."""

    plans: Sequence[Plan] = ()
    kept: Array | None = None  # the input rows that stay, ascending; None for all
    attributes: Mapping[str, Any] = MappingProxyType({})
    warnings: Sequence[str] = ()


class Minorities(NamedTuple):
    """The rows of the classes that grow, class by class, where the table lies."""

    table: Table  # for a sampler that reads summaries, perhaps only the donors' columns
    encoding: Encoding
    missing: MissingCells | None = None  # only for such a sampler
    tallies: HostArray | None = None  # which it may be given in place of the next two
    rows: Array = None  # in the chunk
    points: Array = None  # as floats: numeric columns, then flags. NaN is missing


@dataclass(frozen=True, eq=False)
class Fit:
    """Arrays lie in the backend's memory, unless they come through ``chunk`` or ``minorities``."""

    job: Job
    backend: Backend
    chunk: Chunk
    minorities: Minorities

    @property
    def schema(self) -> Schema:
        return self.chunk.table.schema

    @cached_property
    def rows(self) -> Array:
        return self.backend.asarray(self.minorities.rows)

    @cached_property
    def points(self) -> Array:
        return self.backend.asarray(self.minorities.points)

    @cached_property
    def values(self) -> Array:
        return self.numeric_part(self.points)

    @cached_property
    def class_indices(self) -> Array:
        """Each row's place among the sorted classes."""
        return self.backend.asarray(self.chunk.labels.class_indices())

    @cached_property
    def index(self) -> NeighborIndex:
        """Over every row of the table."""
        points = self.table_points(Encoding.plain(self.schema))
        # Preparing the table costs more than a small class's search, so many classes share one.
        expected = self.rows if len(self.job.minorities) > FEW_CLASSES else None
        return NeighborIndex.of(
            self.backend, points, self.schema.time_slots, None, expected, self.job.is_cosine
        )

    @cached_property
    def table_limits(self) -> HostArray:
        return self.limits(Encoding.plain(self.schema))

    def limits(self, encoding: Encoding) -> HostArray:
        with self.chunk.table.home.activate():
            return self.chunk.table.limits(encoding)

    def __iter__(self) -> Iterator["Minority"]:
        return (Minority(self, place) for place in range(len(self.job.minorities)))

    def donors(self) -> UniformDonors:
        return UniformDonors(self.backend, self.job.sizes)

    def numeric_part(self, points: Array) -> Array:
        return points[:, : len(self.schema.numeric)].copy() if len(self.schema.flags) else points

    def table_points(self, encoding: Encoding, rows: Array | None = None) -> Array:
        """Any rows of the table, or all, as floats."""
        with self.chunk.table.home.activate():
            return self.backend.asarray(self._take(rows).encode(encoding))

    def category_codes(self, rows: Array | None = None, *, strict: bool = True) -> Array:
        """Per category column, integers that are equal where the cells are. Missing is -1."""
        with self.chunk.table.home.activate():
            return self.backend.asarray(self._take(rows).category_codes(strict=strict))

    def _take(self, rows: Array | None) -> Table:
        table = self.chunk.table
        return table if rows is None else table.take(table.home.asarray(rows))


class Minority:
    """One class that grows."""

    def __init__(self, fit: Fit, place: int) -> None:
        job, at = fit.job, slice(place, place + 1)
        self.fit, self.backend, self.schema, self.place = fit, fit.backend, fit.schema, place
        self.label, self.span = job.minorities[place], job.sizes.rows(at)
        self.size, self.n_new = job.sizes.sizes[place], job.new.sizes[place]
        self.encoding = fit.minorities.encoding.at(at)
        self.extremes: Extremes = self.encoding.extremes.at(0)  # of the numeric columns
        self.rows, is_only = fit.rows[self.span], len(job.minorities) == 1  # slicing sparse copies
        self.points = fit.points if is_only else fit.points[self.span]

    @cached_property
    def values(self) -> Array:
        """The numeric columns alone."""
        return self.fit.numeric_part(self.points)

    @property
    def plain_points(self) -> Array:
        """With no offset or scale, which would change the angles between rows."""
        if self.encoding.is_plain:
            return self.points
        return self.fit.table_points(Encoding.plain(self.schema), self.rows)

    @cached_property
    def index(self) -> NeighborIndex:
        """Over the rows of the class."""
        if self.fit.job.is_cosine:
            times = self.schema.time_slots
            return NeighborIndex.of(self.backend, self.plain_points, times, is_cosine=True)
        extremes = None if len(self.schema.flags) else self.extremes
        return NeighborIndex.of(self.backend, self.points, self.schema.time_slots, extremes)

    @cached_property
    def table_index(self) -> NeighborIndex:
        """Over every row of the table, with all the digits of this class's values."""
        if self.encoding.is_plain or self.fit.job.is_cosine:
            return self.fit.index
        return NeighborIndex.of(self.backend, self.table_points(), self.schema.time_slots)

    def runs(self, start: int, n_rows: int) -> Runs:
        """Rows of this class, to draw random words for."""
        at = slice(self.place, self.place + 1)
        return Runs(self.fit.job.key, self.fit.job.runs.class_indices[at], [start], [n_rows], at)

    def table_points(self, rows: Array | None = None) -> Array:
        """Any rows of the table, or all, encoded as ``points`` is."""
        return self.fit.table_points(self.encoding, rows)

    def limits(self, clip: bool) -> Array:
        """Two rows: each numeric column's range over the whole table, or else that of floats."""
        dtype, width = self.schema.dtype, len(self.schema.numeric)
        limits = np.outer([-1, 1], np.full(width, np.finfo(dtype).max))
        if clip:
            limits = (
                self.fit.table_limits if self.encoding.is_plain else self.fit.limits(self.encoding)
            )
        return self.backend.asarray(limits.astype(dtype))

    def other_rows(self, most: int | None = None) -> Array:
        """The sample of other classes' rows that the sampler asks for, as rows of the table."""
        xp, ranks = self.backend.xp, self.fit.job.other_ranks(np, self.place)
        ranks = self.backend.asarray(ranks[spaced(np, len(ranks), most)] if most else ranks)
        if self.fit.chunk.row_numbers is None:
            return other_rows(xp, self.rows, ranks)
        numbers = self.backend.asarray(self.fit.chunk.row_numbers)
        return xp.searchsorted(numbers, other_rows(xp, numbers[self.rows], ranks))

    def donors(self, weights: Array | None = None, n_choices: int = 1) -> ClassDonors:
        """Drawn equally, equally from a mask, or in proportion to one weight per row."""
        backend, xp, first = self.backend, self.backend.xp, self.span.start
        if weights is None:
            return ClassDonors(backend, first, self.size, n_choices=n_choices)
        rows = xp.flatnonzero(weights)
        if not len(rows):
            warning = "the method finds no eligible row, so all rows are donors"
            return ClassDonors(backend, first, self.size, n_choices=n_choices, warnings=(warning,))
        if weights.dtype == bool:
            return ClassDonors(backend, first, len(rows), rows, n_choices=n_choices)
        weights = weights[rows]
        if weights.dtype.kind == "f":  # integers add up the same in any order
            weights = xp.ceil(weights / weights.max() * float(2**40 // (len(rows) * n_choices) + 1))
        cumulative = xp.cumsum(weights.astype(np.int64))
        total = int(cumulative[-1])
        return ClassDonors(backend, first, len(rows), rows, cumulative, total, n_choices)
