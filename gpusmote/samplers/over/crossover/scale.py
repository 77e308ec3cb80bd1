"""A common scale for columns of any kind: each cell's rank, and how typical it is of its class.

Both come from the sample, by bins. Both are small integers, so every backend adds them up exactly.
"""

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


def ranks_and_odds(bins: Binned, in_class: HostArray, weights: HostArray) -> HostArray:
    """Two tables of (columns, bins): mid-ranks, and weighted log odds of the class.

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
    return (
        np.array([ranks * TOP_RANK, odds * weights[:, None] * ODDS_UNITS])
        .round()
        .astype(np.float32)
    )


def looked_up(backend: Backend, bins: Array, tables: HostArray) -> tuple[Array, Array]:
    """Each cell's rank, and each row's sum of log odds."""
    xp, (n_rows, width) = backend.xp, bins.shape
    ranks, odds = backend.asarray(tables.reshape(2, -1))
    points, typicality = xp.empty(bins.shape, np.float32), xp.empty(n_rows, np.float32)
    firsts = backend.asarray(np.arange(width) * N_BINS)

    def look_up(rows: slice) -> None:
        cells = bins[rows] + firsts
        points[rows], typicality[rows] = ranks.take(cells), odds.take(cells).sum(axis=1)

    backend.for_blocks(look_up, bins.shape, scratch_per_cell=12)
    return points, typicality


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
