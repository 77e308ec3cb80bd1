"""``RawModule`` and its kernels. CuPy passes any argument to any parameter; this checks them."""

import numpy as np

from tests.kernels.instantiations import check_listed

from ..accounting import Launch, ledger
from ..kernel import CompiledKernel
from .array import ndarray, storage_of
from .devices import current_device, get_current_stream


class RawModule:
    def __init__(self, *, code, options=(), name_expressions=None):
        if not isinstance(options, tuple):
            raise TypeError("options must be a tuple")
        self.code = code
        self.options = options
        self.name_expressions = tuple(name_expressions or ())
        self._kernels = {}

    def compile(self):
        for name in self.name_expressions:
            self.get_function(name)

    def get_function(self, name):
        """Build kernels one by one, so that a test pays only for those that it launches."""
        if name not in self._kernels:
            self._check_findable(name)
            check_listed(name)
            macros = [option for option in self.options if option.startswith("-D")]
            self._kernels[name] = RawKernel(CompiledKernel(self.code, name, macros))
        return self._kernels[name]

    def _check_findable(self, name):
        may_be_unmangled = name.isidentifier() and 'extern "C"' in self.code
        if name not in self.name_expressions and not may_be_unmangled:
            raise ValueError(f'{name} is neither in name_expressions nor extern "C"')


class RawKernel:
    def __init__(self, compiled):
        self.name = compiled.name
        self._compiled = compiled

    def __call__(self, grid, block, args, *, stream=None):
        parameters = self._compiled.parameters
        if not isinstance(args, tuple) or len(args) != len(parameters):
            raise TypeError(f"{self.name} takes a tuple of {len(parameters)} arguments")
        encoded = [
            _encode(argument, parameter, f"argument {position} of {self.name}")
            for position, (argument, parameter) in enumerate(zip(args, parameters, strict=True))
        ]
        stream = stream or get_current_stream()
        stream._check_device()
        ledger.launches.append(Launch(self.name, current_device(), stream))
        self._compiled.run(grid, block, encoded)


def _encode(argument, parameter, label):
    kind = parameter.kind.decode()
    dtype = None if kind == "V" else np.dtype(f"{kind}{parameter.size}")
    if parameter.is_pointer:
        return _encode_pointer(argument, dtype, label)
    if dtype is None:
        return _encode_struct(argument, parameter.size, label)
    if not isinstance(argument, np.generic) or argument.dtype != dtype:
        raise TypeError(f"{label} must be a NumPy {dtype} scalar, got {_describe(argument)}")
    return argument.tobytes()


def _encode_pointer(argument, dtype, label):
    """A pointer to void or to a struct takes an array of any dtype. None is the null pointer."""
    if argument is None:
        return np.uintp(0).tobytes()
    if not isinstance(argument, ndarray) or (dtype is not None and argument.dtype != dtype):
        wanted = "any dtype" if dtype is None else dtype
        raise TypeError(f"{label} must be a device array of {wanted}, got {_describe(argument)}")
    if not storage_of(argument).flags.forc:
        raise ValueError(f"{label} is not contiguous, and a kernel is not told its strides")
    return np.uintp(argument.data.ptr).tobytes()


def _encode_struct(argument, size, label):
    if not isinstance(argument, np.ndarray) or argument.size != 1 or argument.nbytes != size:
        raise TypeError(
            f"{label} must be a NumPy array of one {size}-byte struct, got {_describe(argument)}"
        )
    return argument.tobytes()


def _describe(argument):
    if isinstance(argument, ndarray):
        return f"a device array of {argument.dtype}"
    if isinstance(argument, np.ndarray):
        return f"a host array of {argument.dtype} ({argument.nbytes} bytes)"
    return type(argument).__name__
