"""Column statistics, against NumPy's own."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gpusmote._utils.blocks import Segments
from gpusmote.backends.moments import class_moments

SHAPES = [(1, 1), (7, 3), (70_000, 3), (5000, 32), (300, 257), (130, 1100)]


def with_missing_cells(shape, dtype):
    rng = np.random.default_rng(shape[0])
    values = (rng.normal(size=shape).round(1) + rng.normal(size=shape[1]) * 5).astype(dtype)
    values[1:, ::2][rng.random(values[1:, ::2].shape) < 0.01] = np.nan
    return values


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("shape", SHAPES)
def test_extremes(place, shape, dtype):
    values = with_missing_cells(shape, dtype)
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
    values = with_missing_cells(shape, dtype)
    low, high = np.nanmin(values, axis=0), np.nanmax(values, axis=0)
    edges = np.linspace(low, high + (low == high), n_bins + 1).astype(dtype)
    counts = place.backend.histograms(place.put(values), Segments([len(values)]), edges[None, 1:-1])
    expected = [np.histogram(c[~np.isnan(c)], e)[0] for c, e in zip(values.T, edges.T, strict=True)]
    assert (counts == np.transpose(expected)).all()


@given(
    sizes=st.lists(st.sampled_from([0, 1, 2, 31, 40, 700, 9000]), min_size=2, max_size=7),
    width=st.sampled_from([1, 5, 40]),
    n_bins=st.sampled_from([1, 3, 60]),
)
def test_statistics_of_many_classes_at_once(place, sizes, width, n_bins):
    values, classes = with_missing_cells((sum(sizes) + 1, width), float), Segments([*sizes, 1])
    edges = np.sort(np.random.default_rng(0).normal(0, 5, (len(classes), n_bins - 1, width)), 1)
    ranges = place.backend.class_extremes(place.put(values), classes)
    counts = place.backend.histograms(place.put(values), classes, edges)
    spread = class_moments(place.backend, place.put(values), classes, ranges).deviation
    for at, rows in enumerate(np.split(values, classes.starts[1:-1])):
        for j, column in enumerate(rows.T):
            present = column[~np.isnan(column)]
            assert ranges.low[at, j] == present.min(initial=np.inf)
            assert ranges.high[at, j] == present.max(initial=-np.inf)
            assert ranges.has_missing[at, j] == (len(present) < len(column))
            assert (counts[at, :, j] == np.histogram(present, [-99, *edges[at, :, j], 99])[0]).all()
            assert spread[at, j] == pytest.approx(present.std() if len(present) else 0)


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "i1", "i8", "u8"])
@pytest.mark.parametrize("n_rows", [3, 5000])
def test_summaries_see_one_odd_cell_anywhere(place, dtype, n_rows):
    pairs = [(0, 1), (36, 60), (7, 7), (0, 0), (0, 1), (2, 5), (0, 9)]
    values = np.array(pairs, dtype).T[np.arange(n_rows) % 2]
    values[-2, 4:6] = 3
    if values.dtype.kind == "f":
        values[-2, 6], values[0, 2], values[1, 3] = 0.5, np.nan, -0.0
    elif values.itemsize == 8:
        values[:, 1] += 2**62
    for order in "CF":
        found = place.backend.summarise(place.put(values.copy(order)))
        for j, column in enumerate(values.T):
            present = [value for value in column.tolist() if value == value]
            assert found.has_third[j] == (len(set(present)) > 2)
            assert found.has_fraction[j] == any(value % 1 for value in present)
            if not found.has_third[j]:
                assert (found.low[j], found.high[j]) == (min(present), max(present))
                assert found.n_present[j] == len(present)
