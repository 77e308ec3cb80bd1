"""Plans: what a sampler leaves behind. A plan can write any range of its new rows.

One plan serves all the minorities, or there is one for each where each has its own search.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import numpy as np

from gpusmote.backends import Array, Backend
from gpusmote.backends.records import Edges, Parents
from gpusmote.core.donors import ClassDonors, Donors
from gpusmote.core.random import Purpose, Runs
from gpusmote.neighbors.cosine import UnitRows


@dataclass(frozen=True)
class Plan(ABC):
    donors: Donors
    _: KW_ONLY
    bounded: bool = True  # new values stay within their class's range
    other_rows: Array | None = None  # the table rows that follow the class's in a plan's source
    votes: Array | None = None  # per row and category column, the class row whose value it takes
    unit_rows: UnitRows | None = None  # what ``keep_lengths`` needs, if it has anything to do
    attributes: Mapping[str, Any] = field(default_factory=dict)  # this class's entries in them

    @property
    def backend(self) -> Backend:
        return self.donors.backend

    @property
    def scratch_per_row(self) -> int:
        """Bytes of temporaries that ``fill`` needs, which limits the size of a block."""
        return 64

    @property
    def n_partners(self) -> int:
        return 0

    @property
    def n_parents(self) -> int:
        return 1 + self.n_partners + (0 if self.votes is None else int(self.votes.shape[1]))

    def partners_of(self, runs: Runs) -> Array | None:
        """Each new row's partners, as rows of its class and then of ``other_rows``."""
        return None

    def parents(self, runs: Runs) -> Parents:
        """Where real cells come from, as rows of all the minorities."""
        return Parents(self.donors.rows_of(runs))

    def keep_lengths(self, filled: Array, runs: Runs) -> None:
        """Under the cosine metric, bring these new rows back to unit length."""
        if self.unit_rows is not None:
            assert isinstance(self.donors, ClassDonors)
            donors = self.donors.rows_at(self.donors.draw(runs)[0])
            self.unit_rows.stretch(self.backend, filled, donors)

    @abstractmethod
    def fill(self, out: Array, runs: Runs) -> None:
        """Write the numeric columns of these new rows."""


@dataclass(frozen=True)
class CopyPlan(Plan):
    """Every cell is a real one."""

    def fill(self, out: Array, runs: Runs) -> None:
        raise TypeError("Copies are taken by the container, in its own dtypes.")


@dataclass(frozen=True)
class ModePlan(Plan):
    """Each cell lies between its column's mode and its minimum or maximum."""

    anchors: Array  # three rows for each class: mode, minimum - mode, maximum - mode

    @property
    def scratch_per_row(self) -> int:
        return 0

    def fill(self, out: Array, runs: Runs) -> None:
        self.backend.fill_modes(out, runs, self.anchors[runs.classes])


@dataclass(frozen=True)
class JitterPlan(Plan):
    """The donor plus normal noise."""

    source: Array  # the rows of all the minorities
    noise: Array  # three rows for each class: the scale, the lowest value and the highest

    def fill(self, out: Array, runs: Runs) -> None:
        donors = self.donors.rows_of(runs)
        self.backend.fill_jitter(out, runs, self.source, donors, self.noise[runs.classes])


@dataclass(frozen=True)
class PartnerPlan(Plan):
    """For one class, whose donors each have a list of partners to draw from."""

    donors: ClassDonors
    source: Array  # the class's rows, then any ``other_rows``
    partners: Array  # (donors, choices): rows of the source

    @property
    def n_partners(self) -> int:
        return 1

    def partners_of(self, runs: Runs) -> Array:
        return self.partners.take(self.donors.draw(runs)[1])[:, None]


@dataclass(frozen=True)
class EdgePlan(PartnerPlan):
    """donor + gap * (partner - donor), with the gap uniform on the edge's interval."""

    may_be_missing: bool
    gap_starts: Array | None = None  # like partners; None for 0
    gap_widths: Array | None = None  # like partners; None for 1
    per_cell: bool = False
    limits: Array | None = None  # two rows: each column's lowest and highest value

    def edges(self, runs: Runs) -> Edges:
        xp, dtype, n = self.backend.xp, self.source.dtype, runs.n_rows
        places, pairs = self.donors.draw(runs)
        widths = None if self.gap_widths is None else self.gap_widths.take(pairs)
        if self.per_cell:
            gaps, widths = xp.zeros(n, dtype), xp.ones(n, dtype) if widths is None else widths
        else:
            gaps = self.backend.gaps(runs.of(Purpose.GAPS), 1, dtype)[:, 0]
            gaps, widths = gaps if widths is None else widths * gaps, None
        if self.gap_starts is not None:
            gaps += self.gap_starts.take(pairs)
        partners = self.partners.take(pairs).astype(np.int64, copy=False)
        return Edges(self.donors.rows_at(places), partners, gaps, widths, self.may_be_missing)

    def fill(self, out: Array, runs: Runs) -> None:
        self.backend.fill_edges(out, runs, self.source, self.edges(runs))
        if self.limits is not None:
            self.backend.xp.clip(out, *self.limits, out=out)


@dataclass(frozen=True)
class BlendPlan(PartnerPlan):
    """The donor plus three steps, each along an edge drawn from its own part of the list."""

    intervals: Array  # starts and widths: of each step's gap, then of its part of the list
    limits: Array  # two rows: each column's lowest and highest value
    may_be_missing: bool

    @property
    def scratch_per_row(self) -> int:
        return 256

    def edges(self, runs: Runs) -> Edges:
        places, _ = self.donors.draw(runs)
        draws = self.backend.gaps(runs.of(Purpose.GAPS), 6, np.float64)
        partners, gaps = self.backend.blend_steps(
            draws, self.intervals, self.partners, places, self.source.dtype
        )
        return Edges(self.donors.rows_at(places), partners, gaps, None, self.may_be_missing)

    @property
    def n_partners(self) -> int:
        return 2 if self.other_rows is None else 3

    def partners_of(self, runs: Runs) -> Array:
        return self.edges(runs).partners[:, : self.n_partners]

    def fill(self, out: Array, runs: Runs) -> None:
        self.backend.fill_blends(out, self.source, self.edges(runs), self.limits)
