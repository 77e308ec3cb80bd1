"""The cosine metric: rows are compared by their directions, and unit rows give unit rows."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy import sparse

from gpusmote._utils.columns import columns_of, row_sums, set_columns
from gpusmote.backends import Array, Backend, HostArray
from gpusmote.backends.moments import moments

if TYPE_CHECKING:
    from gpusmote.containers.schema import Schema

UNIT_TOLERANCE = 0.01  # covers rows that were stored as bfloat16, or to three decimals


def directions(backend: Backend, rows: Array, time_slots: list[int]) -> Array:
    """Rows at unit length, where Euclidean distances rank as cosine distances do.

    A missing cell takes its column's mean. Times have no natural zero, and so do not count. Rows of
    zeros point along a further column, at a right angle to all others.
    """
    if sparse.issparse(rows):
        return _sparse_directions(rows)
    xp, extremes = backend.xp, backend.extremes(rows)
    points, is_zero = xp.empty(rows.shape, rows.dtype), xp.empty((len(rows), 1), bool)
    has_missing = extremes.has_missing.any()
    means = backend.asarray(moments(backend, rows, extremes).mean) if has_missing else None

    def convert(span: slice) -> None:
        block = rows[span].astype(np.float64)
        if has_missing:
            xp.copyto(block, means, where=xp.isnan(block))
        for slot in time_slots:
            block[:, slot] = 0
        largest = xp.abs(block).max(axis=1, keepdims=True)
        is_zero[span] = largest == 0
        block /= largest + is_zero[span]  # so that squares neither overflow nor vanish
        points[span] = block / (xp.sqrt(row_sums(block * block)) + is_zero[span])

    backend.for_blocks(convert, rows.shape, scratch_per_cell=24)
    return xp.hstack([points, is_zero.astype(rows.dtype)]) if is_zero.any() else points


def _sparse_directions(rows: Array) -> Array:
    points, n_entries = rows.astype(np.float64), np.diff(rows.indptr)
    largest = abs(points).max(axis=1).toarray().ravel()
    is_zero = largest == 0
    points.data /= (largest + is_zero).repeat(n_entries)
    points.data /= (np.sqrt(points.power(2).sum(axis=1)) + is_zero).repeat(n_entries)
    if is_zero.any():
        points = sparse.hstack([points, sparse.csr_array(is_zero[:, None])], format="csr")
    return points.astype(rows.dtype)


class UnitRows(NamedTuple):
    """A class whose rows have unit length. Each new row is stretched to its donor's length.

    Only continuous columns stretch. A flag is the donor's, and so adds the same to both lengths.
    """

    slots: HostArray  # the continuous columns, among the numeric ones
    lengths: Array  # of the class's rows, over those columns

    @classmethod
    def of(cls, backend: Backend, schema: "Schema", points: Array) -> "UnitRows | None":
        """None unless all but the zero rows have unit length, with or without other columns."""
        slots = np.flatnonzero(~schema.is_rounded)
        if not len(slots):
            return None
        own, has_missing = _lengths(backend, points, slots)
        if _are_unit(own, has_missing):
            return cls(slots, own)
        every = np.delete(np.arange(points.shape[1]), schema.time_slots)
        is_unit = len(every) > len(slots) and _are_unit(*_lengths(backend, points, every))
        return cls(slots, own) if is_unit else None

    def stretch(self, backend: Backend, values: Array, donors: Array) -> None:
        """Change these new rows in place. ``donors`` are rows of the class."""
        found = _lengths(backend, values, self.slots)[0]
        factors = (self.lengths[donors] / (found + (found == 0))).astype(values.dtype)
        if sparse.issparse(values):
            is_stretched = np.isin(values.indices, self.slots, kind="table")
            values.data *= np.where(is_stretched, factors.repeat(np.diff(values.indptr)), 1)
        elif len(self.slots) == values.shape[1]:
            values *= factors[:, None]
        else:
            set_columns(values, self.slots, columns_of(values, self.slots) * factors[:, None])


def _are_unit(lengths: Array, has_missing: Array) -> bool:
    is_unit = abs(lengths - 1) <= UNIT_TOLERANCE
    return bool(is_unit.any() & (is_unit | (lengths == 0) | has_missing & (lengths < 1)).all())


def _lengths(backend: Backend, rows: Array, slots: HostArray) -> tuple[Array, Array]:
    """Each row's length over its cells in these columns, and whether any of them is missing."""
    xp, n_rows = backend.xp, rows.shape[0]
    if sparse.issparse(rows):
        part = rows[:, slots].tocoo()
        is_missing = np.isnan(part.data)
        with np.errstate(over="ignore"):
            squares = np.where(is_missing, 0, part.data).astype(np.float64) ** 2
        totals, n_missing = (np.bincount(part.row, w, n_rows) for w in (squares, is_missing))
        return np.sqrt(totals), n_missing > 0
    lengths, has_missing = xp.empty(n_rows), xp.empty(n_rows, bool)

    def measure(span: slice) -> None:
        cells = columns_of(rows[span], slots)
        with np.errstate(over="ignore"):
            squares = cells * cells
            is_missing = xp.isnan(squares)
            xp.copyto(squares, 0, where=is_missing)
            lengths[span] = xp.sqrt(row_sums(squares)[:, 0])
        has_missing[span] = is_missing.any(axis=1)

    backend.for_blocks(measure, rows.shape, scratch_per_cell=20)
    return lengths, has_missing
