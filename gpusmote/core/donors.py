"""The draw of each new row's donor: the real row of its class that it comes from."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field

from gpusmote._utils.blocks import Segments
from gpusmote.backends import Array, Backend
from gpusmote.core.random import Purpose, Runs


@dataclass(frozen=True)
class Donors(ABC):
    backend: Backend
    warnings: tuple[str, ...] = field(default=(), kw_only=True)  # where the method had to give way

    @abstractmethod
    def rows_of(self, runs: Runs) -> Array:
        """Each new row's donor, among the rows of all the minorities."""


@dataclass(frozen=True)
class UniformDonors(Donors):
    """For every minority at once. Each row of a class is as likely as any other."""

    minorities: Segments

    def rows_of(self, runs: Runs) -> Array:
        firsts, sizes = self.minorities.starts[runs.classes], self.minorities.sizes[runs.classes]
        return self.backend.integers(runs.of(Purpose.DONORS), firsts, sizes)


@dataclass(frozen=True)
class ClassDonors(Donors):
    """For one minority. Each draw also picks one of the donor's ``n_choices`` partners."""

    first: int  # where the class starts among the rows of all the minorities
    n_donors: int
    rows: Array | None = None  # the donors among the class's rows; None for all
    cumulative_weights: Array | None = None  # of integers; None for equal weights
    total_weight: int = 0
    n_choices: int = 1

    def draw(self, runs: Runs) -> tuple[Array, Array]:
        """Places among the donors, and among all pairs of a donor and a choice."""
        bound = (self.total_weight or self.n_donors) * self.n_choices
        drawn = self.backend.integers(runs.of(Purpose.DONORS), [0], [bound])
        places = drawn if self.n_choices == 1 else drawn // self.n_choices
        if self.cumulative_weights is None:
            return places, drawn
        weighted = self.backend.xp.searchsorted(self.cumulative_weights, places, side="right")
        return weighted, drawn + (weighted - places) * self.n_choices

    def rows_of(self, runs: Runs) -> Array:
        rows = self.rows_at(self.draw(runs)[0])
        return rows + self.first if self.first else rows

    def all_rows(self) -> Array:
        return self.backend.xp.arange(self.n_donors) if self.rows is None else self.rows

    def rows_at(self, places: Array) -> Array:
        """As rows of the class."""
        return places if self.rows is None else self.rows.take(places)


@dataclass(frozen=True)
class ListedDonors(ClassDonors):
    """New row i has donor i. Rows past the last start the list again."""

    def draw(self, runs: Runs) -> tuple[Array, Array]:
        places = (self.backend.xp.arange(runs.n_rows) + runs.starts[0]) % self.n_donors
        return places, places
