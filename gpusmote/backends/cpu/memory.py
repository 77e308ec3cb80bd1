"""How much host memory is left. Linux grants allocations that it cannot back, so we ask first."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np

from gpusmote.backends.protocol import SCRATCH_BYTES

ALWAYS_FITS = 2**28
CGROUPS = Path("/sys/fs/cgroup")
OWN_CGROUPS = Path("/proc/self/cgroup")
# By controller, which only version 1 names: the limit, the use, and the file cache within that use.
CGROUP_FILES = {
    "": ("memory.max", "memory.current", ("active_file", "inactive_file")),
    "memory": (
        "memory.limit_in_bytes",
        "memory.usage_in_bytes",
        ("total_active_file", "total_inactive_file"),
    ),
}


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
    limits = list(_free_in_cgroups())
    free = [
        int(line.split()[1]) * 1024
        for line in _read(Path("/proc/meminfo")).splitlines()
        if line.startswith(("MemAvailable:", "SwapFree:"))
    ]
    return [*limits, sum(free)] if free else limits


def _free_in_cgroups() -> Iterator[int]:
    """Under each limit: a container's is at the root, and a batch job's lies further down."""
    own = dict(line.split(":", 2)[1:] for line in _read(OWN_CGROUPS).splitlines())
    for controller, (limit_file, use_file, caches) in CGROUP_FILES.items():
        group = Path(own.get(controller, "").lstrip("/"))
        for folder in (CGROUPS / controller / level for level in (group, *group.parents)):
            if (limit := _read(folder / limit_file)).isdigit():
                counts = dict(map(str.split, _read(folder / "memory.stat").splitlines()))
                reclaimable = sum(int(counts.get(name, 0)) for name in caches)
                yield int(limit) - int(_read(folder / use_file) or 0) + reclaimable


def _read(path: Path) -> str:
    try:
        return path.read_text().strip()
    except OSError:
        return ""
