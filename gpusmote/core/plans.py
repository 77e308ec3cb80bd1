"""Plans: what a sampler leaves behind for one class. A plan can write any range of its new rows."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from gpusmote.backends import Array, Backend
from gpusmote.backends.records import Edges
from gpusmote.core.random import Purpose, Stream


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

    def used(self, n_new: int) -> Array | None:
        """The places that the new rows draw, or None if that is likely to be over half of them."""
        if n_new > 0.7 * self.n_seeds:
            return None
        return self.backend.xp.unique(self.draw(0, n_new)[0])

    def all_rows(self) -> Array:
        return self.backend.xp.arange(self.n_seeds) if self.rows is None else self.rows

    def rows_at(self, places: Array) -> Array:
        return places if self.rows is None else self.rows.take(places)


@dataclass(frozen=True)
class ListedSeeds(Seeds):
    """New row i has seed i."""

    def draw(self, start: int, n: int) -> tuple[Array, Array]:
        places = self.backend.xp.arange(start, start + n)
        return places, places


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


@dataclass(frozen=True)
class BlendPlan(Plan):
    """The seed plus three steps, each along an edge drawn from its own part of the seed's list."""

    source: Array  # the class's rows, then any partners from other classes
    partners: Array  # (seeds, choices): rows of the source
    starts: Array  # of each step's uniform share of its edge, then of each step's part of the list
    widths: Array  # likewise
    limits: Array  # two rows: each column's lowest and highest value
    may_be_missing: bool

    @property
    def bounded(self) -> bool:
        return False

    @property
    def scratch_per_row(self) -> int:
        return 256

    def fill(self, out: Array, start: int) -> None:
        places, _ = self.seeds.draw(start, len(out))
        draws = self.backend.gaps(self.stream.of(Purpose.GAPS), start, (len(out), 6), np.float64)
        draws *= self.widths
        draws += self.starts
        choices = draws[:, 3:].astype(np.int64, order="C")
        choices += places[:, None] * self.partners.shape[1]
        partners = self.partners.take(choices).astype(np.int64, copy=False)
        steps = draws[:, :3].astype(out.dtype, order="C")
        edges = Edges(self.seeds.rows_at(places), partners, steps, None, self.may_be_missing)
        self.backend.fill_blends(out, self.source, edges, self.limits)


@dataclass(frozen=True)
class BallPlan(Plan):
    """Uniform in a ball round the seed that reaches a surface point, then cut and flattened."""

    source: Array  # the class's rows, then any surface points from other classes
    surface: Array  # (seeds, choices): rows of the source
    scales: Array  # per column, into the space where the ball is round; 0 holds a column still
    dimensions: int
    truncation: float
    deformation: float

    @property
    def bounded(self) -> bool:
        return False

    @property
    def scratch_per_row(self) -> int:
        return 128 + 6 * int(self.source[0].nbytes)

    def fill(self, out: Array, start: int) -> None:
        backend, xp, n = self.backend, self.backend.xp, len(out)
        places, pairs = self.seeds.draw(start, n)
        centres = backend.gather(self.source, self.seeds.rows_at(places))
        axis = (backend.gather(self.source, self.surface.take(pairs)) - centres) * self.scales
        xp.copyto(axis, 0, where=xp.isnan(axis))
        radius = xp.sqrt(row_sums(axis * axis))
        axis /= xp.where(radius > 0, radius, 1)

        point = backend.normals(self.stream, start, n, (self.scales > 0).astype(out.dtype))
        depth = backend.gaps(self.stream.of(Purpose.GAPS), start, (n, 1), out.dtype)
        length = xp.sqrt(row_sums(point * point))
        point *= depth ** (1 / self.dimensions) / xp.where(length > 0, length, 1)

        along, cut = row_sums(point * axis), self.truncation
        is_cut = along < cut - 1 if cut > 0 else along > cut + 1
        axis *= xp.where(is_cut, -along, along) - (1 - self.deformation) * along
        point *= 1 - self.deformation
        point += axis
        point *= radius
        with np.errstate(over="ignore"):
            point /= xp.where(self.scales > 0, self.scales, 1)
            point += centres
        largest = np.finfo(out.dtype).max
        out[...] = xp.clip(point, -largest, largest, out=point)


def row_sums(terms: Array) -> Array:
    """Each row's sum, as a column. It overwrites ``terms``.

    The order of additions is fixed. That of a library's own sum may change with the number of rows.
    """
    width = terms.shape[1]
    while width > 1:
        half = width // 2
        terms[:, :half] += terms[:, width - half : width]
        width -= half
    return terms[:, :1].copy()
