"""A copy to the host that nobody waits for until it is needed."""

from typing import Any

import numpy as np

from gpusmote.backends.arrays import Array, HostArray


class Download:
    """Any later synchronisation of the current stream completes it too."""

    def __init__(self, cupy: Any, array: Array) -> None:
        self._copied: Any = None
        # Only a copy into page-locked memory lets the host go on.
        memory = cupy.cuda.alloc_pinned_memory(array.nbytes)
        self._host = np.frombuffer(memory, array.dtype, array.size).reshape(array.shape)
        self._source = array
        array.get(out=self._host, blocking=False)
        self._copied = cupy.cuda.get_current_stream().record()

    def result(self) -> HostArray:
        self._wait()
        return self._host.copy()

    def _wait(self) -> None:
        if self._copied is not None and not self._copied.done:
            self._copied.synchronize()
        self._copied = None

    __del__ = _wait  # the memory must not return to its pool while it is being written
