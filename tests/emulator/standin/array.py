"""The device array: its storage, indexing and transfers. ``methods.py`` adds the arithmetic."""

import math
import operator
from importlib import import_module
from types import SimpleNamespace

import numpy as np

from ..accounting import ledger
from .devices import Device, current_device, get_current_stream, synchronize
from .memory import Allocation

DTYPE_CODES = "?bhilqBHILQefdFD"
SCALARS = (bool, int, float, complex, np.bool_, np.number)
DLPACK_CUDA = 2


def _storage_attribute(name):
    return property(operator.attrgetter(f"_storage.{name}"))


class ndarray:
    """Wraps ``_storage``, a NumPy view of emulated device memory."""

    __slots__ = ("__weakref__", "_device_id", "_storage")
    __array_priority__ = 100
    __hash__ = None

    def __init__(self, shape, dtype=float, *, order="C"):
        dtype = np.dtype(dtype)
        if dtype.char not in DTYPE_CODES or not dtype.isnative:
            raise ValueError(f"Unsupported dtype {dtype}")
        shape = tuple(map(operator.index, shape if np.iterable(shape) else (shape,)))
        if any(size < 0 for size in shape):
            raise ValueError("Negative dimensions are not allowed")
        block = np.asarray(Allocation(math.prod(shape) * dtype.itemsize))
        self._storage = np.ndarray(shape, dtype, buffer=block, order=order)
        self._device_id = current_device()

    shape = _storage_attribute("shape")
    dtype = _storage_attribute("dtype")
    ndim = _storage_attribute("ndim")
    size = _storage_attribute("size")
    strides = _storage_attribute("strides")
    itemsize = _storage_attribute("itemsize")
    nbytes = _storage_attribute("nbytes")

    @property
    def flags(self):
        flags = self._storage.flags
        return SimpleNamespace(
            c_contiguous=flags.c_contiguous, f_contiguous=flags.f_contiguous, forc=flags.forc
        )

    @property
    def T(self):
        return view_of(self._storage.T, self._device_id)

    @property
    def device(self):
        return Device(self._device_id)

    @property
    def data(self):
        address = self._storage.ctypes.data if self.size else 0
        return SimpleNamespace(ptr=address, device_id=self._device_id)

    def __len__(self):
        return len(self._storage)

    def __iter__(self):
        return (self[i] for i in range(len(self)))

    def __repr__(self):
        return f"emulated {self._storage!r}"

    def __getitem__(self, key):
        key, is_basic = _storage_key(key)
        if is_basic:
            return view_of(self._storage[key], self._device_id)
        return store(storage_of(self)[key])

    def __setitem__(self, key, value):
        with np.errstate(all="ignore"):
            storage_of(self)[_storage_key(key)[0]] = _assigned_value(value)

    def fill(self, value):
        storage_of(self).fill(_assigned_value(value))

    def astype(self, dtype, order="K", *, copy=True):
        order = resolve_order(self, order)
        if not copy and self.dtype == dtype and has_order(self, order):
            return self
        return store(storage_of(self), dtype, layout_for(self, order))

    def copy(self, order="C"):
        """Copy to the current device, from any device."""
        return store(self._storage, order=layout_for(self, order))

    def __copy__(self):
        return self.copy()

    def __deepcopy__(self, memo):
        with self.device:
            return self.copy()

    def __reduce__(self):
        return _unpickled, (self.get(order="A"),)

    def get(self, stream=None, order="C", out=None, blocking=True):
        if stream is None and get_current_stream() is not get_current_stream(self._device_id):
            raise RuntimeError("CuPy would copy on another device's stream, out of order")
        if out is not None:
            _check_host_twin(self, out)
            if not out.flags.forc:
                raise RuntimeError("`out` must be contiguous")
        ledger.bytes_to_host += self.nbytes
        if blocking:
            synchronize()
        if out is None:
            return self._storage.copy(order)
        out[...] = self._storage
        return out

    def set(self, arr, stream=None):
        _check_host_twin(self, arr)
        if not self.flags.forc:
            raise RuntimeError("Cannot set to non-contiguous array")
        ledger.bytes_to_device += self.nbytes
        self._storage[...] = arr

    def item(self):
        return self.get().item()

    def tolist(self):
        return self.get().tolist()

    def tobytes(self, order="C"):
        return self.get().tobytes(order)

    def __bool__(self):
        return bool(self.get())

    def __int__(self):
        return int(self.get())

    def __float__(self):
        return float(self.get())

    def __format__(self, format_spec):
        return format(self.get(), format_spec)

    def __array__(self, dtype=None, copy=None):
        raise TypeError("Implicit conversion to a NumPy array is not allowed. Use `.get()`.")

    @property
    def __cuda_array_interface__(self):
        return self._storage.__array_interface__ | {"data": (self.data.ptr, False), "stream": 1}

    def __dlpack_device__(self):
        return DLPACK_CUDA, self._device_id

    def __dlpack__(self, *, stream=None, max_version=None, dl_device=None, copy=None):
        """The capsule itself describes host memory, since that is where the bytes are."""
        return self._storage.__dlpack__(max_version=max_version, copy=copy)


def view_of(storage, device_id):
    array = object.__new__(ndarray)
    array._storage, array._device_id = storage, device_id
    return array


def store(values, dtype=None, order="C"):
    """Put NumPy values in a new allocation on the current device, without counting a transfer."""
    array = ndarray(values.shape, values.dtype if dtype is None else dtype, order=order)
    with np.errstate(all="ignore"):
        array._storage[...] = values
    return array


def upload(host, order="K"):
    array = store(host, host.dtype.newbyteorder("="), layout_for(host, order))
    ledger.bytes_to_device += array.nbytes
    ledger.most_page_locked = max(ledger.most_page_locked, array.nbytes)
    return array


def _unpickled(host):
    """Loading a device array takes CuPy."""
    return import_module("cupy").asarray(host)


def storage_of(array):
    """The values of an array that is about to be computed with."""
    if not isinstance(array, ndarray):
        raise TypeError(f"Unsupported type {type(array)}: expected a device array")
    if array._device_id != current_device():
        raise ValueError(
            f"The array is on device {array._device_id}, "
            f"but the current device is {current_device()}"
        )
    ledger.operands += 1
    return array._storage


def operand(value):
    return value if isinstance(value, SCALARS) else storage_of(value)


def indices_of(value):
    """Unlike operands, indices may come from the host: CuPy uploads them."""
    if isinstance(value, list | tuple | range | np.ndarray):
        host = np.asarray(value, dtype=None if np.size(value) else np.intp)
        ledger.bytes_to_device += host.nbytes
        return host
    return operand(value)


def resolve_order(array, order):
    order = (order or "K").upper()
    if order == "A":
        return "F" if array.flags.f_contiguous else "C"
    return order


def has_order(array, order):
    return {"K": True, "C": array.flags.c_contiguous, "F": array.flags.f_contiguous}[order]


def layout_for(array, order):
    """The order, C or F, of a copy of a host or device array."""
    order = resolve_order(array, order)
    if order != "K":
        return order
    if array.flags.forc:
        return "C" if array.flags.c_contiguous else "F"
    return "F" if abs(array.strides[0]) < abs(array.strides[-1]) else "C"


def _storage_key(key):
    """Translate an index for NumPy, and say whether it selects a view."""
    parts, is_basic = [], True
    for part in key if isinstance(key, tuple) else (key,):
        if isinstance(part, slice):
            # CuPy reads a bound that is on the device with int().
            bounds = (part.start, part.stop, part.step)
            part = slice(*(None if bound is None else int(bound) for bound in bounds))
        elif part is not None and part is not Ellipsis:
            part = indices_of(part)
            if isinstance(part, np.ndarray | bool | np.bool_):
                is_basic = False
                if np.result_type(part).kind == "b":
                    synchronize()  # The host needs the count to size the result.
        parts.append(part)
    if is_basic and not any(part is Ellipsis for part in parts):
        parts.append(Ellipsis)  # One element is then a 0-d view and not a scalar.
    return tuple(parts), is_basic


def _assigned_value(value):
    return value[()] if isinstance(value, np.ndarray) and value.ndim == 0 else operand(value)


def _check_host_twin(array, host):
    if not isinstance(host, np.ndarray):
        raise TypeError(f"expected a numpy.ndarray, got {type(host)}")
    if host.dtype != array.dtype:
        raise TypeError(f"dtype mismatch: {host.dtype} on the host, {array.dtype} on the device")
    if host.shape != array.shape:
        raise ValueError(f"shape mismatch: {host.shape} on the host, {array.shape} on the device")
