"""New rows from the float matrix that samplers write, back to their columns' own dtypes."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from gpusmote.backends import Array, Backend, HostArray
from gpusmote.containers.encoding import Encoding
from gpusmote.containers.schema import Group, Schema, as_index
from gpusmote.core.random import Purpose, Runs


class MissingCells(NamedTuple):
    """Those of the donors, in just the numeric columns that have any."""

    slots: HostArray
    mask: Array

    @classmethod
    def of(cls, home: Backend, encoding: Encoding, points: Array) -> "MissingCells | None":
        slots = np.flatnonzero(encoding.extremes.has_missing.any(axis=0))
        return cls(slots, home.xp.isnan(points[:, as_index(slots)])) if len(slots) else None

    def copy_to(self, home: Backend, values: Array, donors: Array) -> None:
        """Make new cells missing where their donors' are."""
        mask = home.gather(self.mask, donors)
        if mask.shape != values.shape:
            mask, narrow = home.xp.zeros(values.shape, bool), mask
            mask[:, as_index(self.slots)] = narrow
        home.xp.copyto(values, np.nan, where=mask)


@dataclass(frozen=True)
class Decoder:
    """Turns one group's encoded new cells into its dtype. Each array has a row for each class."""

    group: Group
    low: Array
    high: Array
    offsets: Array | None
    scales: Array | None
    multipliers: Array | None

    def decode(self, home: Backend, encoded: Array, runs: Runs, row_words: Array | None) -> Array:
        """The group's cells, ready to assign. Missing integers come out as the lower limit."""

        def per_row(per_class: Array) -> Array:
            return home.per_row(per_class[runs.classes], runs.lengths)

        xp, values = home.xp, encoded[:, as_index(self.group.slots)]
        if self.multipliers is None:
            values = xp.minimum(xp.maximum(values, per_row(self.low)), per_row(self.high))
            return values if self.scales is None else values / per_row(self.scales)
        values = round_at_random(xp, values, row_words * per_row(self.multipliers))
        xp.fmin(xp.fmax(values, per_row(self.low), out=values), per_row(self.high), out=values)
        if self.offsets is None:
            return values
        size, offsets = xp.abs(values).astype(np.uint64), per_row(self.offsets)
        exact = xp.where(values < 0, offsets - size, offsets + size)
        return exact.astype(self.group.type.storage.dtype)


def decoders(home: Backend, encoding: Encoding, bounded: HostArray, runs: Runs) -> list[Decoder]:
    """None are needed for the identity. ``runs`` covers every class.

    Cells are held to their class's range where it is ``bounded``, and otherwise to their dtype's.
    """
    if encoding.is_identity:
        return []
    groups, found = encoding.schema.numeric_groups, []
    is_rounded = [group.type.storage.dtype.kind != "f" for group in groups]
    multipliers: Array = any(is_rounded) and rounding_multipliers(home, runs, encoding.schema)
    for group, rounds in zip(groups, is_rounded, strict=True):
        low, high = home.asarray(_limits(encoding, group, bounded[:, None]))
        offsets, scales, slots = encoding.offsets(group), encoding.scales, as_index(group.slots)
        found.append(
            Decoder(
                group,
                low,
                high,
                None if offsets is None else home.asarray((offsets % 2**64).astype(np.uint64)),
                None if scales is None else home.asarray(scales[:, slots]),
                multipliers[:, slots] if rounds else None,
            )
        )
    return found


def rounding_multipliers(home: Backend, runs: Runs, schema: Schema) -> Array:
    """One odd number per class of ``runs`` and numeric column.

    A row's rounding word times a column's multiplier is uniform, and all but independent between
    columns. So rounding costs one Philox word a row, and any cell's word can be had alone.
    """
    first_rows = runs._replace(starts=[0] * len(runs.starts), lengths=[1] * len(runs.starts))
    return home.words(first_rows.of(Purpose.ROUNDING_MULTIPLIERS), len(schema.numeric)) | 1


def rounding_words(home: Backend, runs: Runs) -> Array:
    return home.words(runs.of(Purpose.ROUNDING), 1)


def round_at_random(xp: Any, values: Array, words: Array) -> Array:
    """Round up with a probability equal to the fraction, so that the mean is kept."""
    whole = xp.floor(values)
    fraction = values - whole
    fraction *= 2.0**32
    whole += words < fraction
    return whole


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
