"""The few calls of cuDF 26.10 that gpusmote makes, on Arrow arrays and emulated device memory.

It refuses what cuDF's source refuses, and also whatever would silently lose values or move rows
to the host. Any other name is an AttributeError.
"""

import sys
from types import ModuleType, SimpleNamespace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tests.emulator import ledger
from tests.emulator.standin.array import storage_of, store


def _arrow_type(dtype):
    if isinstance(dtype, pd.DatetimeTZDtype):
        return pa.timestamp(dtype.unit, str(dtype.tz))
    if isinstance(dtype, pd.ArrowDtype):
        return dtype.pyarrow_dtype
    return pa.from_numpy_dtype(getattr(dtype, "numpy_dtype", dtype))


class Series:
    ndim = 1

    def __init__(self, data, *, nan_as_null=True):
        values = np.array(storage_of(data))
        self._cells, self.dtype = pa.array(values, from_pandas=nan_as_null), values.dtype
        self.name, self._has_default_index = None, True

    @classmethod
    def _of(cls, cells, dtype, name=None, has_default_index=True):
        series = object.__new__(cls)
        series._cells, series.dtype, series.name = cells, dtype, name
        series._has_default_index = has_default_index
        return series

    def _like(self, cells, dtype=None):
        dtype = self.dtype if dtype is None else dtype
        return self._of(cells, dtype, self.name, self._has_default_index)

    def __len__(self):
        return len(self._cells)

    def __array__(self, dtype=None, copy=None):
        raise TypeError("Implicit conversion to a host NumPy array is not allowed")

    @property
    def null_count(self):
        return self._cells.null_count

    @property
    def dt(self):
        def tz_localize(zone):
            assert zone is None and self._cells.type.tz
            local = pc.local_timestamp(self._cells)
            return self._like(local, np.dtype(f"M8[{local.type.unit}]"))

        return SimpleNamespace(tz_localize=tz_localize)

    def reset_index(self, *, drop):
        assert drop
        return self._of(self._cells, self.dtype, self.name)

    def astype(self, dtype, copy=True):
        dtype = pd.api.types.pandas_dtype(dtype)
        if self.dtype.kind == dtype.kind == "M" and dtype != self.dtype:
            raise TypeError("Cannot use .astype to change a time zone")
        if self.null_count and isinstance(dtype, np.dtype) and dtype.kind == self.dtype.kind:
            assert isinstance(self.dtype, np.dtype), "cannot convert NA in pandas-compatible mode"
        return self._like(self._cells.cast(_arrow_type(dtype)), dtype)

    def to_cupy(self):
        assert isinstance(self.dtype, np.dtype) and self.dtype.kind in "fiub"
        assert len(self), "an empty column may have no buffer"
        assert not self.null_count, "integers would become float64"
        return store(self._cells.to_numpy(zero_copy_only=False))

    def to_arrow(self):
        ledger.bytes_to_host += self._cells.nbytes
        if getattr(self._cells.type, "tz", None):
            return self._cells.cast(pa.timestamp(self._cells.type.unit))
        return self._cells

    def to_pandas(self):
        ledger.bytes_to_host += self._cells.nbytes
        return self._cells.to_pandas()

    def isna(self):
        return self._like(self._cells.is_null(nan_is_null=True), np.dtype(bool))

    def notna(self):
        return self._like(pc.invert(self.isna()._cells), np.dtype(bool))

    def nans_to_nulls(self):
        return self._like(pc.if_else(self.notna()._cells, self._cells, None))

    def fillna(self, value):
        assert isinstance(value, bool) == (self.dtype.kind == "b")
        return self._like(self.nans_to_nulls()._cells.fill_null(value))

    def where(self, cond, other):
        assert self.dtype == other.dtype and self.dtype.kind in "fiu"
        return self._like(pc.if_else(cond._cells, self._cells, other._cells))

    def take(self, indices):
        ledger.synchronizations += 1  # to check the bounds
        return self._gathered(indices)

    def _gathered(self, indices):
        return self._of(self._cells.take(storage_of(indices).copy()), self.dtype, self.name, False)

    def factorize(self):
        is_category = pa.types.is_dictionary(self._cells.type)
        cells = self._cells.dictionary_decode() if is_category else self._cells
        encoded = cells.dictionary_encode()
        codes = encoded.indices.fill_null(-1).to_numpy().astype(np.int64)
        return store(codes), Index(self._like(encoded.dictionary))


class Index:
    def __init__(self, series):
        self.to_pandas = series.to_pandas


class DataFrame:
    ndim = 2

    def __init__(self, data):
        assert all(series._has_default_index for series in data.values()), "rows would be aligned"
        self._series, self.columns = list(data.values()), pd.Index(list(data))

    def __len__(self):
        return len(self._series[0])

    def reset_index(self, *, drop):
        frame = DataFrame({k: s.reset_index(drop=drop) for k, s in enumerate(self._series)})
        frame.columns = self.columns
        return frame

    def take(self, indices):
        ledger.synchronizations += 1
        frame = object.__new__(DataFrame)
        frame._series, frame.columns = [s._gathered(indices) for s in self._series], self.columns
        return frame

    def items(self):
        return zip(self.columns, self._series, strict=True)


def concat(objs, *, ignore_index):
    if objs[0].ndim == 2:
        assert objs[0].columns.equals(objs[1].columns)
        assert all(isinstance(s.dtype, np.dtype) for s in objs[0]._series), "a dtype could change"
        pairs = enumerate(zip(*(frame._series for frame in objs), strict=True))
        return DataFrame({at: concat(pair, ignore_index=ignore_index) for at, pair in pairs})
    assert ignore_index and objs[0].dtype == objs[1].dtype
    return Series._of(pa.concat_arrays([series._cells for series in objs]), objs[0].dtype)


def from_pandas(data):
    if data.ndim == 1:
        cells = pa.chunked_array(pa.array(data)).combine_chunks()
        return Series._of(cells, data.dtype, data.name, has_default_index=False)
    frame = object.__new__(DataFrame)
    frame._series, frame.columns = [from_pandas(s) for _, s in data.items()], data.columns
    return frame


class Proxy:
    """A frame or a series under cudf.pandas."""

    iloc = None

    def __init__(self, wrapped):
        self.as_gpu_object = lambda: wrapped


class ArrayProxy(np.ndarray):
    """Its own buffer is a host copy that may be out of date, so here it holds nothing useful."""

    def __new__(cls, wrapped):
        proxy = np.zeros(wrapped.shape, wrapped.dtype).view(cls)
        proxy._wrapped = wrapped
        return proxy

    def as_gpu_object(self):
        return sys.modules["cupy"].asarray(self._wrapped)

    def as_cpu_object(self):
        return sys.modules["cupy"].asnumpy(self._wrapped)


def modules():
    """Entries for ``sys.modules``."""
    cudf, proxies = ModuleType("cudf"), ModuleType("cudf.pandas")
    vars(cudf).update(
        Series=Series, Index=Index, DataFrame=DataFrame, concat=concat, from_pandas=from_pandas
    )
    proxies.is_proxy_object = lambda data: isinstance(data, Proxy | ArrayProxy)
    proxies.as_proxy_object = lambda data: (ArrayProxy if hasattr(data, "strides") else Proxy)(data)
    return {"cudf": cudf, "cudf.pandas": proxies}
