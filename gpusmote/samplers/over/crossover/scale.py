"""A common scale for columns of any kind: each cell's rank, and how typical it is of its class.

Both come from the sample, by bins. Both are small integers, so every backend adds them up exactly.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from gpusmote.backends import Array, Backend, HostArray
from gpusmote.backends.cpu import CpuBackend
from gpusmote.samplers.over.crossover.sample import Sample, dense

MOST_COLUMNS = 256  # the most varied ones decide which rows are near
N_EDGES = 7  # octiles
N_BINS = 32
MISSING_NUMBER = 2 * N_EDGES + 1
RARE_CATEGORY, MISSING_CATEGORY = N_BINS - 2, N_BINS - 1
PRIOR_ROWS = 10  # smooth the odds of a bin with few rows
TOP_RANK = 128
ODDS_UNITS = 1024


class Binned(NamedTuple):
    """Numbers, and then categories."""

    columns: HostArray  # among the sample's
    is_category: HostArray
    sample: HostArray
    rows: Array  # of all the minorities


def binned(backend: Backend, sample: Sample, n_rows: int) -> Binned:
    columns, parts, n_numbers = _most_varied(sample.cells), [], len(sample.slots)
    if len(numbers := columns[columns < n_numbers]):
        cells = sample.cells[:, numbers]
        edges, slots, points = _octiles(cells), sample.slots[numbers], sample.points
        values = dense(points if len(slots) == points.shape[1] else points[:, slots])
        on_backend = backend.bins(values, backend.asarray(edges.astype(values.dtype)))
        parts.append((CpuBackend(1).bins(cells, edges), on_backend))
    for column in columns[columns >= n_numbers]:
        codes = np.nan_to_num(sample.cells[:, column], nan=-1).astype(np.int64)
        table = _category_bins(codes)
        own = sample.codes[:n_rows, column - n_numbers]
        # Codes past the sample's last are rare, and -1 wraps round to the missing bin.
        on_backend = backend.asarray(table)[backend.xp.minimum(own, len(table) - 2)]
        parts.append((table[codes][:, None], on_backend[:, None]))
    of_sample, of_rows = zip(*parts, strict=True)
    rows = of_rows[0] if len(parts) == 1 else backend.xp.hstack(of_rows)
    return Binned(columns, columns >= n_numbers, np.hstack(of_sample), rows)


def ranks_and_odds(bins: Binned, in_class: HostArray) -> tuple[HostArray, HostArray]:
    """Two tables of (columns, bins): mid-ranks, and log odds of the class.

    Categories rank by their odds, and a missing number is in the middle.
    """
    width = len(bins.columns)
    cells = bins.sample + np.arange(width) * N_BINS
    total, own = (
        np.bincount(part.ravel(), minlength=width * N_BINS).reshape(width, N_BINS)
        for part in (cells, cells[in_class])
    )
    share = max(1, in_class.sum()) / len(in_class)
    odds = np.log((own + PRIOR_ROWS) / ((total - own) * share / (1 - share) + PRIOR_ROWS))

    total[~bins.is_category, MISSING_NUMBER] = 0
    order = np.where(bins.is_category[:, None], odds, 0).argsort(axis=1, kind="stable")
    counts, ranks = np.take_along_axis(total, order, axis=1), np.empty(odds.shape)
    below = counts.cumsum(axis=1) - counts / 2
    np.put_along_axis(ranks, order, below / np.maximum(1, counts.sum(axis=1))[:, None], axis=1)
    ranks[~bins.is_category, MISSING_NUMBER] = 0.5
    return ranks, odds


def points_of(backend: Backend, bins: Array, ranks: HostArray) -> Array:
    """Each cell's rank."""
    points = backend.xp.empty(bins.shape, np.float32)
    _look_up(backend, bins, ranks * TOP_RANK, points.__setitem__)
    return points


def typicality_of(backend: Backend, bins: Array, odds: HostArray) -> Array:
    """Each row's sum of log odds."""
    sums = backend.xp.empty(len(bins), np.float32)
    _look_up(backend, bins, odds * ODDS_UNITS, lambda rows, cells: cells.sum(1, out=sums[rows]))
    return sums


def _look_up(
    backend: Backend, bins: Array, table: HostArray, use: Callable[[slice, Array], object]
) -> None:
    entries = backend.asarray(table.round().astype(np.float32).ravel())
    firsts = backend.asarray(np.arange(bins.shape[1], dtype=np.uint16) * N_BINS)
    backend.for_blocks(lambda rows: use(rows, entries.take(bins[rows] + firsts)), bins.shape, 12)


def _most_varied(cells: HostArray) -> HostArray:
    if cells.shape[1] <= MOST_COLUMNS:
        return np.arange(cells.shape[1])
    changes = np.count_nonzero(np.nan_to_num(cells[1:]) != np.nan_to_num(cells[:-1]), axis=0)
    return np.sort(np.argsort(-changes, kind="stable")[:MOST_COLUMNS])


def _octiles(cells: HostArray) -> HostArray:
    places = np.arange(1, N_EDGES + 1)[:, None] * (~np.isnan(cells)).sum(axis=0) // (N_EDGES + 1)
    return np.take_along_axis(np.sort(cells.T).T, places, axis=0)  # NaN sorts last


def _category_bins(codes: HostArray) -> HostArray:
    """By code, with two more entries: for any later code, and for missing."""
    levels, firsts, counts = np.unique(codes[codes >= 0], return_index=True, return_counts=True)
    commonest = levels[np.lexsort([firsts, -counts])[:RARE_CATEGORY]]
    table = np.full(codes.max() + 3, RARE_CATEGORY, np.uint8)
    table[commonest], table[-1] = np.arange(len(commonest)), MISSING_CATEGORY
    return table
