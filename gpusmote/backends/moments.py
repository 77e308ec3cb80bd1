"""Column means and standard deviations that skip missing cells.

Sums run over row-major blocks of a fixed size, so the result does not depend on threads or on
the input's memory order. Columns are first scaled to at most 1, so that squares cannot overflow.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gpusmote._utils.blocks import Segments, spans
from gpusmote.backends import Array, Backend, HostArray, to_host
from gpusmote.backends.records import Extremes

# Cells in a line, and in a block. A GPU sums a line's cells side by side, so it needs long lines.
CPU_CELLS = 2**10, 2**17
GPU_CELLS = 2**15, 2**21


class Moments(NamedTuple):
    """float64, on the host. Both are 0 for a column with no value."""

    mean: HostArray
    deviation: HostArray


class _Block(NamedTuple):
    """The same rows of several classes of about one size, which are padded to the longest."""

    classes: list[int]
    rows: slice
    fold: int  # many rows to a line keep the sums vectorised when there are few columns
    first: int  # its place among the partial sums


def moments(backend: Backend, values: Array, extremes: Extremes | None = None) -> Moments:
    ranges = Extremes(*(field[None] for field in extremes or backend.extremes(values)))
    mean, deviation = class_moments(backend, values, Segments([len(values)]), ranges)
    return Moments(mean[0], deviation[0])


def class_moments(backend: Backend, values: Array, classes: Segments, ranges: Extremes) -> Moments:
    xp, width, (low, high) = backend.xp, values.shape[1], ranges.limits()
    unit = np.ldexp(0.5, np.frexp(high / 2 - low / 2)[1].clip(-1000, None) + 1)
    # A column's extremes lie within sqrt(n) deviations of its mean, so one pass about the middle
    # of the range loses at most log2(n) of float64's 53 bits.
    middle = np.where(low == high, low, low / 2 + high / 2)
    scaling, starts = np.array([1 / unit, middle / unit]), np.array(classes.starts)
    blocks = list(_blocks(classes, width, *(CPU_CELLS if backend.is_host else GPU_CELLS)))
    owners = [place for block in blocks for place in block.classes]
    sums = xp.zeros((len(owners), 3, width))  # missing cells, differences, squared differences

    def add(block: _Block) -> None:
        at, rows, fold, first = block
        n_rows, own = rows.stop - rows.start, sums[first : first + len(at)]
        lines = xp.zeros((len(at), -(-n_rows // fold), fold * width))
        cells = lines.reshape(len(at), -1, width)
        if len(at) == 1:
            cells[0, :n_rows] = values[classes.starts[at[0]] :][rows]
        else:
            firsts, ends = backend.asarray(np.array([starts[at], starts[1:][at]])[:, :, None])
            places = firsts + xp.arange(n_rows)
            cells[:, :n_rows] = values[xp.minimum(places, ends - 1)]
        per_unit, shift = backend.asarray(np.tile(scaling[:, at, None], fold))
        lines *= per_unit
        lines -= shift
        cells[:, n_rows:] = 0
        if len(at) > 1:
            xp.copyto(cells[:, :n_rows], 0.0, where=(places >= ends)[:, :, None])

        def total(terms: Array) -> Array:
            return terms.sum(axis=1).reshape(len(at), fold, width).sum(axis=1)

        if ranges.has_missing[at].any():
            missing = xp.isnan(lines)
            xp.copyto(lines, 0.0, where=missing)
            own[:, 0] = total(missing)
        own[:, 1] = total(lines)
        lines *= lines
        own[:, 2] = total(lines)

    backend.run(add, blocks, values.size)
    totals = np.zeros((len(classes), 3, width))
    for block, parts in zip(
        blocks, np.split(to_host(sums), [b.first for b in blocks[1:]]), strict=True
    ):
        totals[block.classes] += parts
    n_missing, differences, squares = np.moveaxis(totals, 1, 0)
    count = np.maximum(np.diff(starts)[:, None] - n_missing, 1)
    variance = np.maximum(squares / count - (differences / count) ** 2, 0)
    return Moments(middle + differences / count * unit, np.sqrt(variance) * unit)


def _blocks(classes: Segments, width: int, line_cells: int, block_cells: int) -> Iterator[_Block]:
    alike, first = defaultdict(list), 0
    for place, size in enumerate(classes.sizes):
        alike[max(1, min(line_cells // width, size // 16)), size.bit_length()].append(place)
    for (fold, bits), places in alike.items():
        block_rows = fold * max(1, block_cells // (fold * width))
        for span in spans(len(places), max(1, block_rows >> bits)):
            for rows in spans(max(classes.sizes[place] for place in places[span]), block_rows):
                yield _Block(places[span], rows, fold, first)
                first += len(places[span])
