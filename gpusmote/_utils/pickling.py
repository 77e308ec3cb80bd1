"""Pickles of device state that also load where there is no GPU.

Everything is saved from host memory. Loading returns it to its GPU if that works, and otherwise
leaves it on the host, where the CPU backend draws the same rows.
"""

import io
import pickle
from typing import Any

from gpusmote.backends import Backend, HostArray, to_host
from gpusmote.backends.arrays import is_device_array
from gpusmote.backends.cpu import CpuBackend
from gpusmote.backends.cuda import CudaBackend
from gpusmote.containers.columns.cudf import CudfColumn
from gpusmote.containers.columns.narwhals import NarwhalsColumn


def dumps(state: object) -> bytes:
    buffer = io.BytesIO()
    _Pickler(buffer, pickle.HIGHEST_PROTOCOL).dump(state)
    return buffer.getvalue()


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, CudaBackend):
            return _backend, (value.index,)
        if is_device_array(value):
            return _array, (to_host(value), value.device.id)
        if isinstance(value, CudfColumn):
            return _column, (pickle.dumps(value.native), value.to_arrow())
        return NotImplemented


def _backend(index: int) -> Backend:
    for candidate in (index, None):
        if CudaBackend.works(candidate):
            return CudaBackend.open(candidate)
    return CpuBackend()


def _array(array: HostArray, index: int) -> Any:
    return _backend(index).asarray(array)


def _column(series: bytes, arrow: Any) -> Any:
    if CudaBackend.works():
        return CudfColumn(pickle.loads(series))
    return NarwhalsColumn(arrow)
