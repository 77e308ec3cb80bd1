"""Loads a compiled kernel and runs it. The structures mirror those in ``native/``."""

import ctypes
import functools
import math
import threading

from . import compiler

MAX_GRID = (2**31 - 1, 65_535, 65_535)
MAX_BLOCK = (1024, 1024, 64)
MAX_THREADS = 1024

# The scheduler and all shared memory are global, and ctypes releases the GIL.
_lock = threading.Lock()


class KernelError(RuntimeError):
    """A launch did something that is illegal or undefined on a GPU."""


class Parameter(ctypes.Structure):
    _fields_ = (("is_pointer", ctypes.c_bool), ("kind", ctypes.c_char), ("size", ctypes.c_int))


class _Entry(ctypes.Structure):
    _fields_ = (
        ("call", ctypes.c_void_p),
        ("parameters", ctypes.POINTER(Parameter)),
        ("n_parameters", ctypes.c_int),
    )


class _Span(ctypes.Structure):
    _fields_ = (("start", ctypes.c_void_p), ("size", ctypes.c_ulong))


class _Launch(ctypes.Structure):
    _fields_ = (
        ("kernel", ctypes.c_void_p),
        ("arguments", ctypes.POINTER(ctypes.c_char_p)),
        ("grid", ctypes.c_uint * 3),
        ("block", ctypes.c_uint * 3),
        ("shared_variables", ctypes.POINTER(_Span)),
        ("n_shared_variables", ctypes.c_int),
        ("reverse", ctypes.c_bool),
    )


class CompiledKernel:
    def __init__(self, code, name, macros=()):
        self.name = name
        with _lock:
            self._launch = _load_scheduler()
            path = compiler.build_kernel(code, name, macros)
        self._entry = _Entry.in_dll(ctypes.CDLL(str(path)), "emulator_entry")
        self._shared_variables = _find_shared_variables(path, self._entry)
        self._reverse = False
        self.parameters = self._entry.parameters[: self._entry.n_parameters]

    def run(self, grid, block, arguments):
        """Run to completion. ``arguments`` holds the bytes of each parameter."""
        grid, block = _pad_shape("grid", grid, MAX_GRID), _pad_shape("block", block, MAX_BLOCK)
        if math.prod(block) > MAX_THREADS:
            raise KernelError(f"illegal block {block}: more than {MAX_THREADS} threads")
        pointers = (ctypes.c_char_p * len(arguments))(*arguments)
        shared = self._shared_variables
        with _lock:
            launch = _Launch(
                self._entry.call, pointers, grid, block, shared, len(shared), self._reverse
            )
            self._reverse = not self._reverse
            failure = self._launch(ctypes.byref(launch))
        if failure:
            raise KernelError(f"{self.name}: {failure.decode()}")


@functools.cache
def _load_scheduler():
    # Global, so that kernels loaded later find its symbols.
    launch = ctypes.CDLL(str(compiler.build_scheduler()), ctypes.RTLD_GLOBAL).emulator_launch
    launch.restype = ctypes.c_char_p
    return launch


def _find_shared_variables(path, entry):
    """Locate the zero-initialised statics of functions, which is what ``__shared__`` becomes."""
    symbols = compiler.list_symbols(path)
    load_address = ctypes.addressof(entry) - symbols["emulator_entry"][0]
    spans = [
        _Span(load_address + offset, size)
        for name, (offset, size, section) in symbols.items()
        if name.startswith("_ZZ") and section == "b"
    ]
    return (_Span * len(spans))(*spans)


def _pad_shape(what, shape, limits):
    if not isinstance(shape, tuple) or not 1 <= len(shape) <= 3:
        raise TypeError(f"the {what} must be a tuple of one to three sizes, got {shape!r}")
    padded = (*shape, 1, 1)[:3]
    if not all(1 <= size <= limit for size, limit in zip(padded, limits, strict=True)):
        raise KernelError(f"illegal {what} {shape}: sizes go from 1 to {limits}")
    return padded
