"""Builds the scheduler and single kernels with g++, and caches them by content."""

import functools
import hashlib
import os
import re
import subprocess
import tempfile
from pathlib import Path

from .sanitizers import REPOSITORY, SANITIZED

NATIVE = Path(__file__).parent / "native"
CACHE = REPOSITORY / "build" / "emulator"

COMMON_FLAGS = ("-std=c++17", "-shared", "-fPIC", "-pipe")
# Hardware shadow stacks would take a switch of fibers for an attack.
SCHEDULER_FLAGS = ("-O2", "-fcf-protection=none", "-fno-semantic-interposition")
KERNEL_FLAGS = (
    "-O1",
    "-ffp-contract=off",
    "-fno-strict-aliasing",
    "-fsigned-char",
    "-fno-exceptions",
    "-fvisibility-inlines-hidden",
    "-Werror=return-type",
)
SANITIZER_FLAGS = (
    "-g1",
    "-fsanitize=address,undefined,float-cast-overflow",
    "-fno-sanitize=object-size",  # ASan sees the same overruns, and names the variable.
    "-fno-sanitize-recover=all",
)

# The unnamed namespace gives the statics of templates internal linkage. Without it, g++ puts no
# red zones around their __shared__ arrays.
KERNEL_UNIT = """\
#include "arithmetic.h"
#include "atomics.h"
#include "entry.h"
#include "warp.h"
#include "language.h"
namespace device {{
namespace {{
#line 1 "kernel.cu"
{code}
constexpr auto emulator_kernel = &{name};
}}
extern "C" const emulator::Entry emulator_entry = emulator::EntryOf<emulator_kernel>::entry;
}}
"""


class CompileError(Exception):
    """g++ rejected a kernel."""


def build_scheduler():
    return _build('#include "scheduler.cpp"', SCHEDULER_FLAGS)


def build_kernel(code, name, macros=()):
    """The path of a library that holds one kernel, and has yet to be linked to the scheduler."""
    flags = KERNEL_FLAGS + (SANITIZER_FLAGS if SANITIZED else ()) + tuple(macros)
    return _build(KERNEL_UNIT.format(code=_respell_shared(code), name=name), flags)


def list_symbols(library):
    """Map each symbol that the library defines to its (offset, size, one-letter type)."""
    rows = (line.split() for line in library.with_suffix(".symbols").read_text().splitlines())
    return {row[3]: (int(row[0], 16), int(row[1], 16), row[2]) for row in rows if len(row) == 4}


def _respell_shared(code):
    """Rewrite the legal declarations that would not parse once ``__shared__`` means ``static``."""
    code = re.sub(r"\bstatic +__shared__|__shared__ +static\b", "__shared__", code)
    return re.sub(r"__shared__ +alignas\b", "__shared__ __align__", code)


@functools.cache
def _toolchain_fingerprint():
    sources = [path.read_text() for path in sorted(NATIVE.iterdir())]
    return _digest(sources, _run(["g++", "--version"]), os.uname().machine)


def _digest(*parts):
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]


def _build(source, flags):
    flags = COMMON_FLAGS + flags
    library = CACHE / f"{_digest(source, flags, _toolchain_fingerprint())}.so"
    if library.exists():
        return library

    CACHE.mkdir(parents=True, exist_ok=True)
    # Renaming is atomic, so processes that build the same thing never see half a file.
    with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
        built, symbols = Path(scratch, "library"), Path(scratch, "symbols")
        _run(["g++", *flags, f"-I{NATIVE}", "-o", built, "-xc++", "-"], source)
        symbols.write_text(_run(["nm", "--print-size", "--defined-only", built]))
        symbols.replace(library.with_suffix(".symbols"))
        built.replace(library)
    return library


def _run(command, standard_input=""):
    # The compiler itself is much slower with ASan preloaded.
    environment = {name: value for name, value in os.environ.items() if name != "LD_PRELOAD"}
    result = subprocess.run(
        command, input=standard_input, env=environment, capture_output=True, text=True
    )
    if result.returncode:
        raise CompileError(result.stderr)
    return result.stdout
