"""Turns a NumPy function and a one-line signature into a function on device arrays.

A signature lists CuPy's parameters in CuPy's order. ``name=`` is optional, those after ``*`` are
keyword-only, and a prefix says what the argument may be:

========  =====================================================
``@``     a device array
``~``     a device array or a scalar
``+``     a sequence of device arrays
``^``     indices, from the host or the device
``&``     an array on any device, of which a view may be enough
(none)    a host value that is not an array, such as an axis
========  =====================================================
"""

import inspect

import numpy as np

from .array import indices_of, ndarray, operand, storage_of, store, view_of
from .devices import synchronize


def _host_option(value):
    if isinstance(value, ndarray | np.ndarray):
        raise TypeError(f"Unsupported type {type(value)}: expected a plain host value")
    return value


def _viewed_storage(array):
    return array._storage if isinstance(array, ndarray) else storage_of(array)


CONVERTERS = {
    "@": storage_of,
    "~": operand,
    "+": lambda arrays: [storage_of(array) for array in arrays],
    "^": indices_of,
    "&": _viewed_storage,
}


def parse_signature(text):
    """Return the ``inspect.Signature``, and the converter for each parameter."""
    parameters, converters = [], {}
    kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
    for word in text.split():
        if word == "*":
            kind = inspect.Parameter.KEYWORD_ONLY
            continue
        name = word.lstrip("".join(CONVERTERS)).rstrip("=")
        default = None if word.endswith("=") else inspect.Parameter.empty
        parameters.append(inspect.Parameter(name, kind, default=default))
        converters[name] = CONVERTERS.get(word[0], _host_option)
    return inspect.Signature(parameters), converters


def forward(function, signature_text, *, synchronizes=False):
    signature, converters = parse_signature(signature_text)
    required = [name for name, p in signature.parameters.items() if p.default is p.empty]
    viewed = next((name for name in required if converters[name] is _viewed_storage), None)

    def forwarded(*args, **kwargs):
        given = signature.bind(*args, **kwargs).arguments
        converted = {
            name: None if value is None else converters[name](value)
            for name, value in given.items()
        }
        positional = [converted.pop(name) for name in required]
        with np.errstate(all="ignore"):
            result = function(*positional, **converted)
        if synchronizes:
            synchronize()
        if given.get("out") is not None:
            return given["out"]
        return to_device(result, given.get(viewed))

    forwarded.__name__ = function.__name__
    forwarded.__signature__ = signature
    return forwarded


def to_device(result, viewed=None):
    """Wrap what NumPy returned. It stays a view only if it is one of the array ``viewed``."""
    if isinstance(result, tuple | list):
        parts = [to_device(part, viewed) for part in result]
        return parts if isinstance(result, list) else tuple(parts)
    if result is None:
        return None
    result = np.asarray(result)
    if viewed is not None:
        if np.may_share_memory(result, viewed._storage) or not result.size:
            return view_of(result, viewed._device_id)
        storage_of(viewed)  # It had to be copied after all, which its own device must do.
    # NumPy's results follow the layout of the operands. CuPy's do not.
    is_reshaped_by_column = viewed is not None and result.flags.fnc
    return store(result, order="F" if is_reshaped_by_column else "C")


class ufunc:
    def __init__(self, name):
        self.__name__ = name
        self._numpy = getattr(np, name)
        inputs = " ".join(f"~x{i}" for i in range(self._numpy.nin))
        outputs = "@out= *" if self._numpy.nout == 1 else "*"
        self._call = forward(self._numpy, f"{inputs} {outputs} dtype= casting=")

    def __call__(self, *args, **kwargs):
        return self._call(*args, **kwargs)

    def at(self, a, indices, b):
        """Scatter with atomics, which exist only for a few operations and dtypes."""
        supported = {"add": "iILQefd", "maximum": "iILQfd", "minimum": "iILQfd"}
        if a.dtype.char not in supported.get(self.__name__, ""):
            raise TypeError(f"cupy.{self.__name__}.at is not offered for {a.dtype}")
        key = tuple(map(indices_of, indices)) if isinstance(indices, tuple) else indices_of(indices)
        self._numpy.at(storage_of(a), key, operand(b))
