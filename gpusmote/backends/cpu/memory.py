"""How much host memory is left. Linux grants allocations that it cannot back, so we ask first."""

from functools import cache
from pathlib import Path

import numpy as np

from gpusmote.backends.protocol import SCRATCH_BYTES

ALWAYS_FITS = 2**28
CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def has_room(n_bytes: int) -> bool:
    if n_bytes <= ALWAYS_FITS:
        return True
    if any(n_bytes > limit for limit in _linux_limits()):
        return False
    try:
        np.empty(n_bytes, np.uint8)  # untouched pages cost nothing
    except (MemoryError, ValueError):
        return False
    return True


@cache
def keep_scratch() -> None:
    """Stop glibc from returning each block's temporaries to the system, to be faulted in again.

    It keeps up to twice the largest allocation that it has freed. Without this, the first calls in
    a process can take three times as long.
    """
    np.empty(SCRATCH_BYTES - 2**16, np.uint8)


def _linux_limits() -> list[int]:
    limits = [int(text) for text in map(_read, CONTAINER_LIMITS) if text.isdigit()]
    free = [
        int(line.split()[1]) * 1024
        for line in _read("/proc/meminfo").splitlines()
        if line.startswith(("MemAvailable:", "SwapFree:"))
    ]
    return [*limits, sum(free)] if free else limits


def _read(path: str) -> str:
    try:
        return Path(path).read_text().strip()
    except OSError:
        return ""
