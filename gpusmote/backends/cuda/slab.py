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

    def has_room(self, n_bytes: int) -> bool:
        """Whether this much can be cut with no new allocation."""
        return self._fits(self._open, n_bytes)

    def zeros(self, shape: tuple[int, ...], dtype: DTypeLike) -> Array:
        n_bytes, opened = math.prod(shape) * np.dtype(dtype).itemsize, self._open
        if not 0 < n_bytes <= SLAB_BYTES * 3 // 4:
            return self._cupy.zeros(shape, dtype)
        if not self._fits(opened, n_bytes):
            opened = self._caller(), self._cupy.zeros(SLAB_BYTES, np.uint8), 0
        owner, slab, used = opened
        self._open = owner, slab, used + n_bytes + -n_bytes % ALIGNMENT
        return slab[used : used + n_bytes].view(dtype).reshape(shape)

    def _fits(self, opened: tuple[Any, Array, int], n_bytes: int) -> bool:
        owner, slab, used = opened
        return slab is not None and used + n_bytes <= slab.size and owner == self._caller()

    def _caller(self) -> tuple[int, Any]:
        """A slab is zeroed in one stream's order, and two threads must not cut the same part."""
        return threading.get_ident(), self._cupy.cuda.get_current_stream()
