"""Column sums by class.

They run over row-major blocks of a fixed size, so the result does not depend on threads or on the
input's memory order.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gpusmote._utils.blocks import Segments, spans
from gpusmote.backends.arrays import Array, HostArray
from gpusmote.backends.protocol import Backend

LINE_CELLS, BLOCK_CELLS = 2**10, 2**17


class _Block(NamedTuple):
    """The same rows of several classes of about one size, which are padded to the longest."""

    classes: list[int]
    rows: slice
    fold: int  # many rows to a line keep the sums vectorised when there are few columns
    first: int  # its place among the partial sums


def class_sums(
    backend: Backend, values: Array, classes: Segments, scaling: HostArray, has_missing: HostArray
) -> HostArray:
    width, starts = values.shape[1], np.array(classes.starts)
    blocks = list(_blocks(classes, width))
    owners = [place for block in blocks for place in block.classes]
    sums = np.zeros((len(owners), 3, width))  # missing cells, differences, squared differences

    def add(block: _Block) -> None:
        at, rows, fold, first = block
        n_rows, own = rows.stop - rows.start, sums[first : first + len(at)]
        lines = np.zeros((len(at), -(-n_rows // fold), fold * width))
        cells = lines.reshape(len(at), -1, width)
        if len(at) == 1:
            cells[0, :n_rows] = values[classes.starts[at[0]] :][rows]
        else:
            firsts, ends = starts[at, None], starts[1:][at, None]
            places = firsts + np.arange(n_rows)
            cells[:, :n_rows] = values[np.minimum(places, ends - 1)]
        per_unit, shift = np.tile(scaling[:, at, None], fold)
        lines *= per_unit
        lines -= shift
        cells[:, n_rows:] = 0
        if len(at) > 1:
            np.copyto(cells[:, :n_rows], 0.0, where=(places >= ends)[:, :, None])

        def total(terms: Array) -> Array:
            return terms.sum(axis=1).reshape(len(at), fold, width).sum(axis=1)

        if has_missing[at].any():
            missing = np.isnan(lines)
            np.copyto(lines, 0.0, where=missing)
            own[:, 0] = total(missing)
        own[:, 1] = total(lines)
        lines *= lines
        own[:, 2] = total(lines)

    backend.run(add, blocks, values.size)
    totals = np.zeros((len(classes), 3, width))
    for block, parts in zip(blocks, np.split(sums, [b.first for b in blocks[1:]]), strict=True):
        totals[block.classes] += parts
    return np.moveaxis(totals, 1, 0)


def _blocks(classes: Segments, width: int) -> Iterator[_Block]:
    alike, first = defaultdict(list), 0
    for place, size in enumerate(classes.sizes):
        alike[max(1, min(LINE_CELLS // width, size // 16)), size.bit_length()].append(place)
    for (fold, bits), places in alike.items():
        block_rows = fold * max(1, BLOCK_CELLS // (fold * width))
        for span in spans(len(places), max(1, block_rows >> bits)):
            for rows in spans(max(classes.sizes[place] for place in places[span]), block_rows):
                yield _Block(places[span], rows, fold, first)
                first += len(places[span])
