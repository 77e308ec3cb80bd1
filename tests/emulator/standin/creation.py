"""Functions that allocate arrays, or move them between the host and the devices."""

import numpy as np

from .array import (
    DLPACK_CUDA,
    has_order,
    layout_for,
    ndarray,
    resolve_order,
    storage_of,
    store,
    upload,
    view_of,
)
from .devices import current_device

__all__ = [
    "array",
    "asarray",
    "ascontiguousarray",
    "asfortranarray",
    "asnumpy",
    "copy",
    "copyto",
    "empty",
    "empty_like",
    "from_dlpack",
    "full",
    "full_like",
    "ones",
    "ones_like",
    "zeros",
    "zeros_like",
]


def empty(shape, dtype=float, order="C"):
    return ndarray(shape, dtype, order=order)


def full(shape, fill_value, dtype=None, order="C"):
    if dtype is None:
        dtype = getattr(fill_value, "dtype", None) or np.asarray(fill_value).dtype
    result = empty(shape, dtype, order)
    copyto(result, fill_value, casting="unsafe")
    return result


def zeros(shape, dtype=float, order="C"):
    return full(shape, 0, np.dtype(dtype), order)


def ones(shape, dtype=float, order="C"):
    return full(shape, 1, np.dtype(dtype), order)


def empty_like(prototype, dtype=None, order="K", *, shape=None):
    return empty(
        prototype.shape if shape is None else shape,
        prototype.dtype if dtype is None else dtype,
        layout_for(prototype, order),
    )


def full_like(a, fill_value, dtype=None, order="K", *, shape=None):
    result = empty_like(a, dtype, order, shape=shape)
    copyto(result, fill_value, casting="unsafe")
    return result


def zeros_like(a, dtype=None, order="K", *, shape=None):
    return full_like(a, 0, dtype, order, shape=shape)


def ones_like(a, dtype=None, order="K", *, shape=None):
    return full_like(a, 1, dtype, order, shape=shape)


def asarray(a, dtype=None, order=None, *, blocking=False):
    if isinstance(a, list | tuple) and a and all(isinstance(item, ndarray) for item in a):
        a = store(np.stack([storage_of(item) for item in a]))
    if not isinstance(a, ndarray):
        return upload(np.asarray(a, dtype), order)
    if a.device.id != current_device():
        a = a.copy(order)
    return a.astype(a.dtype if dtype is None else dtype, order, copy=False)


def array(obj, dtype=None, copy=True, order="K", *, blocking=False):
    result = asarray(obj, dtype, order)
    return result.copy(order) if copy and result is obj else result


def ascontiguousarray(a, dtype=None):
    return _contiguous(a, dtype, "C")


def asfortranarray(a, dtype=None):
    return _contiguous(a, dtype, "F")


def _contiguous(a, dtype, order):
    # Unlike asarray, these neither upload nor move an array to the current device.
    if not isinstance(a, ndarray):
        raise TypeError(f"Unsupported type {type(a)}: expected a device array")
    if a.ndim == 0:
        a = a[None]
    if (dtype is None or a.dtype == dtype) and has_order(a, resolve_order(a, order)):
        return a
    return store(storage_of(a), dtype, order)


def asnumpy(a, stream=None, order="C", out=None, *, blocking=True):
    if isinstance(a, ndarray):
        return a.get(stream, order, out, blocking)
    return np.asarray(a, order=order)


def copy(a, order="K"):
    return store(storage_of(a), order=layout_for(a, order))


def copyto(dst, src, casting="same_kind", where=None):
    if isinstance(src, ndarray):
        # An unmasked copy is the one operation that may cross devices.
        src = src._storage if where is None else storage_of(src)
    elif np.size(src) != 1 or isinstance(src, list | tuple):
        raise ValueError("non-scalar numpy.ndarray cannot be used for copyto")
    with np.errstate(all="ignore"):
        np.copyto(storage_of(dst), src, casting, True if where is None else storage_of(where))


def from_dlpack(array):
    """Share the memory of anything that says it is on a CUDA device."""
    device_type, device_id = array.__dlpack_device__()
    if device_type != DLPACK_CUDA:
        raise TypeError("CPU arrays cannot be directly imported to CuPy. Use `cupy.asarray`.")
    return view_of(np.from_dlpack(array), device_id)
