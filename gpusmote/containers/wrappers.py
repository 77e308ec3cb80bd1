"""Containers that only wrap another: torch tensors, lists and cudf.pandas proxies."""

import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from gpusmote.backends import Array, HostArray
from gpusmote.backends.arrays import is_device_array
from gpusmote.backends.cuda import CudaBackend


def _same(data: Any) -> Any:
    return data


class Wrapper(NamedTuple):
    """Puts results back in the input's outer type."""

    data: Callable[[Any], Any] = _same
    indices: Callable[[Array], Any] = _same

    def shaped(self, row_shape: tuple[int, ...]) -> "Wrapper":
        """For rows that were flattened, and go back to this shape first."""
        return self._replace(data=partial(_to_shape, row_shape, self.data))


def _to_shape(row_shape: tuple[int, ...], wrap: Callable[[Any], Any], matrix: Array) -> Any:
    return wrap(matrix.reshape(len(matrix), *row_shape))


def unwrap(data: Any, name: str) -> tuple[Any, Wrapper]:
    """The array, frame or sparse matrix inside ``data``. ``name`` is X or y."""
    proxies = sys.modules.get("cudf.pandas")
    if proxies and proxies.is_proxy_object(data):
        is_array = isinstance(data, np.ndarray)
        if is_array or hasattr(data, "iloc"):
            # What cuDF cannot hold stays on the host. cudf.pandas falls back on any error, too.
            with suppress(Exception):
                return data.as_gpu_object(), Wrapper(_to_proxy, _to_proxy)
        if is_array:
            data = data.as_cpu_object()  # the proxy's own buffer may be out of date
    if (torch := sys.modules.get("torch")) and isinstance(data, torch.Tensor):
        return _from_torch(torch, data, name), Wrapper(partial(_to_torch, data.dtype), _to_tensor)
    if isinstance(data, list | tuple | range):
        return _from_list(data, name), Wrapper(_to_list)
    if isinstance(data, np.ma.MaskedArray):
        raise ValueError(
            f"{name} is a masked array. Mark missing cells with NaN: {name}.filled(nan)."
        )
    if isinstance(data, np.ndarray):
        return np.asarray(data), Wrapper()
    if is_device_array(data) or sparse.issparse(data):
        return data, Wrapper()

    library = type(data).__module__.split(".")[0]
    if hasattr(data, "__dask_graph__"):
        raise ValueError(f"{name} is a Dask collection. Use gpusmote.dask.fit_resample.")
    if library == "polars" and hasattr(data, "collect"):
        raise ValueError(f"{name} is a lazy frame. Call .collect() on it first.")
    if library == "cupyx":
        raise ValueError(f"{name} is sparse and on a GPU. Pass {name}.toarray(), or {name}.get().")
    if library in ("pandas", "cudf") and not hasattr(data, "iloc") and hasattr(data, "dtype"):
        if isinstance(data, sys.modules[library].Index):
            return data.to_series(), Wrapper(_to_index)
        return sys.modules[library].Series(data), Wrapper(_to_pandas_array)
    return data, Wrapper()


def _from_torch(torch: Any, tensor: Any, name: str) -> Array:
    if tensor.layout != torch.strided or tensor.device.type not in ("cpu", "cuda"):
        raise ValueError(f"{name} must be a dense tensor on the CPU or a CUDA device.")
    if tensor.is_floating_point() and tensor.dtype.itemsize == 1:
        raise ValueError(f"{name} has dtype {tensor.dtype}. Pass {name}.float().")
    tensor = tensor.detach().resolve_conj().resolve_neg()  # DLPack ignores a pending sign
    if tensor.dtype == torch.bfloat16:  # NumPy lacks it, and float32 holds it exactly
        tensor = tensor.float()
    if not tensor.is_cuda:
        return np.from_dlpack(tensor)
    backend = CudaBackend.open(tensor.device.index)
    with backend.activate():
        return backend.xp.from_dlpack(tensor)  # unlike asarray, this orders the two streams


def _to_tensor(array: Array) -> Any:
    import torch

    return torch.from_dlpack(array)


def _to_torch(dtype: Any, array: Array) -> Any:
    tensor = _to_tensor(array)
    if tensor.dtype != dtype:  # bfloat16, to which the largest float32 values round as infinity
        limit = sys.modules["torch"].finfo(dtype).max
        tensor = tensor.where(tensor.isinf(), tensor.clamp(-limit, limit)).to(dtype)
    return tensor


def _from_list(items: Any, name: str) -> HostArray:
    """Objects, so that integers beside floats or text stay integers."""
    try:
        array = np.array(items, object)
    except ValueError:  # arrays that agree only in their first dimension
        return np.fromiter(items, object)
    if name == "y" and array.ndim == 2 and isinstance(items[0], tuple):  # tuples are labels
        return np.fromiter(items, object)
    return array


def _to_list(array: HostArray) -> Any:
    return array.tolist()


def _to_index(series: Any) -> Any:
    return sys.modules[type(series).__module__.split(".")[0]].Index(series)


def _to_pandas_array(series: Any) -> Any:
    return series.array


def _to_proxy(data: Any) -> Any:
    proxies = sys.modules.get("cudf.pandas")
    return proxies.as_proxy_object(data) if proxies else data
