"""Cutting rows into blocks."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from itertools import accumulate, pairwise
from typing import Any, NamedTuple


def spans(stop: int, size: int, start: int = 0) -> list[slice]:
    """Cut ``range(start, stop)`` into slices of at most ``size``."""
    return [slice(first, min(first + size, stop)) for first in range(start, stop, size)]


def even_spans(rows: slice, size: int) -> list[slice]:
    """As ``spans``, but of one size and, if several, even in number, so threads finish together."""
    n_rows = rows.stop - rows.start
    count = -(-n_rows // size)
    return spans(rows.stop, -(-n_rows // (count + count % 2)) if count > 1 else size, rows.start)


def spaced(xp: Any, n_rows: int, most: int) -> Any:
    """Evenly spaced rows, as an array of ``xp``'s."""
    size = min(n_rows, most)
    return xp.arange(size) * n_rows // max(1, size)


class Overlap(NamedTuple):
    """The classes that a block covers, and where and how long its part of each is."""

    classes: slice
    starts: list[int]
    lengths: list[int]


class Segments:
    """Rows that stand class by class, given each class's size."""

    def __init__(self, sizes: Iterable[int]) -> None:
        self.sizes = list(sizes)
        self.starts = [0, *accumulate(self.sizes)]
        self.n_rows = self.starts[-1]

    def __len__(self) -> int:
        return len(self.sizes)

    def rows(self, classes: slice) -> slice:
        return slice(self.starts[classes.start], self.starts[classes.stop])

    def overlap(self, rows: slice) -> Overlap:
        if rows.start == rows.stop:
            return Overlap(slice(0, 0), [], [])
        first, end = bisect_right(self.starts, rows.start) - 1, bisect_left(self.starts, rows.stop)
        edges = rows.start, *self.starts[first + 1 : end], rows.stop
        starts = [rows.start - self.starts[first]] + [0] * (end - first - 1)
        return Overlap(slice(first, end), starts, [stop - start for start, stop in pairwise(edges)])

    def pieces(self, rows: slice, large: int) -> list[slice]:
        """Cut round each class of ``large`` rows or more. Smaller ones stay together."""
        cuts, start = {rows.start, rows.stop}, rows.start
        for length in self.overlap(rows).lengths:
            if length >= large:
                cuts |= {start, start + length}
            start += length
        return [slice(start, stop) for start, stop in pairwise(sorted(cuts))]

    def blocks(self, size: int, rows: slice | None = None) -> list[slice]:
        """Blocks of at most ``size`` rows, which only small classes share."""
        rows = rows or slice(0, self.n_rows)
        pieces = self.pieces(rows, size // 16) if len(self) > 1 else [rows]
        return [block for piece in pieces for block in even_spans(piece, size)]
