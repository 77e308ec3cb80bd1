"""NVTX ranges for profilers. Without the nvtx package they do nothing."""

from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any


@cache
def _nvtx() -> Any:
    try:
        import nvtx
    except ImportError:
        return None
    return nvtx


def stage(name: str) -> AbstractContextManager[Any]:
    """A range in the ``gpusmote`` domain."""
    nvtx = _nvtx()
    return nvtx.annotate(name, domain="gpusmote") if nvtx else nullcontext()
