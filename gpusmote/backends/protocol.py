"""What a backend provides. The abstract methods are the only logic that exists twice."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from gpusmote._utils.blocks import Segments
from gpusmote.backends.arrays import Array, HostArray
from gpusmote.backends.records import Cast, Edges, Extremes, Metric, Parents, ValueSummary
from gpusmote.core.random import Runs

Item = TypeVar("Item")

SCRATCH_BYTES = 32 * 2**20  # for all blocks in flight together
MOST_BINS = 4096
LEAF_ROWS = 64
PROBE_ROWS = 64  # most columns show their kind in this many rows


class Backend(ABC):
    """A place to compute. Matrices are float32 or float64, with NaN for a missing cell.

    The fills write the new rows that ``runs`` names into ``out``, which is a slice of the rows of a
    row-major or column-major matrix. Their per-class arguments have one entry for each run.
    """

    name: str
    is_host: bool
    xp: Any  # numpy or cupy, for work that is not hot

    @abstractmethod
    def activate(self) -> AbstractContextManager[Any]:
        """Make this backend's device the current one."""

    @abstractmethod
    def asarray(self, array: Array) -> Array:
        """The array in this backend's memory, copied only if it lies elsewhere."""

    @abstractmethod
    def has_room(self, n_bytes: int) -> bool:
        """False if an allocation of this size is known not to fit."""

    @abstractmethod
    def block_rows(self, width: int, scratch_per_row: int) -> int:
        """Rows to handle at a time, given the bytes of temporaries that each needs."""

    @abstractmethod
    def blocks(self, classes: Segments, size: int, rows: slice | None = None) -> list[slice]:
        """These rows or all, in blocks of ``size``. A GPU enlarges those, so that they are few."""

    @abstractmethod
    def run(self, task: Callable[[Item], object], items: Sequence[Item], cells: int) -> None:
        """Call ``task`` on each item, in any order. ``cells`` sizes the whole job."""

    @abstractmethod
    def copying(self, pairs: Sequence[tuple[Array, Array]]) -> AbstractContextManager[None]:
        """Assign each source to its target. The copies may overlap the body, and end with it."""

    @abstractmethod
    def count_labels(self, labels: Array) -> tuple[HostArray, HostArray]:
        """The sorted distinct labels and their counts."""

    @abstractmethod
    def select_rows(self, labels: Array, classes: HostArray, n_rows: int) -> Array:
        """The ``n_rows`` row numbers of these sorted classes: class by class, each ascending."""

    @abstractmethod
    def take_rows(self, out: Array, source: Array, rows: Array) -> None:
        """``out[:] = source[rows]``, bit for bit, for any dtype."""

    @abstractmethod
    def take_crossed(self, out: Array, source: Array, parents: Parents) -> None:
        """As ``take_rows`` of the donors, but each crossed cell is the partner's."""

    @abstractmethod
    def bins(self, values: Array, edges: Array) -> Array:
        """Per cell, as a byte: how many of its column's edges it reaches, plus how many it passes.

        So a value that equals an edge has a bin of its own. Missing cells have the last.
        """

    @abstractmethod
    def repeat(self, values: Array, counts: Sequence[int]) -> Array:
        """Each entry of ``values`` as often as its count says."""

    @abstractmethod
    def summarise(self, values: Array) -> ValueSummary:
        """Of a matrix of integers or floats."""

    @abstractmethod
    def class_extremes(self, values: Array, classes: Segments) -> Extremes:
        """The range of each column in each class."""

    @abstractmethod
    def histograms(self, values: Array, classes: Segments, inner_edges: HostArray) -> HostArray:
        """Counts, (classes, bins, columns). A value's bin is the number of edges it reaches."""

    @abstractmethod
    def class_sums(
        self, values: Array, classes: Segments, scaling: HostArray, has_missing: HostArray
    ) -> HostArray:
        """(3, classes, columns): missing cells, and repeatable sums of x and of x * x.

        x = value * scaling[0] - scaling[1] lies between -1 and 1.
        """

    @abstractmethod
    def standardised(self, values: Array, spread: HostArray, farthest: float) -> Array:
        """(values - spread[0]) / spread[1] as float32, up to ``farthest``. Missing cells are 0."""

    @abstractmethod
    def without(self, lists: Array, unwanted: Array | None) -> Array:
        """Each list less its unwanted entry (by default its own number), or else less its last."""

    @abstractmethod
    def integers(self, runs: Runs, firsts: Sequence[int], bounds: Sequence[int]) -> Array:
        """Per row, first + floor(uniform * bound). The bias is under 2e-7 at a billion."""

    @abstractmethod
    def words(self, runs: Runs, width: int) -> Array:
        """The 32-bit random word of each cell."""

    @abstractmethod
    def gaps(self, runs: Runs, width: int, dtype: DTypeLike) -> Array:
        """Each cell's word as a number in [0, 1)."""

    @abstractmethod
    def gaps_and_signs(self, runs: Runs, width: int, dtype: DTypeLike) -> tuple[Array, Array]:
        """Fast-SMOTE's two random matrices: the gaps, and signs of -1 or 1."""

    @abstractmethod
    def fill_modes(self, out: Array, runs: Runs, anchors: Array) -> None:
        """mode + gap * (down or up, by sign), from each run's three rows of ``anchors``."""

    @abstractmethod
    def fill_jitter(
        self, out: Array, runs: Runs, source: Array, donors: Array, noise: Array
    ) -> None:
        """``source[donors]`` plus normals. A run's ``noise`` is their scale, and two limits."""

    @abstractmethod
    def fill_edges(self, out: Array, runs: Runs, source: Array, edges: Edges) -> None:
        """donor + gap * (partner - donor). Where the partner's is missing, the donor's stands."""

    @abstractmethod
    def blend_steps(
        self, draws: Array, intervals: Array, lists: Array, places: Array, dtype: DTypeLike
    ) -> tuple[Array, Array]:
        """Each row's three partners, from the list at its place, and its three gaps.

        Its six ``draws``, which may be overwritten, are stretched over the ``intervals``: a row of
        starts and one of widths. The first three are then the gaps, and the rest index the list.
        """

    @abstractmethod
    def fill_blends(self, out: Array, source: Array, edges: Edges, limits: Array) -> None:
        """As ``fill_edges`` along three edges a row at once, clipped to the two rows of limits."""

    @abstractmethod
    def fill_cast(self, out: Array, runs: Runs, values: Array, cast: Cast) -> None:
        """Round, limit and cast some columns of ``values``, which may be overwritten or be ``out``.

        The other columns of ``out`` stay as they are.
        """

    @abstractmethod
    def nearest(self, queries: Array, points: Array, k: int, metric: Metric) -> Array:
        """Exactly the ``k`` nearest (or farthest) points to each query, in order.

        Ties go to the lower index. No cell is missing, and no squared distance overflows.
        """

    @abstractmethod
    def halve(self, points: Array, draws: Sequence[Array]) -> Array:
        """An order of the rows. Level i sorts 2**i equal runs, each along a line through two rows.

        Its ``draws`` are two numbers in [0, 1) per run, which pick those. Ties keep their order.
        """

    @abstractmethod
    def nearest_in_leaves(self, points: Array, order: Array, n_leaves: int, out: Array) -> None:
        """Fill ``out`` with each row's k nearest others in its leaf, by distances cut to 18 bits.

        Leaves are equal runs of ``order``, of more than k and at most ``LEAF_ROWS`` float32 rows.
        """

    def nearest_or_alike(self, points: Array, classes: Array, rows: Array, k: int) -> Array | None:
        """As ``nearest`` for these rows of the points, or None if the backend has no shortcut.

        A list that would hold only the row's own class may hold any rows nearer than all others.
        """
        return None

    def may_reach(self, queries: Array, points: Array, radius: float) -> Array:
        """False for any queries that are quickly seen to have no point within the radius."""
        return self.xp.ones(len(queries), bool)

    def squared_distances(self, points: Array, rows: Array | None, lists: Array) -> Array:
        """In float64, from each of these rows, or from all, to each row in its list."""
        squares = self.xp.empty(lists.shape)

        def measure(span: slice) -> None:
            origins = points[span] if rows is None else self.gather(points, rows[span])
            origins = origins.astype(np.float64, copy=False)
            for place in range(lists.shape[1]):
                ends = self.gather(points, self.xp.ascontiguousarray(lists[span, place]))
                squares[span, place] = self.squared_norms(ends - origins)

        self.for_blocks(
            measure, (len(lists), points.shape[1]), scratch_per_cell=256 if self.is_host else 32
        )
        return squares

    def squared_norms(self, steps: Array) -> Array:
        return (steps * steps).sum(axis=1)

    def for_blocks(
        self, task: Callable[[slice], object], shape: tuple[int, int], scratch_per_cell: int
    ) -> None:
        """Call ``task`` on blocks of a matrix's rows."""
        n_rows, width = shape
        size = self.block_rows(width, scratch_per_cell * width)
        self.run(task, self.blocks(Segments([n_rows]), size), n_rows * width)

    def gather(self, source: Array, rows: Array) -> Array:
        """``source[rows]`` as a new row-major matrix."""
        out = self.xp.empty((len(rows), source.shape[1]), source.dtype)
        self.take_rows(out, source, rows)
        return out

    def per_row(self, per_class: Array, counts: Sequence[int]) -> Array:
        """As ``repeat``, but a single entry is left to broadcast."""
        return per_class if len(counts) == 1 else self.repeat(per_class, counts)

    def start_summary(self, values: Array) -> Callable[[], ValueSummary]:
        """``summarise``, for a caller that has other work to do before it needs the answer."""
        summary = self.summarise(values)
        return lambda: summary

    def extremes(self, values: Array) -> Extremes:
        return self.class_extremes(values, Segments([len(values)])).at(0)

    def greatest(self, codes: Array) -> HostArray:
        """Of each column of integers below 2**53. CuPy's own ``max`` would use one thread block."""
        found = codes.max(axis=0) if self.is_host else self.extremes(codes.astype(np.float64)).high
        return np.asarray(found, np.int64)

    def uniforms(self, runs: Runs) -> Array:
        """One float64 in [0, 1) per row, from 53 bits."""
        return (self.words(runs, 2).view(np.uint64).ravel() >> 11) * 2.0**-53
