"""Starts processes in which kernels run under AddressSanitizer and UBSan."""

import ctypes
import functools
import os
import subprocess
import sys
import textwrap
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]

# ASan has to own malloc from the start, so it cannot be switched on in a running process.
SANITIZED = hasattr(ctypes.CDLL(None), "__asan_init")


@functools.cache
def _compiler_library(name):
    path = subprocess.check_output(["g++", f"-print-file-name={name}"], text=True).strip()
    if not os.path.isabs(path):
        raise RuntimeError(f"g++ has no {name}; install it to run kernels under the sanitizers")
    return path


def sanitizer_environment():
    """This process's environment, plus the variables that turn the sanitizers on."""
    return os.environ | {
        # ASan wraps C++ exceptions, and aborts at the first one if libstdc++ was loaded later.
        "LD_PRELOAD": f"{_compiler_library('libasan.so')} {_compiler_library('libstdc++.so')}",
        # Python leaks by design, and ASan's substitute stacks know nothing about fibers.
        "ASAN_OPTIONS": (
            "detect_leaks=0:detect_stack_use_after_return=0:allocator_may_return_null=1"
            ":malloc_context_size=0:abort_on_error=1"
        ),
        # Aborting lets Python's fault handler name the test that was running.
        "UBSAN_OPTIONS": "abort_on_error=1",
    }


def run_sanitized(snippet, *arguments, timeout=120):
    """Run Python source in a sanitized process, from the repository root.

    Returns the ``CompletedProcess``, with a sanitizer's report or a traceback in ``stderr``.
    """
    return subprocess.run(
        [sys.executable, "-c", textwrap.dedent(snippet), *arguments],
        env=sanitizer_environment(),
        cwd=REPOSITORY,
        capture_output=True,
        text=True,
        timeout=timeout,
    )
