"""Plans: what a sampler leaves behind for one class. A plan can write any range of its new rows."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from gpusmote.backends import Array, Backend
from gpusmote.backends.protocol import Edges
from gpusmote.streams import Purpose, Stream


@dataclass(frozen=True)
class Seeds:
    """The draw of each new row's donor, and of one of that donor's ``n_choices`` partners."""

    backend: Backend
    stream: Stream
    n_seeds: int
    rows: Array | None = None  # the seeds among the class's rows; None for all
    cumulative_weights: Array | None = None  # of integers; None for equal weights
    total_weight: int = 0
    n_choices: int = 1

    def draw(self, start: int, n: int) -> tuple[Array, Array]:
        """Places among the seeds, and among all pairs of a seed and a choice."""
        bound = (self.total_weight or self.n_seeds) * self.n_choices
        drawn = self.backend.integers(self.stream.of(Purpose.DONORS), start, n, bound)
        places = drawn if self.n_choices == 1 else drawn // self.n_choices
        if self.cumulative_weights is None:
            return places, drawn
        weighted = self.backend.xp.searchsorted(self.cumulative_weights, places, side="right")
        return weighted, drawn + (weighted - places) * self.n_choices

    def rows_at(self, places: Array) -> Array:
        return places if self.rows is None else self.rows.take(places)


@dataclass(frozen=True)
class Plan(ABC):
    seeds: Seeds

    synthesises: ClassVar[bool] = True
    carries_missing: ClassVar[bool] = True  # a new cell is NaN exactly where the donor's is

    @property
    def backend(self) -> Backend:
        return self.seeds.backend

    @property
    def stream(self) -> Stream:
        return self.seeds.stream

    @property
    def bounded(self) -> bool:
        """Whether new values stay within the class's range."""
        return True

    @property
    def scratch_per_row(self) -> int:
        """Bytes of temporaries that ``fill`` needs, which limits the size of a block."""
        return 64

    def donors(self, start: int, n: int) -> Array:
        """The class row that each new row comes from."""
        return self.seeds.rows_at(self.seeds.draw(start, n)[0])

    @abstractmethod
    def fill(self, out: Array, start: int) -> None:
        """Write the numeric columns of new rows ``start`` to ``start + len(out)``."""


@dataclass(frozen=True)
class CopyPlan(Plan):
    """Every column is the donor's."""

    synthesises: ClassVar[bool] = False

    def fill(self, out: Array, start: int) -> None:
        raise TypeError("Copies are taken by the container, in its own dtypes.")


@dataclass(frozen=True)
class ModePlan(Plan):
    """Each cell lies between its column's mode and its minimum or maximum."""

    anchors: Array  # three rows: mode, minimum - mode, maximum - mode

    carries_missing: ClassVar[bool] = False

    @property
    def scratch_per_row(self) -> int:
        return 0

    def fill(self, out: Array, start: int) -> None:
        self.backend.fill_modes(out, self.stream, start, self.anchors)


@dataclass(frozen=True)
class JitterPlan(Plan):
    """The donor plus normal noise, with one scale per column."""

    source: Array
    scales: Array

    @property
    def bounded(self) -> bool:
        return False

    def fill(self, out: Array, start: int) -> None:
        donors = self.donors(start, len(out))
        self.backend.fill_jitter(out, self.stream, start, self.source, donors, self.scales)


@dataclass(frozen=True)
class EdgePlan(Plan):
    """seed + gap * (partner - seed), with the gap uniform on the edge's interval."""

    source: Array  # the class's rows, then any partners from other classes
    partners: Array  # (seeds, choices): rows of the source
    may_be_missing: bool
    gap_starts: Array | None = None  # like partners; None for 0
    gap_widths: Array | None = None  # like partners; None for 1
    per_cell: bool = False
    leaves_range: bool = False

    @property
    def bounded(self) -> bool:
        return not self.leaves_range

    def edges(self, start: int, n: int) -> Edges:
        xp, dtype = self.backend.xp, self.source.dtype
        places, pairs = self.seeds.draw(start, n)
        gaps = xp.zeros(n, dtype) if self.gap_starts is None else self.gap_starts.take(pairs)
        widths = xp.ones(n, dtype) if self.gap_widths is None else self.gap_widths.take(pairs)
        if not self.per_cell:
            gaps += (
                widths * self.backend.gaps(self.stream.of(Purpose.GAPS), start, (n, 1), dtype)[:, 0]
            )
        return Edges(
            self.seeds.rows_at(places),
            self.partners.take(pairs).astype(np.int64, copy=False),
            gaps,
            widths if self.per_cell else None,
            self.may_be_missing,
        )

    def fill(self, out: Array, start: int) -> None:
        self.backend.fill_edges(out, self.stream, start, self.source, self.edges(start, len(out)))
