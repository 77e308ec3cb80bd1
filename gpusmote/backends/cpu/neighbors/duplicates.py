"""Identical rows are searched once. Otherwise a heap of them would tie with each other."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import issparse

from gpusmote._utils.blocks import spans
from gpusmote.backends.arrays import HostArray
from gpusmote.backends.cpu.generate import rows_of
from gpusmote.backends.cpu.neighbors.ranking import BLOCK_CELLS, Search
from gpusmote.backends.cpu.threads import run_on_threads


class Singles:
    """Rows that all differ, or so nearly all that grouping would not pay."""

    def distinct(self, rows: Any) -> Any:
        return rows

    def spread(self, per_group: HostArray) -> HostArray:
        return per_group

    def members_of(self, search: Search, groups: HostArray, k: int) -> HostArray:
        return groups


@dataclass(frozen=True)
class Groups(Singles):
    """Groups of identical rows, numbered in order of their first row."""

    members: HostArray  # group g is members[starts[g]:][:sizes[g]], ascending
    starts: HostArray
    sizes: HostArray
    group_of: HostArray

    def distinct(self, rows: Any) -> Any:
        return _take(rows, self.members[self.starts])

    def spread(self, per_group: HostArray) -> HostArray:
        return per_group.take(self.group_of, axis=0)

    def members_of(self, search: Search, groups: HostArray, k: int) -> HostArray:
        """The nearest k rows, given the nearest groups: those at one distance merge by index."""
        found = np.empty((len(groups), k), np.int64)
        n_rows, width = len(self.members), groups.shape[1]

        def expand(span: slice) -> None:
            near, queries = groups[span].ravel(), np.arange(span.start, span.stop).repeat(width)
            scores = search.scores(queries, near)
            is_new = np.ones(len(near), bool)
            is_new[1:] = (scores[1:] != scores[:-1]) | (queries[1:] != queries[:-1])
            sizes = np.minimum(self.sizes[near], k)
            ends = sizes.cumsum()
            places = np.arange(ends[-1]) + (self.starts[near] - (ends - sizes)).repeat(sizes)
            keys = np.sort((is_new.cumsum() * n_rows).repeat(sizes) + self.members[places])
            found[span] = keys[(ends - sizes)[::width, None] + np.arange(k)] % n_rows

        run_on_threads(expand, spans(len(groups), max(1, BLOCK_CELLS // (4 * k))), search.n_threads)
        return found


def group(rows: Any) -> Singles:
    n_rows = rows.shape[0]
    # Each key is a hash above a row number, so one plain sort brings equal rows together in order.
    index_bits = n_rows.bit_length()
    keys = np.sort(_hashes(rows) >> index_bits << index_bits | np.arange(n_rows, dtype=np.uint64))
    repeats = np.flatnonzero((keys[1:] ^ keys[:-1]) >> index_bits == 0) + 1
    if len(repeats) <= min(n_rows // 20, 500):
        return Singles()

    members = (keys & (1 << index_bits) - 1).astype(np.int64)
    is_first = np.ones(n_rows, bool)
    for span in spans(len(repeats), max(1, BLOCK_CELLS * n_rows // max(1, rows.size))):
        at = repeats[span]  # hashes can collide
        is_first[at] = (_take(rows, members[at]) != _take(rows, members[at - 1])).sum(axis=1) > 0
    starts = np.flatnonzero(is_first)
    sizes = np.diff(starts, append=n_rows)
    order = np.argsort(members[starts])
    numbers, group_of = np.empty_like(order), np.empty_like(members)
    numbers[order] = np.arange(len(order))
    group_of[members] = numbers.repeat(sizes)
    return Groups(members, starts[order], sizes[order], group_of)


def _take(rows: Any, places: HostArray) -> Any:
    return rows[places] if issparse(rows) else rows_of(rows, places)


def _hashes(rows: Any) -> HostArray:
    if issparse(rows):
        columns, places = np.unique(rows.indices, return_inverse=True)
        terms = _hashes(rows.data[:, None]) * _multipliers(len(columns) + 2)[2:][places]
        totals = np.concatenate([np.zeros(1, np.uint64), terms.cumsum()])
        sums: HostArray = np.diff(totals[rows.indptr])
        return sums
    n_words = rows.shape[1] * rows.itemsize // 4
    multipliers = _multipliers(n_words)
    hashes = np.empty(len(rows), np.uint64)
    for span in spans(len(rows), max(1, BLOCK_CELLS // n_words)):
        words = np.ascontiguousarray(rows[span]).view(np.uint32)
        hashes[span] = words.astype(np.uint64) @ multipliers
    return hashes


def _multipliers(n: int) -> HostArray:
    return np.random.PCG64(0).random_raw(n) | np.uint64(1)
