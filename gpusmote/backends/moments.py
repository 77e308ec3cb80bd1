"""Column means and standard deviations that skip missing cells.

Sums run over row-major blocks of a fixed size, so the result does not depend on threads or on
the input's memory order. Columns are first scaled to at most 1, so that squares cannot overflow.
"""

from typing import NamedTuple

import numpy as np

from gpusmote._utils.blocks import spans
from gpusmote.backends import Array, Backend, HostArray, to_host
from gpusmote.backends.records import Extremes

# Cells in a line, and in a block. A GPU sums a line's cells side by side, so it needs long lines.
CPU_CELLS = 2**10, 2**17
GPU_CELLS = 2**15, 2**21


class Moments(NamedTuple):
    """float64, on the host. Both are 0 for a column with no value."""

    mean: HostArray
    deviation: HostArray


def moments(backend: Backend, values: Array, extremes: Extremes | None = None) -> Moments:
    xp, (n_rows, width) = backend.xp, values.shape
    low, high, has_missing = extremes or backend.extremes(values)
    low, high = np.where(low > high, 0, low), np.where(low > high, 0, high)
    unit = np.ldexp(0.5, np.frexp(high / 2 - low / 2)[1].clip(-1000, None) + 1)
    # Many rows to a line keep the sums vectorised when there are few columns.
    line_cells, block_cells = CPU_CELLS if backend.name == "cpu" else GPU_CELLS
    fold = max(1, min(line_cells // width, n_rows // 16))
    block_rows = fold * max(1, block_cells // (fold * width))
    blocks = spans(n_rows, block_rows)
    per_unit = backend.asarray(np.tile(1 / unit, fold))

    # A column's extremes lie within sqrt(n) deviations of its mean, so one pass about the middle
    # of the range loses at most log2(n) of float64's 53 bits.
    middle = np.where(low == high, low, low / 2 + high / 2)
    shift = backend.asarray(np.tile(middle / unit, fold))
    sums = xp.zeros((len(blocks), 3, width))  # missing cells, differences, squared differences

    def add(index: int) -> None:
        block = values[blocks[index]]
        lines = xp.zeros((-(-len(block) // fold), fold * width))
        cells = lines.reshape(-1, width)
        cells[: len(block)] = block
        lines *= per_unit
        lines -= shift
        cells[len(block) :] = 0
        if has_missing.any():
            missing = xp.isnan(lines)
            xp.copyto(lines, 0.0, where=missing)
            sums[index, 0] = missing.sum(axis=0).reshape(fold, width).sum(axis=0)
        sums[index, 1] = lines.sum(axis=0).reshape(fold, width).sum(axis=0)
        lines *= lines
        sums[index, 2] = lines.sum(axis=0).reshape(fold, width).sum(axis=0)

    backend.run(add, range(len(blocks)), values.size)
    n_missing, total, squares = to_host(sums.sum(axis=0))
    count = np.maximum(n_rows - n_missing, 1)
    variance = np.maximum(squares / count - (total / count) ** 2, 0)
    return Moments(middle + total / count * unit, np.sqrt(variance) * unit)
