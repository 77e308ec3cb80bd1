"""Finding a usable GPU, and saying why there is none."""

from functools import cache
from typing import Any

INSTALL_HINT = "Install gpusmote with the cuda12 or cuda13 extra, whichever matches the driver."


class CudaUnavailableError(RuntimeError, ValueError):
    """CUDA was asked for and cannot work here. The message says why."""


def usable_device(index: int | None) -> int:
    """The index of a GPU that can compile and run kernels: this one, or else the current one."""
    try:
        import cupy
    except ImportError as error:
        raise CudaUnavailableError(f"CUDA needs CuPy ({error}). {INSTALL_HINT}") from error
    try:
        count = cupy.cuda.runtime.getDeviceCount()
        index = cupy.cuda.runtime.getDevice() if index is None else index
    except cupy.cuda.runtime.CUDARuntimeError as error:
        raise CudaUnavailableError(
            f"CUDA found no usable NVIDIA driver or GPU ({error}). In Docker, pass --gpus all."
        ) from error
    if index >= count:
        raise CudaUnavailableError(f"There is no cuda:{index}: this process sees {count} GPU(s).")
    try:
        cupy.cuda.nvrtc.getVersion()
    except (RuntimeError, OSError, ImportError) as error:
        raise CudaUnavailableError(f"CUDA needs NVRTC ({error}). {INSTALL_HINT}") from error
    return int(index)


@cache
def multiprocessors(cupy: Any, index: int) -> int:
    return int(cupy.cuda.Device(index).attributes["MultiProcessorCount"])


@cache
def total_memory(cupy: Any, index: int) -> int:
    with cupy.cuda.Device(index):
        return int(cupy.cuda.runtime.memGetInfo()[1])


@cache
def side_stream(cupy: Any, index: int) -> Any:
    """A stream for copies that overlap the caller's stream."""
    with cupy.cuda.Device(index):
        return cupy.cuda.Stream(non_blocking=True)
