"""Host side of kernels/runs.cuh: sharing a launch's blocks among the classes that it serves."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from gpusmote.backends.arrays import Array, HostArray

if TYPE_CHECKING:
    from gpusmote.backends.cuda import CudaBackend

RUN = np.dtype([("rows", "i8", 2), ("start", "i8"), ("indices", "u4", 2), ("blocks", "u4", 2)])


class Grid(NamedTuple):
    """A kernel's ``Runs`` argument, and the blocks to launch."""

    runs: HostArray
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
    zeros = [0] * len(lengths)
    first_rows, first_blocks = [0, *accumulate(lengths)], [0, *accumulate(blocks)]
    fields = (
        pairwise(first_rows),
        starts or zeros,
        zip(class_indices or zeros, range(len(lengths)), strict=True),
        zip(first_blocks, blocks, strict=False),
    )
    runs = np.array(list(zip(*fields, strict=True)), RUN)
    uploaded = backend.asarray(runs.view(np.int64)) if len(runs) > 1 else None
    return Grid(runs, uploaded, first_blocks[-1])
