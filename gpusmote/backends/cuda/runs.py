"""Host side of kernels/runs.cuh: sharing a launch's blocks among the classes that it serves."""

from collections.abc import Sequence
from itertools import accumulate
from struct import Struct
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from gpusmote.backends.arrays import Array

if TYPE_CHECKING:
    from gpusmote.backends.cuda import CudaBackend

RUN = Struct("=3q4I")


class Grid(NamedTuple):
    """A kernel's ``Runs`` argument, and the blocks to launch."""

    first: tuple[int, ...]  # the fields of a run
    n_runs: int
    uploaded: Array | None  # held here, so that it lives until the launch
    blocks: int


def grid(
    backend: "CudaBackend",
    lengths: Sequence[int],
    blocks: Sequence[int],
    starts: Sequence[int] | None = None,
    class_indices: Sequence[int] | None = None,
) -> Grid:
    """For runs of these many rows and blocks. Only fills need to know which rows they are."""
    if len(lengths) == 1:
        start, class_index = starts[0] if starts else 0, class_indices[0] if class_indices else 0
        return Grid((0, lengths[0], start, class_index, 0, 0, blocks[0]), 1, None, blocks[0])
    zeros, places = [0] * len(lengths), range(len(lengths))
    rows, first_blocks = [0, *accumulate(lengths)], [0, *accumulate(blocks)]
    fields = rows, rows[1:], starts or zeros, class_indices or zeros, places, first_blocks, blocks
    packed = np.frombuffer(b"".join(map(RUN.pack, *fields)), np.int64)
    return Grid((0,) * len(fields), len(lengths), backend.asarray(packed), first_blocks[-1])
