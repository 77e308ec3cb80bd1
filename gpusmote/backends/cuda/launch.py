"""The one way to start a kernel.

CuPy checks nothing at a launch, so a wrong dtype or stride would silently corrupt memory. Here
each argument is checked and converted according to the kernel's own declaration.
"""

import re
from collections.abc import Callable
from functools import cache, lru_cache, partial
from math import gcd
from struct import Struct
from typing import Any

import numpy as np

from gpusmote.backends.arrays import Array, HostArray
from gpusmote.backends.cuda import sources
from gpusmote.backends.cuda.runs import RUN, Grid

THREADS = 256
WARP = 32

DTYPES: dict[str, np.dtype[Any]] = {
    "float": np.dtype("f4"),
    "double": np.dtype("f8"),
    "int": np.dtype("i4"),
    "i64": np.dtype("i8"),
    "u8": np.dtype("u1"),
    "u16": np.dtype("u2"),
    "u32": np.dtype("u4"),
    "u64": np.dtype("u8"),
}
_TYPE_NAMES = {dtype: name for name, dtype in DTYPES.items()}

_MATRIX = Struct("=Q4q")  # data, shape, strides
_KEY = Struct("=21Q")  # round keys, purpose
_RUNS = Struct(RUN.format + "Qq")  # only, several, count
_TILING = Struct("=q4i")
_KEY_STEPS = np.array([0x9E3779B97F4A7C15, 0xBB67AE8584CAA73B], np.uint64)


def launch(cupy: Any, name: str, template: tuple[Any, ...], blocks: int, *arguments: Any) -> None:
    """Run ``name<template>`` on the current device and stream."""
    if blocks == 0:  # CuPy would run one block
        return
    kernel, converters = _load(cupy, cupy.cuda.runtime.getDevice(), name, template)
    converted = tuple(
        [convert(value) for convert, value in zip(converters, arguments, strict=True)]
    )
    kernel((blocks,), (THREADS,), converted)


def expression(name: str, template: tuple[str, ...]) -> str:
    return f"{name}<{', '.join(template)}>"


@cache
def _load(
    cupy: Any, device: int, name: str, entries: tuple[Any, ...]
) -> tuple[Any, list[Callable[[Any], Any]]]:
    template = tuple(_TYPE_NAMES.get(entry) or str(entry).lower() for entry in entries)
    declaration = sources.declarations()[name]
    module = cupy.RawModule(
        code=sources.source(declaration.file),
        options=sources.OPTIONS,
        name_expressions=[expression(name, template)],
    )
    bound = dict(zip(declaration.template_parameters, template, strict=True))
    types = [
        re.sub(r"\w+", lambda word: bound.get(word[0], word[0]), declared)
        for declared in declaration.parameter_types
    ]
    kernel = module.get_function(expression(name, template))
    return kernel, [_converter(declared, device) for declared in types]


def _converter(declared: str, device: int) -> Callable[[Any], Any]:
    if declared.endswith("*"):
        return partial(_pointer, DTYPES[declared[:-1]], device)
    if declared.startswith("Matrix<"):
        return partial(_matrix, DTYPES[declared[len("Matrix<") : -1]], device)
    if declared == "Key":
        return lambda runs: _key(runs.key, runs.purpose)
    if declared == "Runs":
        return _runs
    if declared == "Tiling":
        return lambda tiling: _packed(_TILING, *tiling)
    scalar: Callable[[Any], Any] = DTYPES[declared].type  # raises if the value does not fit
    return scalar


def _check(dtype: np.dtype[Any], device: int, array: Array) -> None:
    if array.dtype != dtype or array.device.id != device:
        raise TypeError(
            f"A kernel takes {dtype} on device {device}, "
            f"and was given {array.dtype} on device {array.device.id}."
        )
    if gcd(array.data.ptr, *array.strides) % dtype.itemsize:
        raise ValueError(f"A device array of {dtype} is not aligned to its items; pass a copy.")


def _pointer(dtype: np.dtype[Any], device: int, array: Array) -> Array:
    _check(dtype, device, array)
    if not array.flags.c_contiguous:
        raise TypeError("A kernel takes a contiguous array, and was given a strided one.")
    return array


def _matrix(dtype: np.dtype[Any], device: int, array: Array) -> HostArray:
    _check(dtype, device, array)
    (row_stride, column_stride), size = array.strides, dtype.itemsize
    return _packed(_MATRIX, array.data.ptr, *array.shape, row_stride // size, column_stride // size)


def _runs(grid: Grid) -> HostArray:
    several = 0 if grid.uploaded is None else grid.uploaded.data.ptr
    return _packed(_RUNS, *grid.first, several, grid.n_runs)


def _packed(layout: Struct, *fields: int) -> HostArray:
    """One item of plain bytes. CuPy takes far longer over a dtype with fields."""
    return np.frombuffer(layout.pack(*fields), f"V{layout.size}")


@lru_cache(maxsize=64)
def _key(key: int, purpose: int) -> HostArray:
    halves = np.array([key % 2**64, key >> 64], np.uint64)
    round_keys = halves + np.arange(10, dtype=np.uint64)[:, None] * _KEY_STEPS
    return _packed(_KEY, *round_keys.ravel().tolist(), purpose)
