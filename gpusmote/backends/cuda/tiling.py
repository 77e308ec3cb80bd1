"""How kernels/tiles.cuh cuts an output into tiles."""

from collections.abc import Sequence
from typing import NamedTuple

from gpusmote.backends.arrays import Array
from gpusmote.backends.cuda.launch import THREADS
from gpusmote.core.random import WIDEST_PACKED_ROW, WORDS_PER_BLOCK, pitch

TILE_CELLS = THREADS * WORDS_PER_BLOCK
WIDEST_ROW_MAJOR_TILE = 128
ALIGNING_STEP = 16  # any 16 rows span a whole number of 16-byte vectors
BLOCKS_PER_MULTIPROCESSOR = 4  # two waves; a block's set-up costs as much as four of its tiles


class Tiling(NamedTuple):
    pitch: int
    rows: int
    columns: int
    column_tiles: int
    by_column: int


def plan_tiles(
    out: Array, starts: Sequence[int], lengths: Sequence[int], multiprocessors: int
) -> tuple[Tiling, list[int]]:
    """The tiling of ``out``, and the number of blocks for each run of its rows."""
    n_rows, width = out.shape
    row_stride, column_stride = (stride // out.itemsize for stride in out.strides)
    by_column = (row_stride, column_stride) != (width, 1)
    if by_column and row_stride != 1 and n_rows > 1:
        raise TypeError("A fill writes rows of a row-major or column-major matrix.")

    # Column-major tiles are at least 32 rows tall, so that a column's run fills a cache line.
    widest = WIDEST_PACKED_ROW if by_column else WIDEST_ROW_MAJOR_TILE
    row_words = pitch(width)
    column_tiles = -(-row_words // widest)
    columns = -(-row_words // column_tiles)
    if column_tiles > 1:
        columns += -columns % WORDS_PER_BLOCK
    rows = TILE_CELLS // columns
    rows -= rows % WORDS_PER_BLOCK if columns % WORDS_PER_BLOCK else 0

    wanted, blocks = BLOCKS_PER_MULTIPROCESSOR * multiprocessors, []
    for start, length in zip(starts, lengths, strict=True):
        row_tiles = -(-(length + start % WORDS_PER_BLOCK) // rows)
        workers = ALIGNING_STEP * -(-wanted * length // (n_rows * column_tiles * ALIGNING_STEP))
        blocks.append(min(row_tiles, workers) * column_tiles)
    return Tiling(row_words, rows, columns, column_tiles, by_column), blocks
