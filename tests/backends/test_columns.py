"""Column extremes and histograms, against NumPy's own."""

import numpy as np
import pytest

SHAPES = [(1, 1), (7, 3), (70_000, 3), (5000, 32), (300, 257), (130, 1100)]


def values_with_gaps(shape, dtype):
    rng = np.random.default_rng(shape[0])
    values = (rng.normal(size=shape).round(1) + rng.normal(size=shape[1]) * 5).astype(dtype)
    values[1:, ::2][rng.random(values[1:, ::2].shape) < 0.01] = np.nan
    return values


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("shape", SHAPES)
def test_extremes(place, shape, dtype):
    values = values_with_gaps(shape, dtype)
    for order in "CF":
        low, high, has_missing = place.backend.extremes(place.put(np.asarray(values, order=order)))
        assert (low == np.nanmin(values, axis=0)).all()
        assert (high == np.nanmax(values, axis=0)).all()
        assert (has_missing == np.isnan(values).any(axis=0)).all()


def test_extremes_of_empty_and_infinite_columns(place):
    values = np.array([[np.nan, -np.inf, 1], [np.nan, 2, np.inf]])
    low, high, _ = place.backend.extremes(place.put(values))
    assert (low.tolist(), high.tolist()) == ([np.inf, -np.inf, 1], [-np.inf, 2, np.inf])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("shape", "n_bins"), [*((shape, 10) for shape in SHAPES), ((99, 3), 1), ((999, 5), 4096)]
)
def test_histogram(place, shape, n_bins, dtype):
    values = values_with_gaps(shape, dtype)
    low, high = np.nanmin(values, axis=0), np.nanmax(values, axis=0)
    edges = np.linspace(low, high + (low == high), n_bins + 1).astype(dtype)
    counts = place.backend.histogram(place.put(values), edges[1:-1])
    expected = [np.histogram(c[~np.isnan(c)], e)[0] for c, e in zip(values.T, edges.T, strict=True)]
    assert (counts == np.transpose(expected)).all()
