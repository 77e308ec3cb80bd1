"""New rows from the float matrix that samplers write, back to their columns' own dtypes."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from gpusmote._utils.columns import columns_of, set_columns
from gpusmote.backends import Array, Backend, HostArray
from gpusmote.backends.records import Cast
from gpusmote.containers.encoding import Encoding
from gpusmote.containers.schema import Group, Schema
from gpusmote.core.random import Purpose, Runs


class MissingCells(NamedTuple):
    """Those of the donors, in just the numeric columns that have any."""

    slots: HostArray
    mask: Array

    @classmethod
    def of(cls, home: Backend, encoding: Encoding, points: Array) -> "MissingCells | None":
        slots = np.flatnonzero(encoding.extremes.has_missing.any(axis=0))
        return cls(slots, home.xp.isnan(columns_of(points, slots))) if len(slots) else None

    def copy_to(self, home: Backend, values: Array, donors: Array) -> None:
        """Make new cells missing where their donors' are."""
        mask = home.gather(self.mask, donors)
        if mask.shape != values.shape:
            mask, narrow = home.xp.zeros(values.shape, bool), mask
            set_columns(mask, self.slots, narrow)
        home.xp.copyto(values, np.nan, where=mask)


class Rounding(NamedTuple):
    """Rounds up with a probability equal to the fraction, so that a column's mean is kept.

    A row's word times a column's odd multiplier is uniform, and all but independent between
    columns. So rounding costs one Philox word a row, and any cell's word can be had alone.
    """

    slots: HostArray
    multipliers: Array  # for each class and numeric column

    @classmethod
    def of(cls, home: Backend, schema: Schema, runs: Runs) -> "Rounding | None":
        """``runs`` covers every class."""
        if not len(slots := schema.is_rounded.nonzero()[0]):
            return None
        firsts = runs._replace(starts=[0] * len(runs.starts), lengths=[1] * len(runs.starts))
        words = home.words(firsts.of(Purpose.ROUNDING_MULTIPLIERS), len(schema.numeric))
        return cls(slots, words | 1)

    def words(self, home: Backend, runs: Runs) -> tuple[Array, Array]:
        """Those of the rows, and the multipliers of their classes."""
        return home.words(runs.of(Purpose.ROUNDING), 1), self.multipliers[runs.classes]


@dataclass(frozen=True)
class Decoder:
    """Turns one group's encoded new cells into its dtype. Each array has a row for each class."""

    group: Group
    limits: Array  # two rows for each class
    offsets: Array | None
    scales: Array | None

    @classmethod
    def of(cls, home: Backend, encoding: Encoding, group: Group, bounded: HostArray) -> "Decoder":
        """Cells are held to their class's range where it is ``bounded``, or else to the dtype's."""
        limits = home.asarray(_limits(encoding, group, bounded[:, None]).swapaxes(0, 1).copy())
        offsets, scales = encoding.offsets(group), encoding.scales
        offsets = None if offsets is None else home.asarray((offsets % 2**64).astype(np.uint64))
        scales = None if scales is None else home.asarray(scales[:, group.slots])
        return cls(group, limits, offsets, scales)

    def write(self, home: Backend, out: Array, runs: Runs, encoded: Array, cast: Cast) -> None:
        """Set the group's cells in ``out``. Missing integers come out as the lower limit."""
        xp, cast = home.xp, cast._replace(limits=self.limits[runs.classes])
        if self.offsets is None and self.scales is None:
            return home.fill_cast(out, runs, encoded, cast)
        values = xp.empty((len(out), len(cast.slots)), encoded.dtype)
        home.fill_cast(values, runs, encoded, cast._replace(positions=np.arange(len(cast.slots))))

        def per_row(per_class: Array) -> Array:
            return home.per_row(per_class[runs.classes], runs.lengths)

        if out.dtype.kind != "f":
            xp.fmax(values, per_row(self.limits[:, 0]), out=values)
        if self.offsets is None:
            return set_columns(out, cast.positions, values / per_row(self.scales))
        size, offsets = xp.abs(values).astype(np.uint64), per_row(self.offsets)
        exact = xp.where(values < 0, offsets - size, offsets + size)
        set_columns(out, cast.positions, exact.astype(out.dtype))


def _limits(encoding: Encoding, group: Group, bounded: HostArray) -> Array:
    """The lowest and the highest encoded values that decode within each column's limits."""
    storage, slots, dtype = group.type.storage, group.slots, encoding.schema.dtype
    own = encoding.extremes.limits()[:, :, slots]
    if storage.dtype.kind == "f":
        most: Any = float(min(np.finfo(storage.dtype).max, np.finfo(dtype).max))
        most *= 1 if encoding.scales is None else encoding.scales[:, slots].astype(np.float64)
        return np.where(bounded, own, np.array([[[-1]], [[1]]]) * most).astype(dtype)

    least, most = storage.limits or (np.iinfo(storage.dtype).min, np.iinfo(storage.dtype).max)
    widest = np.array([[[-(-least // group.type.step)]], [[most // group.type.step]]], object)
    if (offsets := encoding.offsets(group)) is not None:
        assert encoding.is_large is not None
        is_large, widest = encoding.is_large[:, slots], widest - offsets
        spans = np.where(is_large, encoding.ranges.high[:, slots], 0) - offsets
        own[1] = np.where(is_large, _inward(spans), own[1])
    return np.where(bounded, own, _inward(widest))


def _inward(limits: HostArray) -> HostArray:
    """The floats nearest to these integers that are no further from zero."""
    floats = limits.astype(np.float64)
    return np.nextafter(floats, 0, out=floats, where=abs(floats.astype(object)) > abs(limits))
