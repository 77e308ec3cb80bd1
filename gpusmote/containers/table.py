"""What every container of X offers: reading it, and writing more like it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from gpusmote._utils.blocks import Segments
from gpusmote.backends import Array, Backend, HostArray
from gpusmote.containers.columns import Column
from gpusmote.containers.decoding import Decoder, MissingCells, Rounding
from gpusmote.containers.encoding import Encoding, Raw, encode, exact_ranges, refuse_infinity
from gpusmote.containers.schema import Schema, Storage
from gpusmote.containers.summary import ColumnSummary
from gpusmote.containers.wrappers import Wrapper
from gpusmote.core.plans import Plan
from gpusmote.core.random import Runs


class Synthesis(NamedTuple):
    """What turns the floats that a plan writes into cells."""

    rounding: Rounding | None
    decoders: Sequence[Decoder]  # none where the floats are the cells
    missing: MissingCells | None  # for a plan that does not carry its donors' missing cells over
    donor_positions: HostArray


@dataclass(frozen=True, eq=False)
class Table(ABC):
    """The input X, or some rows of it. It is only read."""

    data: Any
    home: Backend
    wrapper: Wrapper
    schema: Schema

    is_sparse: ClassVar[bool] = False

    @staticmethod
    @abstractmethod
    def summarise(data: Any, home: Backend, wanted: HostArray, decided: HostArray) -> ColumnSummary:
        """Of the ``wanted`` columns. The numbers of those that are ``decided`` need not be read."""

    @classmethod
    def start_summary(
        cls, data: Any, home: Backend, wanted: HostArray, decided: HostArray
    ) -> Callable[[], ColumnSummary]:
        """``summarise``, for a caller that has other work to do before it needs the answer."""
        summary = cls.summarise(data, home, wanted, decided)
        return lambda: summary

    def starting_output(self, n_new: int) -> AbstractContextManager["Table"]:
        """The table, for one output of all its rows and ``n_new`` more. A GPU begins to copy."""
        return nullcontext(self)

    @staticmethod
    def storages(data: Any, wanted: HostArray, summary: ColumnSummary) -> Mapping[Storage, Any]:
        """The positions of the ``wanted`` columns that read as numbers, by how they do."""
        is_numeric = data.dtype.kind in "fiub"
        return {Storage(data.dtype, in_place=True): np.flatnonzero(wanted)} if is_numeric else {}

    @property
    def n_rows(self) -> int:
        return int(self.data.shape[0])

    @abstractmethod
    def take(self, rows: Array) -> Self:
        """A copy of these rows."""

    @abstractmethod
    def container(self) -> Any:
        """The rows as the user would have them, without a copy."""

    @abstractmethod
    def read(self) -> list[Raw]:
        """The cells of each of the schema's groups."""

    @abstractmethod
    def columns(self, positions: Sequence[int]) -> list[Column]:
        """These columns, each by itself."""

    @abstractmethod
    def category_codes(self, *, strict: bool = True) -> Array:
        """Per category column, integers that are equal where the cells are. Missing is -1.

        Of two values, the greater is 1. Unless ``strict``, values that cannot be compared are 0.
        """

    @abstractmethod
    def with_votes(self, votes: Array) -> Self:
        """The table with each category cell taken from the row that ``votes`` gives for it."""

    @abstractmethod
    def layout(self, donors: Self, synthesis: Synthesis | None) -> "Layout":
        """For outputs like this table, whose new rows are all real cells unless ``synthesis``.

        ``donors`` has every column, or only those at the synthesis's ``donor_positions``.
        """

    @abstractmethod
    def bytes_per_row(self) -> int:
        """The size of an output row, or a lower bound."""

    def class_bytes(self, classes: Segments) -> list[int]:
        """The same for a new row of each class, whose text may be far longer than most."""
        return [self.bytes_per_row()] * len(classes)

    def telling_positions(self) -> HostArray:
        """The columns that read as numbers, those likely to show most first."""
        return self.schema.measured

    def encode_classes(self, classes: Segments, labels: Sequence[Any]) -> tuple[Array, Encoding]:
        """Choose an encoding for each class of these rows, and apply it."""
        home, schema, raws = self.home, self.schema, self.read()
        points = encode(home, Encoding.plain(schema), raws, Segments([self.n_rows]))
        ranges = home.class_extremes(points[:, : len(schema.numeric)], classes)
        refuse_infinity(schema, (ranges.low == -np.inf) | (ranges.high == np.inf), labels)
        encoding = Encoding.of(schema, exact_ranges(home, schema, raws, classes, ranges))
        return (points if encoding.is_plain else encode(home, encoding, raws, classes)), encoding

    def encode(self, encoding: Encoding) -> Array:
        """All rows, in one class's encoding."""
        points = self._floats(encoding)
        low, high, _ = self.home.extremes(points[:, : len(self.schema.numeric)])
        refuse_infinity(self.schema, ((low == -np.inf) | (high == np.inf))[None], None)
        return points

    def limits(self, encoding: Encoding) -> HostArray:
        """The lowest and highest encoded value of each numeric column, over all rows."""
        values = self._floats(encoding)[:, : len(self.schema.numeric)]
        limits: HostArray = self.home.extremes(values).limits()
        return limits

    def _floats(self, encoding: Encoding) -> Array:
        return encode(self.home, encoding, self.read(), Segments([self.n_rows]))


class Layout(ABC):
    """How to make containers like the input. It holds no reference to the input."""

    @abstractmethod
    def output(self, n_new: int, original: Any) -> "Output":
        """Allocate ``n_new`` rows, to follow the rows of the ``original`` table if there is one."""


class Output(ABC):
    width: int  # cells in a row, which size the work

    @abstractmethod
    def copying_originals(self) -> AbstractContextManager[None]:
        """Copy the original rows, perhaps while the body writes the new ones."""

    @abstractmethod
    def block_rows(self, plan: Plan) -> int:
        """How many rows to pass to ``write`` at a time."""

    @abstractmethod
    def write(self, plan: Plan, runs: Runs, rows: slice) -> None:
        """Write the new rows that ``runs`` names to these of the output's new rows."""

    @abstractmethod
    def finish(self) -> Any:
        """The container."""
