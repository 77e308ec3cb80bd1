"""polars series and Arrow chunked arrays, through narwhals."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple, Self

import narwhals as nw
import numpy as np
from narwhals.dependencies import is_polars_series

from gpusmote.backends import HostArray
from gpusmote.containers.columns import Column, masked, time_storage
from gpusmote.containers.columns.numpy import PlainColumn
from gpusmote.containers.encoding import Raw
from gpusmote.containers.schema import Storage

_NUMBERS = {
    f"{name}{bits}": np.dtype(f"{name.lower()}{bits}")
    for name in ("Int", "UInt", "Float")
    for bits in (8, 16, 32, 64)
    if (name, bits) != ("Float", 8)
} | {"Boolean": np.dtype(bool)}


class Kind(NamedTuple):
    name: str
    dtype: Any
    library: Any


class NarwhalsColumn(Column):
    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.native,)  # without the wrapper, which may hold a module

    @cached_property
    def series(self) -> nw.Series[Any]:
        series: nw.Series[Any] = nw.from_native(self.native, series_only=True)
        return series

    @cached_property
    def kind(self) -> Kind:
        """Handed on to rows taken from this column, since wrapping costs more than a short take."""
        return Kind(self.series.name, self.series.dtype, self.series.implementation)

    def storage(self) -> Storage | None:
        dtype = self.kind.dtype
        if isinstance(dtype, nw.Datetime | nw.Duration):
            return time_storage(dtype.time_unit, zoned=bool(getattr(dtype, "time_zone", None)))
        if dtype == nw.Date:
            return time_storage("D", limits=(-(2**31), 2**31 - 1))
        plain = _NUMBERS.get(type(dtype).__name__)
        return None if plain is None else Storage(plain)

    @property
    def is_text(self) -> bool:
        return bool(self.kind.dtype == nw.String)

    def as_arrow(self) -> Any:
        return None if is_polars_series(self.native) else self.native

    def read(self) -> Raw:
        if self.kind.dtype.is_float():
            return Raw(self.native.to_numpy())  # a null reads as NaN
        series = self.series
        if series.dtype == nw.Date:
            series = series.cast(nw.Int32).cast(nw.Int64)
        elif series.dtype.is_temporal():
            series = series.cast(nw.Int64)
        if not series.null_count():
            return Raw(series.to_numpy())
        # Filled first, since integers with nulls would pass through float64.
        filled = series.fill_null(False if series.dtype == nw.Boolean else 0)
        return masked(np, filled.to_numpy(), series.is_null().to_numpy())

    def build(self, values: HostArray) -> Column:
        like = self.kind
        values = values.astype(np.int32) if like.dtype == nw.Date else values
        built = nw.new_series(like.name, values, backend=like.library)
        return NarwhalsColumn(
            (built if built.dtype == like.dtype else built.cast(like.dtype)).to_native()
        )

    def missing_as(self, donors: Self) -> Column:
        return NarwhalsColumn(
            self.series.zip_with(~donors.series.is_null(), donors.series).to_native()
        )

    def take(self, rows: HostArray) -> Column:
        native = self.native
        taken = NarwhalsColumn(native[rows] if is_polars_series(native) else native.take(rows))
        taken.kind = self.kind
        return taken

    def append(self, other: Self) -> Column:
        """Both libraries' columns are immutable, so the result shares this one's memory."""
        if is_polars_series(self.native):
            return NarwhalsColumn(self.native.clone().append(other.native))
        chunks = [*self.native.chunks, *other.native.chunks]
        return NarwhalsColumn(
            self.kind.library.to_native_namespace().chunked_array(chunks, self.native.type)
        )

    def factorize(self) -> tuple[HostArray, Sequence[Any]]:
        series, native = self.series, self.native
        if series.dtype.is_float():  # so that NaN is missing too
            return PlainColumn(self.read().values).factorize()
        if series.null_count() == len(series):
            return np.full(len(series), -1), []
        if series.implementation.is_pyarrow():
            if series.dtype == nw.Categorical:  # each chunk has its own dictionary
                native = native.cast(native.type.value_type)
            encoded = native.dictionary_encode().combine_chunks()
            return encoded.indices.fill_null(-1).to_numpy(), encoded.dictionary.to_pylist()
        if series.dtype.is_nested() or series.dtype == nw.Object:
            raise TypeError(f"its type is {native.dtype}")
        values = native.drop_nulls().unique(maintain_order=True)
        codes = native.replace_strict(values, np.arange(len(values)), default=-1)
        return codes.to_numpy(), values.to_list()

    def wall_clock(self, ticks: HostArray) -> HostArray:
        if offset := re.fullmatch(r"([-+]\d\d):?(\d\d)", self.kind.dtype.time_zone):
            # Older Arrow versions cannot look up a fixed offset.
            minutes = int(offset[1]) * 60 + int(offset[1][0] + offset[2])
            return ticks + minutes * time_storage(self.kind.dtype.time_unit).ticks_per_day // 1440
        zoned = nw.from_native(self.build(ticks).native, series_only=True)
        local: HostArray = zoned.dt.replace_time_zone(None).cast(nw.Int64).to_numpy()
        return local
