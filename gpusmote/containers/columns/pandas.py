"""pandas extension arrays: nullable, sparse, zoned, categorical, string and the rest."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd

from gpusmote.backends import HostArray
from gpusmote.containers.columns import Column, masked, time_storage
from gpusmote.containers.encoding import Raw
from gpusmote.containers.schema import Storage


class ExtensionColumn(Column):
    def storage(self) -> Storage | None:
        dtype = self.native.dtype
        if isinstance(dtype, pd.DatetimeTZDtype):
            return time_storage(dtype.unit, zoned=True)
        if dtype.kind not in "fiub":
            return None
        plain = (
            dtype.subtype
            if isinstance(dtype, pd.SparseDtype)
            else getattr(dtype, "numpy_dtype", None)
        )
        return None if plain is None else Storage(plain)

    def as_arrow(self) -> Any:
        is_arrow = getattr(self.native.dtype, "storage", None) == "pyarrow"
        return self.native.__arrow_array__() if is_arrow else None

    def read(self) -> Raw:
        storage, missing = self.storage(), np.asarray(self.native.isna())
        assert storage is not None
        if storage.zoned:
            values = self.native.tz_convert(None).to_numpy().view(np.int64)
        else:
            filled = self.native.fillna(storage.dtype.type(0)) if missing.any() else self.native
            values = np.asarray(filled, storage.dtype)
        return masked(np, values, missing) if missing.any() else Raw(values)

    def build(self, values: HostArray) -> Column:
        dtype = self.native.dtype
        if isinstance(dtype, pd.DatetimeTZDtype):
            instants = pd.array(values.view(f"M8[{dtype.unit}]"), copy=False)
            return ExtensionColumn(instants.tz_localize("UTC").tz_convert(dtype.tz))
        return ExtensionColumn(pd.array(values, dtype=dtype, copy=False))

    def missing_as(self, donors: Self) -> Column:
        rows = np.where(donors.native.isna(), -1, np.arange(len(self)))
        return ExtensionColumn(self.native.take(rows, allow_fill=True))

    def take(self, rows: HostArray) -> Column:
        taken = self.native.take(rows)
        # A sparse take may widen the subtype.
        return ExtensionColumn(taken.astype(self.native.dtype, copy=False))

    def append(self, other: Self) -> Column:
        # Despite its name, this is part of the documented extension array interface.
        return ExtensionColumn(self.native._concat_same_type([self.native, other.native]))

    def factorize(self) -> tuple[HostArray, Sequence[Any]]:
        codes, values = self.native.factorize()
        return codes, values.tolist()

    def wall_clock(self, ticks: HostArray) -> HostArray:
        local: HostArray = self.build(ticks).native.tz_localize(None).to_numpy()
        return local.view(np.int64)
