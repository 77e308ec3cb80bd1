"""What a sampler is shown: the whole problem, and one class of it at a time."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np

from gpusmote.backends import Array, Backend, HostArray
from gpusmote.backends.records import Extremes
from gpusmote.containers.encoding import Codec
from gpusmote.containers.labels import Labels
from gpusmote.containers.schema import Schema
from gpusmote.containers.table import Table
from gpusmote.core.plans import Seeds
from gpusmote.core.random import Stream

Result = TypeVar("Result")


class Excerpt(NamedTuple):
    """Says that the table is a few rows of a larger one, chosen so that a fit cannot tell."""

    row_numbers: HostArray  # ascending, in the whole table
    counts: list[int]  # of the sorted classes, in the whole table
    key: int | None = None  # in place of random_state, for a fit that may be run again


@dataclass
class Problem:
    table: Table
    labels: Labels | None  # None when the whole table is one class
    backend: Backend
    key: int
    n_new: int  # over all classes
    excerpt: Excerpt | None = None
    n_growing_classes: int = 1
    growing_rows: Array = None  # of all the resampled classes, where the table lies
    attributes: dict[str, Any] = field(default_factory=dict)  # fitted attributes to publish
    _shared: dict[str, Any] = field(default_factory=dict)

    @property
    def n_rows(self) -> int:
        return sum(self.excerpt.counts) if self.excerpt else self.table.n_rows

    def other_rows(self, choose: Callable[[Any, Array, int], Array], class_rows: Array) -> Array:
        """The rows that a sampler chooses by their numbers in the whole table."""
        xp = self.backend.xp
        if self.excerpt is None:
            return choose(xp, class_rows, self.n_rows)
        numbers = self.backend.asarray(self.excerpt.row_numbers)
        return xp.searchsorted(numbers, choose(xp, numbers[class_rows], self.n_rows))

    def once(self, name: str, compute: Callable[[], Result]) -> Result:
        """Work that all classes share."""
        if name not in self._shared:
            self._shared[name] = compute()
        result: Result = self._shared[name]
        return result

    def class_indices(self) -> Array:
        """Each row's place among the sorted classes."""
        labels = self.labels
        assert labels is not None
        return self.once("classes", lambda: self.backend.asarray(labels.class_indices()))

    def category_codes(self, rows: Array | None) -> Array:
        """Per category column, integers that are equal where the cells are. Missing is -1."""
        return self.from_table(self.table.category_codes, rows)

    def from_table(self, read: Callable[[Array | None], Array], rows: Array | None) -> Array:
        """Read rows where the table lies, and bring the result to where the sampler computes."""
        home = self.table.home
        with home.activate():
            return self.backend.asarray(read(None if rows is None else home.asarray(rows)))


@dataclass
class ClassData:
    """One class to oversample. Arrays lie in the backend's memory."""

    problem: Problem
    label: Any
    index: int  # among the sorted classes
    n_new: int
    input_rows: Array  # where the table lies
    points: Array  # the class's rows as floats: numeric columns, then flags. NaN is missing
    codec: Codec
    votes: Array | None = None  # per row and category column, the class row whose value it takes
    warnings: list[str] = field(default_factory=list)

    @property
    def backend(self) -> Backend:
        return self.problem.backend

    @property
    def schema(self) -> Schema:
        return self.problem.table.schema

    @property
    def stream(self) -> Stream:
        return Stream(self.problem.key, self.index)

    @property
    def size(self) -> int:
        return len(self.input_rows)

    @property
    def extremes(self) -> Extremes:
        """Of the numeric columns."""
        return self.codec.extremes

    @cached_property
    def rows(self) -> Array:
        """The class's row numbers in the table, ascending."""
        return self.backend.asarray(self.input_rows)

    @cached_property
    def values(self) -> Array:
        """The numeric columns alone."""
        return self.numeric_part(self.points)

    def numeric_part(self, points: Array) -> Array:
        if not len(self.schema.flags):
            return points
        return points[:, : len(self.schema.numeric)].copy()

    def table_points(self, rows: Array | None = None) -> Array:
        """Any rows of the table, or all, encoded as ``points`` is."""
        return self.problem.from_table(lambda at: self.problem.table.encode(at, self.codec), rows)

    def seeds(self, weights: Array | None = None, n_choices: int = 1) -> Seeds:
        """Seeds drawn equally, equally from a mask, or in proportion to one weight per row."""
        every_row = Seeds(self.backend, self.stream, self.size, n_choices=n_choices)
        if weights is None:
            return every_row
        xp = self.backend.xp
        rows = xp.flatnonzero(weights)
        if not len(rows):
            self.warn("the method finds no eligible seed, so all rows are seeds")
            return every_row
        if weights.dtype == bool:
            return replace(every_row, n_seeds=len(rows), rows=rows)
        weights = weights[rows]
        if weights.dtype.kind == "f":  # integers add up the same in any order
            weights = xp.ceil(weights / weights.max() * float(2**40 // (len(rows) * n_choices) + 1))
        cumulative = xp.cumsum(weights.astype(np.int64))
        total = int(cumulative[-1])
        return Seeds(self.backend, self.stream, len(rows), rows, cumulative, total, n_choices)

    def report(self, **attributes: Any) -> None:
        """Set this class's entry in fitted attributes of the sampler."""
        for name, value in attributes.items():
            self.problem.attributes.setdefault(name, {})[self.label] = value

    def warn(self, message: str) -> None:
        """Add to the one warning that a class may give."""
        if message not in self.warnings:
            self.warnings.append(message)
