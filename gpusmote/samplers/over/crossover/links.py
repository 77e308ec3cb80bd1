"""Which columns go together, so that a new row must take them all from one real row."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy.linalg.lapack import dpotrf
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from gpusmote._utils.blocks import spans

Floats = NDArray[np.floating]
Mask = NDArray[np.bool_]
Indices = NDArray[np.intp]
Links = tuple[Indices, Indices]  # column first[i] goes with column second[i]

STRONG = (0.7, 0.85, 0.95, 0.99)  # the least association that is a link, and its fallbacks
LARGEST_SHARE = 0.75  # of the columns; with more in one group, new rows are nearly copies
BLOCK_CELLS = 2**21
RANKED_CELLS = 2**14  # at a time, so that the temporaries stay in the cache
SUM_COLUMNS = 256  # sums are sought within runs of this many columns, since the cost is cubic


def evidence_for(n_columns: int) -> float:
    """A link needs odds of about e to this power against chance. They grow with the pairs tried."""
    return 2 * math.log(max(1, n_columns)) + 5


def column_groups(
    sample: Floats, is_category: Mask, positions: Indices, n_columns: int, known: Links
) -> Indices:
    """A group number for each column, from a sample of those at ``positions`` and the known links.

    In the sample, NaN is missing and categories are codes. Columns are linked by a rule (one is
    never above the other, or they are the terms of a sum), or by strong association between their
    values or their missing cells. A link must be too clear to be chance. Columns joined by any path
    of links form a group. If one group would hold most of them, association must be stronger.
    """
    ruled = _joined(np.arange(n_columns), np.arange(n_columns), iter([known]))
    if len(positions) < 2:
        return ruled
    # Shuffled, since in a sorted table adjacent rows are alike for another reason.
    columns = np.ascontiguousarray(np.random.default_rng(0).permutation(sample).T)
    evidence = evidence_for(len(columns))
    ranks, n_levels = _centred_ranks(columns)

    amounts = np.flatnonzero(~is_category & (n_levels > 2))
    numbers = np.flatnonzero(~is_category & (n_levels > 1))
    ruled = _joined(ruled, positions[amounts], _bounded(columns[amounts], evidence))
    ruled = _joined(ruled, positions[numbers], _summed(columns[numbers]))

    # Whether a cell is missing is one more flag, which belongs to that cell's column.
    is_missing = np.isnan(columns)
    incomplete = np.flatnonzero(is_missing.any(axis=1))
    owners = np.concatenate([positions, positions[incomplete]])
    ranks = np.vstack([ranks, _centred_ranks(is_missing[incomplete] * 1.0)[0]])
    nominal = np.flatnonzero(is_category & (n_levels > 2))  # two categories are as good as a flag
    ordered = np.delete(np.arange(len(ranks)), nominal)
    for strong in STRONG:
        groups = _joined(ruled, owners[ordered], _correlated(ranks[ordered], strong, evidence))
        groups = _joined(groups, owners, _decided(columns, ranks, nominal, strong, evidence))
        largest, by_rules = (np.bincount(found[positions]).max() for found in (groups, ruled))
        if largest <= max(LARGEST_SHARE * len(columns), by_rules):
            break
    return groups


def order_rules(sample: Floats) -> list[tuple[int, int]]:
    """The pairs of numeric columns in which the first is never above the second."""
    columns = np.ascontiguousarray(np.random.default_rng(0).permutation(sample).T)
    found = _bounded(columns, evidence_for(len(columns))) if len(columns) else ()
    return [pair for first, second in found for pair in zip(first, second, strict=True)]


def _joined(groups: Indices, among: Indices, found: Iterator[Links]) -> Indices:
    """The groups after more links, which are given as places in ``among``."""
    for first, second in found:
        ends = groups[among[first]], groups[among[second]]
        if (ends[0] != ends[1]).any():
            graph = coo_array((np.ones(len(first), bool), ends), (groups.max() + 1,) * 2)
            groups = connected_components(graph, directed=False)[1].astype(np.intp)[groups]
    return groups


def _blocks(count: int, cells_each: int) -> list[slice]:
    return spans(count, max(1, BLOCK_CELLS // max(1, cells_each)))


def _centred_ranks(columns: Floats) -> tuple[Floats, Indices]:
    """Ranks with mean 0 and length 1, and 0 where missing; and how many values each column has."""
    ranks, n_levels = np.zeros(columns.shape, np.float32), np.zeros(len(columns), np.intp)
    n_rows = columns.shape[1]
    for block in spans(len(columns), max(1, RANKED_CELLS // n_rows)):
        starts = np.arange(block.stop - block.start) * n_rows
        order = (columns[block].argsort(axis=1) + starts[:, None]).ravel()
        values = columns[block].take(order)  # each column's in turn, ascending and then the missing
        is_first = np.r_[True, values[1:] != values[:-1]]
        is_first[starts] = True
        firsts = np.flatnonzero(is_first)
        counts, is_level = np.diff(firsts, append=len(values)), ~np.isnan(values.take(firsts))
        own = firsts.searchsorted(starts)  # where each column's levels begin
        n_own = np.diff(own, append=len(firsts))
        middles = starts + np.add.reduceat(counts * is_level, own) / 2
        centred = (firsts + counts / 2 - middles.repeat(n_own)) * is_level  # ties share their mean
        lengths = np.sqrt(np.add.reduceat(counts * centred**2, own))
        centred /= np.where(lengths, lengths, 1).repeat(n_own)
        ranks[block].ravel()[order] = centred.repeat(counts)
        n_levels[block] = np.add.reduceat(is_level, own, dtype=np.intp)
    return ranks, n_levels


def _support(ranks: Floats) -> Floats:
    """How many rows' worth of evidence each column has: two, if it is the same in all but two."""
    squares = ranks * ranks
    support: Floats = squares.sum(axis=1) ** 2 / ((squares * squares).sum(axis=1) + 1e-30)
    return support


def _correlated(ranks: Floats, strong: float, evidence: float) -> Iterator[Links]:
    """Spearman's correlation, where enough rows bear it out."""
    support = _support(ranks)
    by_chance = np.sqrt(1 - np.exp(-2 * evidence / np.maximum(support, 1)))
    least = np.where(support < evidence / 2, np.inf, np.maximum(strong, by_chance))
    for block in _blocks(len(ranks), len(ranks)):
        rest = slice(block.start, None)
        strength = np.abs(ranks[block] @ ranks[rest].T)
        first, second = np.nonzero((strength > least[block, None]) & (strength > least[rest]))
        yield first + block.start, second + block.start


def _decided(
    columns: Floats, ranks: Floats, nominal: Indices, strong: float, evidence: float
) -> Iterator[Links]:
    """Columns that a category decides: two rows of one category are far more alike than any two.

    Unlike Cramer's V and the correlation ratio, this does not rise with the number of categories.
    An identifier has no two such rows, and so decides nothing.
    """
    rows = np.ascontiguousarray(ranks.T)

    def unlikeness(one: Indices, other: Indices) -> Floats:
        steps = rows[one] - rows[other]
        steps[:, nominal] = steps[:, nominal] != 0
        return np.abs(steps.T)

    for category in nominal:
        order = columns[category].argsort(kind="stable")
        at = np.flatnonzero(columns[category, order[:-1]] == columns[category, order[1:]])
        one, other = order[at], order[at + 1]
        within, by_chance = unlikeness(one, other), unlikeness(one, np.sort(other))
        share = np.minimum(1 - strong**2, 1 - np.sqrt(2 * evidence / (_support(by_chance) + 1e-9)))
        decided = np.flatnonzero((within**2).sum(axis=1) < share * (by_chance**2).sum(axis=1))
        yield np.full_like(decided, category), decided


def _bounded(columns: Floats, evidence: float) -> Iterator[Links]:
    """``a <= b`` in every row, though it would often fail if each came from a different row."""
    n_rows = columns.shape[1]
    filled = np.where(np.isnan(columns), -np.inf, columns)
    low, high, peaks = np.fmin.reduce(columns, axis=1), filled.max(axis=1), filled.argmax(axis=1)
    for block in _blocks(len(columns), len(columns)):
        # The row where a column peaks rules out most pairs, even in a table that is mostly zeros.
        possible = (high[block, None] > low) & ~(high[block, None] > columns[:, peaks[block]].T)
        first, second = np.nonzero(possible)
        first += block.start
        start = 0
        while start < n_rows and len(first):  # the fewer pairs remain, the more rows at a time
            rows = slice(start, start + min(start + 4, max(1, BLOCK_CELLS // len(first))))
            holds = ~(columns[first, rows] > columns[second, rows]).any(axis=1)
            first, second, start = first[holds], second[holds], rows.stop
        for pairs in _blocks(len(first), n_rows):
            a, b = columns[first[pairs]], columns[second[pairs]]
            # Only rows that have both count, or columns that are never both present would link.
            broken = (a > np.roll(b, 1, axis=1)) & ~np.isnan(b)
            telling = broken.sum(axis=1) >= evidence
            yield first[pairs][telling], second[pairs][telling]


def _summed(columns: Floats) -> Iterator[Links]:
    """The terms of an exact linear relation, such as ``total = a + b``, among complete columns."""
    complete = np.flatnonzero(np.isfinite(columns).all(axis=1))
    width = min(SUM_COLUMNS, columns.shape[1] // 8)  # with too few rows, anything is a sum
    for start in range(0, len(complete) if width > 1 else 0, max(1, width)):
        among = complete[start : start + width]
        scaled = columns[among] / np.abs(columns[among]).max(axis=1, keepdims=True)
        # Two columns that vary in the same one or two rows are proportional by chance.
        middle = np.sort(scaled)[:, [(scaled.shape[1] - 1) // 2, scaled.shape[1] // 2]]
        varied = (scaled != middle.mean(axis=1, keepdims=True)).sum(axis=1) >= 5
        if varied.sum() > 1:
            correlations = np.corrcoef(scaled[varied])
            if dpotrf(correlations - 1e-7 * np.eye(len(correlations)))[1] == 0:
                continue  # Cholesky shows, far sooner than eigh, that no variance is that small
            variances, directions = np.linalg.eigh(correlations)
            relations = directions[:, variances < 1e-9]
            # The projector does not depend on the basis, so it keeps separate relations apart.
            first, second = np.nonzero(np.abs(relations @ relations.T) > 1e-4)
            yield among[varied][first], among[varied][second]
