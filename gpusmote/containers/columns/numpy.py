"""Columns that are NumPy arrays: plain ones, and Python objects typed by what they hold."""

import datetime
import numbers
import sys
from collections.abc import Sequence
from functools import cached_property
from operator import attrgetter
from typing import Any, Self

import numpy as np

from gpusmote.backends import Backend, HostArray
from gpusmote.backends.protocol import PROBE_ROWS
from gpusmote.containers.columns import Column, masked, repeat_rows, time_storage
from gpusmote.containers.encoding import Raw
from gpusmote.containers.schema import Storage
from gpusmote.containers.summary import ValueDtypes

_MISSING_TYPES = {"NoneType", "NAType", "NaTType"}
_PLAIN = {"builtins", "numpy"}  # not enums or fractions, which a float would not stand for
_TIME_TYPES: dict[type, tuple[str, Any, Any]] = {
    datetime.date: ("M8[D]", datetime.date.min, datetime.date.max),
    datetime.datetime: ("M8[us]", datetime.datetime.min, datetime.datetime.max),
    datetime.timedelta: ("m8[us]", datetime.timedelta(-(10**8)), datetime.timedelta(10**8)),
}
_SIGNED, _UNSIGNED, _NEITHER = map(np.dtype, (np.int64, np.uint64, np.longdouble))


def numpy_column(array: HostArray) -> Column:
    return ObjectColumn(array) if array.dtype.kind == "O" else PlainColumn(array)


class PlainColumn(Column):
    def storage(self) -> Storage | None:
        dtype = self.native.dtype
        if dtype.kind in "mM":
            unit, count = np.datetime_data(dtype)
            return time_storage(unit if count == 1 else f"{count}{unit}")
        return Storage(dtype, in_place=True) if dtype.kind in "fiub" else None

    def read(self) -> Raw:
        if self.native.dtype.kind not in "mM":
            return Raw(self.native)
        times = self.native.astype(self.native.dtype.newbyteorder("="), copy=False)
        ticks, missing = times.view(np.int64), np.isnat(times)
        return masked(np, ticks, missing) if missing.any() else Raw(ticks)

    def build(self, values: HostArray) -> Column:
        return PlainColumn(values.astype(self.native.dtype, copy=False))

    def missing_as(self, donors: Self) -> Column:
        return type(self)(np.where(donors.is_missing, donors.native, self.native))

    @cached_property
    def is_missing(self) -> HostArray:
        missing: HostArray = self.native != self.native
        return missing

    def take(self, rows: HostArray) -> Column:
        return PlainColumn(self.native[rows])

    def append(self, other: Self) -> Column:
        return type(self)(np.concatenate([self.native, other.native]))

    def factorize(self) -> tuple[HostArray, Sequence[Any]]:
        values, codes = np.unique(self.native, return_inverse=True)
        return np.where(self.is_missing, -1, codes), list(values)

    def repeat(self, home: Backend, counts: Sequence[int], after: Column | None) -> Column:
        original = None if after is None else after.native
        return type(self)(repeat_rows(home, self.native, counts, original))


class ObjectColumn(PlainColumn):
    """Python objects are numbers, flags or times only if every one that is present is."""

    @cached_property
    def is_missing(self) -> HostArray:
        types = np.fromiter(map(type, self.native), object, len(self.native))
        missing = np.zeros(len(types), bool)
        for kind in set(types):
            if kind.__name__ in _MISSING_TYPES:
                missing |= types == np.array([kind])
            elif issubclass(kind, float | np.floating | np.datetime64 | np.timedelta64):
                is_kind = types == np.array([kind], object)
                missing[is_kind] = self.native[is_kind] != self.native[is_kind]
        return missing

    @cached_property
    def value_dtypes(self) -> ValueDtypes:
        if any(isinstance(value, str) for value in self.native[:PROBE_ROWS]):
            return frozenset([None])
        present = self.native[~self.is_missing]
        types = set(map(type, present))
        return frozenset(dtype for kind in types for dtype in _dtypes_of(kind, present, types))

    def also_holds(self, dtypes: ValueDtypes) -> None:
        self.value_dtypes |= dtypes

    @property
    def value_dtype(self) -> np.dtype[Any] | None:
        """The one that holds every value, if there is one."""
        dtypes = {dtype for dtype in self.value_dtypes if dtype is not None}
        if len(dtypes) < len(self.value_dtypes):
            return None
        if any(dtype.kind in "mM" for dtype in dtypes) or not any(d.kind != "b" for d in dtypes):
            return next(iter(dtypes), np.dtype(bool)) if len(dtypes) < 2 else None
        if any(dtype.kind == "f" and dtype.char != _NEITHER.char for dtype in dtypes):
            return np.dtype(np.float64)
        common = np.result_type(*dtypes)
        return None if common.kind == "f" else _UNSIGNED if common == _UNSIGNED else _SIGNED

    def storage(self) -> Storage | None:
        dtype = self.value_dtype
        if dtype is None or dtype.kind not in "mM":
            return None if dtype is None else Storage(dtype)
        ends = next(ends for name, *ends in _TIME_TYPES.values() if name == dtype)
        low, high = np.array(ends, dtype).astype(np.int64).tolist()
        return time_storage(np.datetime_data(dtype)[0], limits=(low, high))

    def read(self) -> Raw:
        values = np.zeros(len(self), self.value_dtype)
        values[~self.is_missing] = self.native[~self.is_missing]
        values = PlainColumn(values).read().values
        return masked(np, values, self.is_missing) if self.is_missing.any() else Raw(values)

    def build(self, values: HostArray) -> Column:
        return ObjectColumn(values.astype(self.value_dtype).astype(object))

    def take(self, rows: HostArray) -> Column:
        taken = ObjectColumn(self.native[rows])
        if "value_dtypes" in vars(self):  # decided over the whole column
            taken.value_dtypes = self.value_dtypes
        return taken

    def factorize(self) -> tuple[HostArray, Sequence[Any]]:
        distinct = np.fromiter(dict.fromkeys(self.native), object)
        values = distinct[~ObjectColumn(distinct).is_missing].tolist()
        places = dict.fromkeys(distinct, -1) | {value: place for place, value in enumerate(values)}
        return np.fromiter(map(places.__getitem__, self.native), np.int32, len(self)), values


def _dtypes_of(kind: type, present: HostArray, types: set[type]) -> list[np.dtype[Any] | None]:
    """For the objects of one type. Integers give those that their two ends need."""
    if kind in (bool, np.bool_):
        return [np.dtype(bool)]
    if kind in _TIME_TYPES:
        is_zoned = types == {datetime.datetime} and any(map(attrgetter("tzinfo"), present))
        return [None if is_zoned else np.dtype(_TIME_TYPES[kind][0])]
    # NumPy counts timedelta64 among its integers.
    if (
        kind is np.timedelta64
        or kind.__module__ not in _PLAIN
        or not issubclass(kind, numbers.Real)
    ):
        return [None]
    if not issubclass(kind, numbers.Integral):
        return [np.dtype(np.float64)]
    integers = present if len(types) == 1 else [v for v in present if type(v) is kind]
    return [_integer_dtype(int(end(integers))) for end in (min, max)]


def _integer_dtype(value: int) -> np.dtype[Any] | None:
    if not -(2**63) <= value < 2**64:  # only beside floats is such a column numeric
        return _NEITHER if abs(value) <= sys.float_info.max else None
    return _SIGNED if value < 0 else _UNSIGNED if value >= 2**63 else np.dtype(np.uint8)
