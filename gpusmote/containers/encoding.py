"""Numeric columns to the float matrix that samplers see, and new rows back again.

A cell is encoded as (value - offset) * scale. Offsets keep large integers exact, and scales keep
the difference of any two floats finite. Both are chosen per class, and both are rare.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from gpusmote._utils.blocks import spans
from gpusmote.backends import Array, Backend, HostArray, to_host
from gpusmote.backends.records import Extremes
from gpusmote.containers.schema import Group, Schema, as_index
from gpusmote.core.random import Purpose, Stream

LARGE_INTEGER = 2.0**40  # beyond this, float64 has too few bits left for the fraction
HEADROOM = 2.0**-4
OTHER_ROWS = "the other classes' rows, which this method reads"


class Raw(NamedTuple):
    """A group's cells in their own dtype. Floats mark missing cells with NaN instead of a mask."""

    values: Array
    missing: Array | None = None

    def rows(self, span: slice) -> "Raw":
        return Raw(self.values[span], None if self.missing is None else self.missing[span])


@dataclass(frozen=True)
class Codec:
    """One class's encoding, and the range of its encoded numeric columns."""

    schema: Schema
    extremes: Extremes
    large: dict[int, tuple[int, int]] = field(default_factory=dict)  # slot -> exact (min, max)
    scales: HostArray | None = None

    @property
    def is_identity(self) -> bool:
        return self.schema.is_one_float_matrix and self.scales is None

    def offsets(self, group: Group) -> HostArray | None:
        if not self.large or self.large.keys().isdisjoint(group.slots.tolist()):
            return None
        lows = [self.large.get(slot, (0, 0))[0] for slot in group.slots.tolist()]
        return np.array(lows, group.type.storage.dtype.newbyteorder("="))

    def in_column_units(self, encoded: HostArray) -> HostArray:
        """One encoded value per numeric column, as float64 in the column's own units."""
        values = encoded.astype(np.float64) / (1 if self.scales is None else self.scales)
        for slot, (offset, _) in self.large.items():
            values[slot] += offset
        for group in self.schema.numeric_groups:
            values[group.slots] *= group.type.step
        return values


def fit_codec(
    home: Backend, schema: Schema, raws: Sequence[Raw], whose: str
) -> tuple[Array, Codec]:
    """Choose the encoding of a class's rows, and apply it. ``whose`` names them in errors."""
    codec = Codec(schema, Extremes(np.empty(0), np.empty(0), np.empty(0, bool)))
    points = encode(home, codec, raws)
    if not len(schema.numeric):
        return points, codec
    extremes = finite_extremes(home, schema, points, whose)
    reach = np.maximum(-extremes.low, extremes.high)
    large = {
        int(group.slots[index]): _exact_range(raw, int(index))
        for group, raw in zip(schema.groups, raws, strict=True)
        if group.type.storage.dtype.kind in "iu" and not group.type.is_flag
        for index in np.flatnonzero(reach[group.slots] >= LARGE_INTEGER)
    }
    codec = Codec(schema, extremes, large, headroom_scales(extremes, schema.dtype))
    if not large and codec.scales is None:
        return points, codec
    points = encode(home, codec, raws)
    return points, replace(codec, extremes=finite_extremes(home, schema, points, whose))


def headroom_scales(extremes: Extremes, dtype: np.dtype[Any]) -> HostArray | None:
    is_huge = np.maximum(-extremes.low, extremes.high) > np.finfo(dtype).max * HEADROOM
    return np.where(is_huge, HEADROOM, 1).astype(dtype) if is_huge.any() else None


def finite_extremes(home: Backend, schema: Schema, points: Array, whose: str) -> Extremes:
    extremes = home.extremes(points[:, : len(schema.numeric)])
    refuse_infinity(schema, (extremes.low == -np.inf) | (extremes.high == np.inf), whose)
    return extremes


def refuse_infinity(schema: Schema, is_infinite: HostArray, whose: str) -> None:
    if is_infinite.any():
        raise ValueError(
            f"X has infinity in {schema.describe(schema.numeric[is_infinite.argmax()])}, "
            f"among {whose}. Replace it with a finite value, or with NaN for a missing one."
        )


def encode(home: Backend, codec: Codec, raws: Sequence[Raw]) -> Array:
    """The float matrix of these rows. It is row-major, unless it is the input itself."""
    xp, schema = home.xp, codec.schema
    if codec.is_identity and len(raws) == 1 and raws[0].values.flags.c_contiguous:
        return raws[0].values
    n_rows, width = len(raws[0].values) if raws else 0, len(schema.measured)
    points = xp.empty((n_rows, width), schema.dtype)
    offsets = [codec.offsets(group) for group in schema.groups]

    def encode_block(span: slice) -> None:
        for group, raw, offset in zip(schema.groups, raws, offsets, strict=True):
            values, missing = raw.rows(span)
            if offset is not None:
                values = _exact_difference(xp, values, home.asarray(offset))
            if missing is not None:
                values = xp.where(missing, np.nan, values)
            points[span, as_index(group.slots)] = values
        if codec.scales is not None:
            points[span, : len(codec.scales)] *= home.asarray(codec.scales)

    home.run(encode_block, spans(n_rows, home.block_rows(width, 8 * width)), points.size // 2)
    return points


def _exact_range(raw: Raw, index: int) -> tuple[int, int]:
    values = raw.values[:, index]
    if raw.missing is not None:
        values = values[~raw.missing[:, index]]
    return int(to_host(values.min())), int(to_host(values.max()))


def _exact_difference(xp: Any, values: Array, offset: Array) -> Array:
    """values - offset, rounded once, though the difference may not fit their dtype."""
    size = xp.maximum(values, offset).astype(np.uint64) - xp.minimum(values, offset).astype(
        np.uint64
    )
    return xp.where(values < offset, -1.0, 1.0) * size.astype(np.float64)


@dataclass(frozen=True)
class Decoder:
    """Turns one group's encoded new cells into its dtype, within limits."""

    group: Group
    low: Array
    high: Array
    offsets: Array | None
    scales: Array | None
    multipliers: Array | None

    @classmethod
    def of(
        cls, home: Backend, codec: Codec, group: Group, bounded: bool, stream: Stream
    ) -> "Decoder":
        """``bounded`` holds cells to the class's range, and otherwise to the dtype's."""
        low, high = _bounds(codec, group, bounded)
        offsets = codec.offsets(group)
        is_integer = group.type.storage.dtype.kind != "f"
        return cls(
            group,
            home.asarray(low),
            home.asarray(high),
            None if offsets is None else home.asarray(offsets.astype(np.uint64)),
            None if codec.scales is None else home.asarray(codec.scales[group.slots]),
            rounding_multipliers(home, stream, codec.schema)[group.slots] if is_integer else None,
        )

    def decode(self, xp: Any, encoded: Array, row_words: Array | None) -> Array:
        """The group's cells, ready to assign. Missing integers come out as the lower limit."""
        values = encoded[:, as_index(self.group.slots)]
        if self.multipliers is None:
            values = xp.minimum(xp.maximum(values, self.low), self.high)
            return values if self.scales is None else values / self.scales
        values = round_at_random(xp, values, row_words * self.multipliers)
        values = xp.fmin(xp.fmax(values, self.low, out=values), self.high, out=values)
        if self.offsets is None:
            return values
        size = xp.abs(values).astype(np.uint64)
        exact = xp.where(values < 0, self.offsets - size, self.offsets + size)
        return exact.astype(self.group.type.storage.dtype)


def rounding_multipliers(home: Backend, stream: Stream, schema: Schema) -> Array:
    """One odd number per numeric column.

    A row's rounding word times a column's multiplier is uniform, and all but independent between
    columns. So rounding costs one Philox word a row, and any cell's word can be had alone.
    """
    shape = 1, len(schema.numeric)
    return home.words(stream.of(Purpose.ROUNDING_MULTIPLIERS), 0, shape)[0] | 1


def rounding_words(home: Backend, stream: Stream, start: int, n_rows: int) -> Array:
    return home.words(stream.of(Purpose.ROUNDING), start, (n_rows, 1))


def round_at_random(xp: Any, values: Array, words: Array) -> Array:
    """Round up with a probability equal to the fraction, so that the mean is kept."""
    whole = xp.floor(values)
    fraction = values - whole
    fraction *= 2.0**32
    whole += words < fraction
    return whole


def _bounds(codec: Codec, group: Group, bounded: bool) -> tuple[HostArray, HostArray]:
    """The lowest and highest encoded value of each column that decodes within its limits."""
    storage, slots, dtype = group.type.storage, group.slots, codec.schema.dtype
    if bounded:
        low, high = codec.extremes.low[slots], codec.extremes.high[slots]
        # Adding zero turns -0.0 into 0.0: which of them a scan finds depends on the rows' order.
        low, high = np.where(low <= high, low, 0) + 0.0, np.where(low <= high, high, 0) + 0.0
    if storage.dtype.kind == "f":
        if not bounded:
            high = np.full(len(slots), min(np.finfo(storage.dtype).max, np.finfo(dtype).max), dtype)
            high *= 1 if codec.scales is None else codec.scales[slots]
            low = -high
        return low.astype(dtype), high.astype(dtype)

    least, most = storage.limits or (np.iinfo(storage.dtype).min, np.iinfo(storage.dtype).max)
    least, most = -(-least // group.type.step), most // group.type.step
    if not bounded:
        low, high = np.full(len(slots), _inward(least)), np.full(len(slots), _inward(most))
    for index, slot in enumerate(slots.tolist() if codec.large else ()):
        if slot in codec.large:
            offset, top = codec.large[slot]
            low[index] = 0 if bounded else _inward(least - offset)
            high[index] = _inward((top if bounded else most) - offset)
    return low, high


def _inward(limit: int) -> float:
    """The float nearest to ``limit`` that is no further from zero."""
    return float(limit) if abs(float(limit)) <= abs(limit) else math.nextafter(limit, 0)
