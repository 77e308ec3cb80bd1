"""A container's three faces: the input, what a fit keeps of it, and an output being written."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from gpusmote.backends import Array, Backend, HostArray
from gpusmote.containers import encoding
from gpusmote.containers.encoding import Codec, Decoder, Raw
from gpusmote.containers.schema import Schema, as_index
from gpusmote.core.plans import Plan


class Gaps(NamedTuple):
    """A class's missing cells, in just the numeric columns that have any."""

    slots: HostArray
    mask: Array

    @classmethod
    def of(cls, home: Backend, codec: Codec, points: Array) -> "Gaps | None":
        slots = np.flatnonzero(codec.extremes.has_missing)
        return cls(slots, home.xp.isnan(points[:, as_index(slots)])) if len(slots) else None

    def punch(self, home: Backend, values: Array, donors: Array) -> None:
        """Make new cells missing where their donors' are."""
        mask = home.gather(self.mask, donors)
        if mask.shape != values.shape:
            mask, narrow = home.xp.zeros(values.shape, bool), mask
            mask[:, as_index(self.slots)] = narrow
        home.xp.copyto(values, np.nan, where=mask)


@dataclass(frozen=True)
class Part:
    """All that is needed to write one class's new rows."""

    plan: Plan
    n_new: int
    first: int  # where the class starts among the kept rows
    decoders: Sequence[Decoder] | None  # None where the plan writes final values
    missing: Gaps | None  # None also where the plan carries missing cells itself


class Table(ABC):
    """The input X. It is only read."""

    home: Backend
    n_rows: int
    schema: Schema
    is_sparse = False

    @abstractmethod
    def read(self, rows: Array | None) -> list[Raw]:
        """The cells of each of the schema's groups, for these rows or for all."""

    @abstractmethod
    def category_codes(self, rows: Array | None) -> Array:
        """Per category column, integers that are equal where the cells are. Missing is -1."""

    @abstractmethod
    def layout(self, rows: Array, raws: list[Raw], copies: bool, votes: Array | None) -> "Layout":
        """Keep what outputs will take from these donors: every column if the sampler ``copies``.

        ``votes`` gives, per donor and category column, the input row whose value stands for it.
        """

    @abstractmethod
    def bytes_per_row(self) -> int:
        """The size of an output row, or a lower bound."""

    def encode_class(self, raws: Sequence[Raw], whose: str) -> tuple[Array, Codec]:
        return encoding.fit_codec(self.home, self.schema, raws, whose)

    def encode(self, rows: Array | None, codec: Codec) -> Array:
        """Any rows in a class's encoding."""
        points = encoding.encode(self.home, codec, self.read(rows))
        encoding.finite_extremes(self.home, self.schema, points, encoding.OTHER_ROWS)
        return points

    def part(self, plan: Plan, n_new: int, first: int, codec: Codec, points: Array) -> Part:
        decoders = missing = None
        if plan.synthesises and not codec.is_identity:
            decoders = [
                Decoder.of(self.home, codec, group, plan.bounded, plan.stream)
                for group in self.schema.numeric_groups
            ]
        if plan.synthesises and not plan.carries_missing:
            missing = Gaps.of(self.home, codec, points)
        return Part(plan, n_new, first, decoders, missing)


class Layout(ABC):
    """How to make containers like the input. It holds no reference to the input."""

    @abstractmethod
    def output(self, n_new: int, original: Any) -> "Output":
        """Allocate ``n_new`` rows, to follow the rows of the ``original`` table if there is one."""


class Output(ABC):
    @abstractmethod
    def copying_originals(self) -> AbstractContextManager[None]:
        """Copy the original rows, perhaps while the body writes the new ones."""

    @abstractmethod
    def block_rows(self, part: Part) -> int:
        """How many rows to pass to ``write`` at a time."""

    @abstractmethod
    def write(self, part: Part, start: int, rows: slice) -> None:
        """Write a class's new rows from ``start`` on to these of the output's new rows."""

    @abstractmethod
    def finish(self) -> Any:
        """The container."""
