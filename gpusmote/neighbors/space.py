"""Rows as points between which distances make sense."""

from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import hstack, issparse

from gpusmote.backends import Array, Backend, HostArray
from gpusmote.backends.moments import moments
from gpusmote.backends.records import Extremes
from gpusmote.neighbors.cosine import directions

SAFE_REACH = (2.0**-20, 2.0**40)  # squared distances then neither overflow nor vanish in float32
SPARSE_SHARE = 0.1  # fuller matrices are searched faster as dense ones


class Space(NamedTuple):
    points: Array
    scales: HostArray  # what each column was multiplied by


def space_of(
    backend: Backend,
    rows: Array,
    time_slots: list[int],
    extremes: Extremes | None = None,
    is_cosine: bool = False,
) -> Space:
    """Columns as given, but a missing cell takes its column's mean and times a typical spread."""
    scales = np.ones(rows.shape[1])
    if issparse(rows):
        if rows.nnz < SPARSE_SHARE * rows.shape[0] * rows.shape[1]:
            points = _sparse_points(rows)
            return Space(directions(backend, points, []) if is_cosine else points, scales)
        rows, extremes = rows.toarray(), None
    if is_cosine:
        return Space(directions(backend, rows, time_slots), scales)
    low, high, has_missing = extremes = extremes or backend.extremes(rows)
    if time_slots or has_missing.any():
        mean, deviation = moments(backend, rows, extremes)
    if time_slots:
        spreads = deviation[time_slots]
        scales[time_slots] = typical(np.delete(deviation, time_slots)) / np.where(
            spreads, spreads, 1
        )
    reach = np.max(np.where(low < high, np.maximum(-low, high), 0) * scales)
    if reach and not SAFE_REACH[0] < reach < SAFE_REACH[1]:
        scales *= 2.0 ** -max(int(np.frexp(reach)[1]), -1000)
    if not has_missing.any() and (scales == 1).all():
        return Space(rows, scales)

    xp = backend.xp
    # A constant column adds nothing to a distance, and scaling it up could overflow.
    factors = backend.asarray(np.where(low < high, scales, 0))
    points = xp.multiply(rows, factors, out=xp.empty(rows.shape, rows.dtype))
    if has_missing.any():
        xp.copyto(
            points, (backend.asarray(mean) * factors).astype(rows.dtype), where=xp.isnan(points)
        )
    return Space(points, scales)


def typical(spreads: HostArray) -> float:
    """The median spread; or if that is zero, the median of those that are not; or else 1."""
    for candidates in (spreads, spreads[spreads > 0]):
        if len(candidates) and (median := float(np.median(candidates))):
            return median
    return 1.0


def distances(first: Array, second: Array) -> Array:
    """Between corresponding rows."""
    steps = first.astype(np.float64) - second
    return (steps**2).sum(axis=1) ** 0.5


def deviations(backend: Backend, points: Array) -> HostArray:
    """The standard deviation of each column."""
    if not issparse(points):
        return moments(backend, points).deviation
    points = points.astype(np.float64)
    spreads: HostArray = (
        np.maximum(points.power(2).mean(axis=0) - points.mean(axis=0) ** 2, 0) ** 0.5
    )
    return spreads


def with_codes(xp: Any, points: Array, codes: Array) -> Array:
    """Category codes as further columns, in a dtype that holds them exactly."""
    codes = codes.astype(points.dtype if len(codes) < 2**24 else np.float64)
    return hstack([points, codes], format="csr") if issparse(points) else xp.hstack([points, codes])


def _sparse_points(rows: Any) -> Any:
    missing = np.isnan(rows.data)
    if missing.any():
        rows, width = rows.copy(), rows.shape[1]
        totals = np.bincount(rows.indices[~missing], rows.data[~missing], width)
        counts = rows.shape[0] - np.bincount(rows.indices[missing], minlength=width)
        rows.data[missing] = (totals / np.maximum(counts, 1))[rows.indices[missing]]
    return rows
