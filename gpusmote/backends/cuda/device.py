"""Finding a usable GPU, and saying why there is none."""

from functools import cache
from typing import Any

INSTALL_HINT = "Install gpusmote with the cuda12 or cuda13 extra, whichever matches the driver."
OLDEST_CAPABILITY = 70  # labels.cu needs __match_any_sync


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
    _try_out(cupy, index)
    return int(index)


@cache
def _try_out(cupy: Any, index: int) -> None:
    """A GPU that is listed may still be too old, full or taken, or lack NVRTC or its headers."""
    device = cupy.cuda.Device(index)
    if int(capability := device.compute_capability) < OLDEST_CAPABILITY:
        raise CudaUnavailableError(
            f"cuda:{index} is sm_{capability}, but kernels need at least sm_{OLDEST_CAPABILITY}."
        )
    try:
        with device:
            cupy.arange(1)
    except (RuntimeError, OSError, MemoryError, cupy.cuda.compiler.CompileException) as error:
        raise CudaUnavailableError(
            f"CuPy cannot run a kernel on cuda:{index} ({error}). It needs free memory, NVRTC and "
            f"the CUDA headers, and CUDA 13 needs sm_75 or later. {INSTALL_HINT}"
        ) from error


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
