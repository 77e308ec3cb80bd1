"""Runs CUDA kernels, and the CuPy code that launches them, on the CPU.

``native/`` executes unmodified ``.cu`` sources and ``standin/`` is a strict imitation of CuPy.
Together they check logic and memory safety. They say nothing about speed, the ordering of
streams, a missing atomic, fused multiply-add or flushed subnormals.
"""

from .accounting import ledger
from .compiler import CompileError
from .kernel import KernelError
from .sanitizers import SANITIZED, run_sanitized, sanitizer_environment
from .standin.memory import device_capacity
from .standin.module import emulated_cupy

__all__ = [
    "SANITIZED",
    "CompileError",
    "KernelError",
    "device_capacity",
    "emulated_cupy",
    "ledger",
    "run_sanitized",
    "sanitizer_environment",
]
