"""Small device arrays, cut from one allocation. Under cuDF's allocator, each free synchronises."""

import math
import threading
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from gpusmote.backends.arrays import Array

SLAB_BYTES = 2**17  # 0 gives each array its own allocation, where a sanitizer can see overruns
ALIGNMENT = 256


class Slabs:
    """No part is handed out twice, so a slab is freed once all its arrays are."""

    def __init__(self, cupy: Any) -> None:
        self._cupy = cupy
        self._open: tuple[Any, Array, int] = None, None, 0  # its owner, itself, and the bytes used

    @staticmethod
    def serves(n_bytes: int) -> bool:
        return 0 < n_bytes <= SLAB_BYTES * 3 // 4

    def zeros(self, shape: tuple[int, ...], dtype: DTypeLike) -> Array:
        n_bytes = math.prod(shape) * np.dtype(dtype).itemsize
        if not self.serves(n_bytes):
            return self._cupy.zeros(shape, dtype)
        # A slab is zeroed in one stream's order, and two threads must not cut the same part.
        caller = threading.get_ident(), self._cupy.cuda.get_current_stream()
        owner, slab, used = self._open
        if owner != caller or used + n_bytes > SLAB_BYTES:
            slab, used = self._cupy.zeros(SLAB_BYTES, np.uint8), 0
        self._open = caller, slab, used + n_bytes + -n_bytes % ALIGNMENT
        return slab[used : used + n_bytes].view(dtype).reshape(shape)
