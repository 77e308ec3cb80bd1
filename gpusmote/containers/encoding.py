"""Numeric columns to the float matrix that samplers see.

A cell is encoded as (value - offset) * scale. Offsets keep large integers exact, and scales keep
the difference of any two floats finite. Both are chosen per class, and both are rare.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from gpusmote._utils.blocks import Segments
from gpusmote._utils.columns import set_columns
from gpusmote.backends import Array, Backend, HostArray
from gpusmote.backends.records import Extremes
from gpusmote.containers.schema import Group, Schema

LARGE_INTEGER = 2.0**40  # beyond this, float64 has too few bits left for the fraction
HEADROOM = 2.0**-4


class Raw(NamedTuple):
    """A group's cells in their own dtype. Floats mark missing cells with NaN instead of a mask."""

    values: Array
    missing: Array | None = None

    def rows(self, span: slice) -> "Raw":
        return Raw(self.values[span], None if self.missing is None else self.missing[span])


@dataclass(frozen=True)
class Encoding:
    """Of several classes. Every array has a row for each class and an entry per numeric column."""

    schema: Schema
    ranges: Extremes  # of the columns' own values, with large integers as Python's
    extremes: Extremes  # of the encoded values
    is_large: HostArray | None = None  # where the offset is the lowest value, and not zero
    scales: HostArray | None = None

    @classmethod
    def plain(cls, schema: Schema) -> "Encoding":
        """Values as they are, for rows of any class."""
        nothing = Extremes.of_nothing(1, len(schema.numeric))
        return cls(schema, nothing, nothing)

    @classmethod
    def of(cls, schema: Schema, ranges: Extremes) -> "Encoding":
        low, high = (end.astype(np.float64) for end in ranges[:2])
        is_large = _is_large(schema, low, high)
        if is_large is not None:
            low[is_large], high[is_large] = 0, ranges.high[is_large] - ranges.low[is_large]
        scales = None
        if (is_huge := np.maximum(-low, high) > np.finfo(schema.dtype).max * HEADROOM).any():
            scales = np.where(is_huge, HEADROOM, 1).astype(schema.dtype)
            low, high = (np.array([low, high], schema.dtype) * scales).astype(np.float64)
        return cls(schema, ranges, Extremes(low, high, ranges.has_missing), is_large, scales)

    def at(self, classes: slice) -> "Encoding":
        if self.is_plain:
            return Encoding(self.schema, self.ranges.at(classes), self.extremes.at(classes))
        return Encoding.of(self.schema, self.ranges.at(classes))

    @property
    def is_plain(self) -> bool:
        return self.is_large is None and self.scales is None

    @property
    def is_identity(self) -> bool:
        return self.is_plain and self.schema.is_one_float_matrix

    def offsets(self, group: Group) -> HostArray | None:
        """As Python integers."""
        if self.is_large is None or not self.is_large[:, group.slots].any():
            return None
        return np.where(self.is_large, self.ranges.low, 0)[:, group.slots]

    def in_column_units(self, encoded: HostArray) -> HostArray:
        """One encoded value per class and numeric column, as float64 in the column's own units."""
        values = encoded.astype(np.float64) / (1 if self.scales is None else self.scales)
        if self.is_large is not None:
            values += np.where(self.is_large, self.ranges.low, 0).astype(np.float64)
        for group in self.schema.numeric_groups:
            if group.type.step > 1:
                values[..., group.slots] *= group.type.step
        return values


def encode(home: Backend, encoding: Encoding, raws: Sequence[Raw], classes: Segments) -> Array:
    """The float matrix of these rows. It is row-major, unless it is the input itself."""
    xp, schema = home.xp, encoding.schema
    if encoding.is_identity and len(raws) == 1 and raws[0].values.flags.c_contiguous:
        return raws[0].values
    width = len(schema.measured)
    points = xp.empty((classes.n_rows, width), schema.dtype)
    offsets = [None if g.type.is_flag else encoding.offsets(g) for g in schema.groups]

    def encode_block(span: slice) -> None:
        covered, _, lengths = classes.overlap(span)
        for group, raw, offset in zip(schema.groups, raws, offsets, strict=True):
            values, missing = raw.rows(span)
            if offset is not None:
                own = home.asarray(offset[covered].astype(values.dtype.newbyteorder("=")))
                values = _exact_difference(xp, values, home.per_row(own, lengths))
            if missing is not None:
                values = xp.where(missing, np.nan, values)
            set_columns(points[span], group.slots, values)
        if encoding.scales is not None:
            scales = home.per_row(home.asarray(encoding.scales[covered]), lengths)
            points[span, : len(schema.numeric)] *= scales

    is_cast = encoding.is_plain and all(raw.missing is None for raw in raws)  # needs no scratch
    size = home.block_rows(width, 0 if is_cast else 8 * width)
    home.run(encode_block, home.blocks(classes, size), points.size // 2)
    return points


def exact_ranges(
    home: Backend, schema: Schema, raws: Sequence[Raw], classes: Segments, rounded: Extremes
) -> Extremes:
    """The ranges that a float matrix gave, with the digits that it lost of large integers."""
    is_large = _is_large(schema, rounded.low, rounded.high)
    if is_large is None:
        return rounded
    xp, exact = home.xp, np.array(rounded[:2], object)
    for group, (values, missing) in zip(schema.groups, raws, strict=True):
        if group.type.is_flag or not is_large[:, group.slots].any():
            continue
        # Each half of an integer fits a float. The lower decides only where the upper ties.
        upper = values >> 32 if missing is None else xp.where(missing, np.nan, values >> 32)
        upper, lower = upper.astype(np.float64), (values & 2**32 - 1).astype(np.float64)
        for end, uppers in enumerate(home.class_extremes(upper, classes)[:2]):
            is_tied = upper == home.per_row(home.asarray(uppers), classes.sizes)
            lowers = home.class_extremes(xp.where(is_tied, lower, np.nan), classes)[end]
            is_present = np.isfinite(uppers)
            halves = np.where(is_present, [uppers, lowers], 0).astype(np.int64).astype(object)
            exact[end][:, group.slots] = np.where(is_present, (halves[0] << 32) + halves[1], uppers)
    return Extremes(exact[0], exact[1], rounded.has_missing)


def refuse_infinity(schema: Schema, is_infinite: HostArray, labels: Sequence[Any] | None) -> None:
    """``is_infinite`` has a row for each of these classes, or one for rows of any class."""
    if is_infinite.any():
        place, slot = np.argwhere(is_infinite)[0]
        rows = f"the rows of class {labels[place]!r}" if labels else "rows that this method reads"
        raise ValueError(
            f"X has infinity in {schema.describe(schema.numeric[slot])}, among {rows}. "
            "Replace it with a finite value, or with NaN for a missing one."
        )


def _is_large(schema: Schema, low: HostArray, high: HostArray) -> HostArray | None:
    is_integer = np.zeros(low.shape[1], bool)
    for group in schema.numeric_groups:
        is_integer[group.slots] = group.type.storage.dtype.kind in "iu"
    is_large = is_integer & (np.maximum(-low, high) >= LARGE_INTEGER)
    return is_large if is_large.any() else None


def _exact_difference(xp: Any, values: Array, offset: Array) -> Array:
    """values - offset, rounded once, though the difference may not fit their dtype."""
    larger, smaller = xp.maximum(values, offset), xp.minimum(values, offset)
    size = larger.astype(np.uint64) - smaller.astype(np.uint64)
    return xp.where(values < offset, -1.0, 1.0) * size.astype(np.float64)
