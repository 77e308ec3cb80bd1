"""cuDF series. Values move to and from CuPy, and never leave the device."""

import sys
from collections.abc import Iterable, Iterator
from typing import Any, Self

import numpy as np

from gpusmote.backends import Array
from gpusmote.containers.columns import Column, masked, time_storage
from gpusmote.containers.encoding import Raw
from gpusmote.containers.schema import Storage


class CudfColumn(Column):
    """The series always has a default index, so that cuDF never aligns rows by label."""

    @property
    def _zone(self) -> Any:
        return getattr(self.native.dtype, "tz", None)

    @property
    def _plain_dtype(self) -> Any:
        dtype = self.native.dtype
        return np.dtype(dtype.base if self._zone else getattr(dtype, "numpy_dtype", dtype))

    def storage(self) -> Storage | None:
        if self.native.dtype.kind in "mM":
            return time_storage(np.datetime_data(self._plain_dtype)[0], zoned=bool(self._zone))
        return Storage(self._plain_dtype) if self.native.dtype.kind in "fiub" else None

    def read(self) -> Raw:
        series = self.native.dt.tz_convert(None) if self._zone else self.native
        if series.dtype.kind in "mM":
            series = series.astype("int64")
        if not self.native.null_count:
            return Raw(series.to_cupy())
        # Filled first, since to_cupy would turn integers with nulls into float64.
        filled = series.fillna(False if series.dtype.kind == "b" else 0)
        return masked(sys.modules["cupy"], filled.to_cupy(), self.native.isna().to_cupy())

    def build(self, values: Array) -> Column:
        series = sys.modules["cudf"].Series(values, nan_as_null=False).astype(self._plain_dtype)
        if self._zone:
            return CudfColumn(series.dt.tz_localize("UTC").dt.tz_convert(str(self._zone)))
        return CudfColumn(series.astype(self.native.dtype))

    def missing_as(self, donors: Self) -> Column:
        if not donors.native.null_count:
            return self
        return CudfColumn(self.native.where(donors.native.notna(), donors.native))

    def take(self, rows: Array) -> Column:
        return CudfColumn(self.native.take(rows).reset_index(drop=True))

    def append(self, other: Self) -> Column:
        return CudfColumn(
            sys.modules["cudf"].concat([self.native, other.native], ignore_index=True)
        )

    def factorize(self) -> tuple[Array, Iterable[Any]]:
        codes, values = self.native.factorize()
        return codes, _on_demand(values)

    def wall_clock(self, ticks: Array) -> Array:
        return self.build(ticks).native.dt.tz_localize(None).astype("int64").to_cupy()


def _on_demand(index: Any) -> Iterator[Any]:
    """Class labels come to the host. The levels of a category column are never asked for."""
    yield from index.to_pandas().tolist()
