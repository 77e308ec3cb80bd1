"""Assembles the stand-in under CuPy's names, and swaps it into ``sys.modules``."""

import contextlib
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType

import numpy as np

from ..compiler import CompileError
from . import creation, devices, memory, random
from .array import ndarray
from .functions import FUNCTIONS
from .methods import install_methods
from .raw import RawModule

SAME_AS_NUMPY = """
    bool_ dtype e finfo float16 float32 float64 floating iinfo inf int8 int16 int32 int64 integer
    intp issubdtype nan newaxis pi promote_types uint8 uint16 uint32 uint64
"""
CUDA_VERSION = 13_000

MODULES = {}


def _module(name, /, **contents):
    module = MODULES[name] = ModuleType(name)
    module.__spec__ = ModuleSpec(name, loader=None)
    vars(module).update(contents)
    return module


def _device_properties(device):
    devices.check_device_exists(device)
    return {
        "name": b"Emulated GPU",
        "major": 9,
        "minor": 0,
        "multiProcessorCount": devices.N_MULTIPROCESSORS,
        "totalGlobalMem": memory.free_and_total_bytes()[1],
    }


def _result_type(*arrays_and_dtypes):
    return np.result_type(*(a.dtype if isinstance(a, ndarray) else a for a in arrays_and_dtypes))


def _get_array_module(*args):
    return cupy if any(isinstance(value, ndarray) for value in args) else np


def _shares_memory(a, b):
    return np.shares_memory(a._storage, b._storage)


cupy = _module(
    "cupy",
    __version__="14.2.0",
    ndarray=ndarray,
    RawModule=RawModule,
    get_array_module=_get_array_module,
    get_default_memory_pool=lambda: memory.pool,
    is_available=lambda: True,
    result_type=_result_type,
    shares_memory=_shares_memory,
    **FUNCTIONS,
    **{name: getattr(creation, name) for name in creation.__all__},
    **{name: getattr(np, name) for name in SAME_AS_NUMPY.split()},
    random=_module("cupy.random", default_rng=random.default_rng),
    cuda=_module(
        "cupy.cuda",
        alloc_pinned_memory=lambda size: bytearray(size),
        Device=devices.Device,
        Event=devices.Event,
        Stream=devices.Stream,
        get_current_stream=devices.get_current_stream,
        get_elapsed_time=devices.get_elapsed_time,
        is_available=lambda: True,
        compiler=_module("cupy.cuda.compiler", CompileException=CompileError),
        memory=_module("cupy.cuda.memory", OutOfMemoryError=memory.OutOfMemoryError),
        nvrtc=_module("cupy.cuda.nvrtc", getVersion=lambda: (CUDA_VERSION // 1000, 0)),
        runtime=_module(
            "cupy.cuda.runtime",
            CUDARuntimeError=devices.CUDARuntimeError,
            deviceSynchronize=devices.synchronize,
            driverGetVersion=lambda: CUDA_VERSION,
            getDevice=devices.current_device,
            getDeviceCount=lambda: devices.N_DEVICES,
            getDeviceProperties=_device_properties,
            memGetInfo=memory.free_and_total_bytes,
            runtimeGetVersion=lambda: CUDA_VERSION,
        ),
    ),
)
install_methods(cupy)


@contextlib.contextmanager
def emulated_cupy():
    """Make ``import cupy`` give the stand-in, for the length of a ``with`` block."""
    replaced = {name: sys.modules[name] for name in MODULES if name in sys.modules}
    sys.modules.update(MODULES)
    try:
        yield cupy
    finally:
        for name in MODULES:
            sys.modules.pop(name, None)
        sys.modules.update(replaced)
