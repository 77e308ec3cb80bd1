"""cuDF series. Values move to and from CuPy, and never leave the device."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Self

import numpy as np

from gpusmote.backends import Array
from gpusmote.containers.columns import Column, masked, time_storage
from gpusmote.containers.encoding import Raw
from gpusmote.containers.schema import Storage


class CudfColumn(Column):
    """The series always has a default index, so that cuDF never aligns rows by label."""

    def __init__(self, native: Any) -> None:
        super().__init__(native)
        if sys.modules["cupy"].cuda.get_current_stream().is_non_blocking:
            raise ValueError(
                "cuDF works on the default stream, which a non-blocking CuPy stream does not wait "
                "for. Resample cuDF frames outside that stream."
            )

    def storage(self) -> Storage | None:
        dtype = self.native.dtype
        if dtype.kind not in "fiubmM":
            return None
        zone = _zone(dtype)
        plain = np.dtype(
            dtype.base if hasattr(dtype, "tz") else getattr(dtype, "numpy_dtype", dtype)
        )
        if plain.kind in "mM":
            return time_storage(np.datetime_data(plain)[0], zoned=zone is not None)
        return Storage(plain)

    def read(self) -> Raw:
        storage, series = self.storage(), self._numbers
        assert storage is not None
        if not series.null_count:
            return Raw(_to_cupy(series, storage.dtype))
        # Filled first, since to_cupy would turn integers with nulls into float64.
        filled = _to_cupy(series.fillna(storage.dtype.type(0).item()), storage.dtype)
        return masked(sys.modules["cupy"], filled, series.isna().to_cupy())

    def build(self, values: Array) -> Column:
        return self._typed(sys.modules["cudf"].Series(values, nan_as_null=False))

    def missing_as(self, donors: Self) -> Column:
        if not donors.native.null_count:
            return self
        return self._typed(self._numbers.where(donors.native.notna(), donors._numbers))

    def take(self, rows: Array) -> Column:
        return CudfColumn(self.native.take(rows).reset_index(drop=True))

    def append(self, other: Self) -> Column:
        both = [self.native, other.native]
        return CudfColumn(sys.modules["cudf"].concat(both, ignore_index=True))

    @staticmethod
    def take_all(columns: Sequence[Column], rows: Array) -> list[Column]:
        """Each ``take`` checks its rows' bounds, and so waits for the device."""
        return _columns(_frame(columns).take(rows).reset_index(drop=True))

    @staticmethod
    def append_all(firsts: Sequence[Column], others: Sequence[Column]) -> list[Column]:
        # A frame's concat makes categories unordered, and looks for a common type of the others.
        plain = [at for at, first in enumerate(firsts) if isinstance(first.native.dtype, np.dtype)]
        joined = {}
        if plain:
            both = [_frame([columns[at] for at in plain]) for columns in (firsts, others)]
            frame = sys.modules["cudf"].concat(both, ignore_index=True)
            joined = dict(zip(plain, _columns(frame), strict=True))
        return [joined[at] if at in joined else c.append(others[at]) for at, c in enumerate(firsts)]

    def factorize(self) -> tuple[Array, Iterable[Any]]:
        series = self.native.nans_to_nulls() if self.native.dtype.kind == "f" else self.native
        codes, values = series.factorize()
        return codes, _on_demand(values)

    def wall_clock(self, ticks: Array) -> Array:
        if not len(ticks):
            return ticks
        return self.build(ticks).native.dt.tz_localize(None).astype("int64").to_cupy()

    def to_arrow(self) -> Any:
        """A chunked array on the host, for a pickle to fall back on."""
        import pyarrow as pa

        array, zone = self.native.to_arrow(), _zone(self.native.dtype)
        if zone is not None:
            array = array.cast(pa.timestamp(array.type.unit, str(zone)))
        return pa.chunked_array([array])

    @property
    def _numbers(self) -> Any:
        """Casts between times and int64 only relabel the ticks, which are in UTC."""
        return self.native.astype("int64") if self.native.dtype.kind in "mM" else self.native

    def _typed(self, numbers: Any) -> Column:
        return CudfColumn(numbers.astype(self.native.dtype, copy=False))


def _frame(columns: Sequence[Column]) -> Any:
    return sys.modules["cudf"].DataFrame({at: column.native for at, column in enumerate(columns)})


def _columns(frame: Any) -> list[Column]:
    return [CudfColumn(series) for _, series in frame.items()]


def _zone(dtype: Any) -> Any:
    return getattr(getattr(dtype, "pyarrow_dtype", dtype), "tz", None)


def _to_cupy(series: Any, dtype: np.dtype[Any]) -> Array:
    """to_cupy needs a NumPy dtype, and a buffer, which an empty series may lack."""
    if not len(series):
        return sys.modules["cupy"].empty(0, dtype)
    return series.astype(dtype, copy=False).to_cupy()


def _on_demand(index: Any) -> Iterator[Any]:
    """Class labels come to the host. The levels of a category column are never asked for."""
    yield from index.to_pandas().tolist()
