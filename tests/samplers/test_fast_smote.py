"""Fast-SMOTE against the paper's definition."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from gpusmote import FastSMOTE, fast_smote
from tests.catalogue import imbalanced, same_bits


def reference_mode(column, n_bins=10):
    counts, edges = np.histogram(column.astype(np.float64), n_bins)
    peak = counts.argmax()
    before, f, after = np.pad(counts, 1)[peak : peak + 3]
    return edges[peak] + (edges[1] - edges[0]) * (f - before) / ((f - before) + (f - after))


def fitted_on(place, minority, **parameters):
    X, y = np.vstack([minority, minority[:1]]), np.arange(len(minority) + 1) < len(minority)
    sampler = FastSMOTE(sampling_strategy={True: len(minority) + 4000}, random_state=0)
    return sampler.set_params(**parameters).fit(place.put(X), place.put(y))


def test_the_worked_example(place):
    sampler = fitted_on(place, np.array([[0.0, 1, 2, 2, 2, 3, 3, 10]]).T)
    assert (sampler.min_[True], sampler.max_[True]) == (0, 10)
    assert sampler.mode_[True] == pytest.approx(2 + 2 / 3)


@given(
    seed=st.integers(0, 2**16),
    dtype=st.sampled_from([np.float32, np.float64]),
    n_bins=st.sampled_from([1, 2, 10, 100]),
)
def test_modes_follow_numpy_histogram(place, seed, dtype, n_bins):
    # Tenths fall on and beside the edges, where float32 edges would bin them differently.
    minority = (np.random.default_rng(seed).integers(0, 11, (25, 8)) / 10).astype(dtype)
    sampler = fitted_on(place, minority, n_bins=n_bins)
    expected = [reference_mode(column, n_bins) for column in minority.T]
    np.testing.assert_allclose(sampler.mode_[True], expected, rtol=1e-12)


def test_half_the_cells_are_uniform_on_each_side_of_the_mode(place):
    minority = np.random.default_rng(0).exponential(size=(200, 3))
    sampler = fitted_on(place, minority)
    new = place.get(sampler.sample()[0])
    for column, source in zip(new.T, minority.T, strict=True):
        knots = source.min(), reference_mode(source), source.max()
        assert stats.kstest(np.interp(column, knots, (0, 0.5, 1)), "uniform").pvalue > 1e-3
    assert np.abs(np.corrcoef(new.T) - np.eye(3)).max() < 0.06


def test_columns_that_numpy_cannot_bin(place):
    largest, above_one = np.finfo(float).max, np.nextafter(1.0, 2)
    minority = np.array([[-largest, 1, 4], [largest, above_one, 4], [largest, 1, 4]])
    sampler = fitted_on(place, minority)
    np.testing.assert_allclose(sampler.mode_[True], [0.9 * largest, 1, 4])
    assert set(place.get(sampler.sample()[0])[:, 1]) <= {1, above_one}


def test_large_integers_are_binned_exactly(place):
    small = np.array([[0, 1, 2, 2, 2, 3, 3, 10]]).T
    near, far = (place.get(fitted_on(place, small + k).sample()[0]) for k in (0, 2**60))
    assert (far - 2**60 == near).all()


def test_the_function_gives_the_first_class_of_the_estimator(place):
    X, y = imbalanced((30, 90), dtype=np.float32)
    X_res, _ = place.resample(FastSMOTE(random_state=3), X, y)
    assert same_bits(place.get(fast_smote(place.put(X[y == 0]), 60, random_state=3)), X_res[120:])
    assert fast_smote(place.put(X), 0).shape == (0, 4)


def test_rows_far_into_a_huge_request_cost_nothing_to_reach(place):
    X, y = imbalanced()
    huge = FastSMOTE(sampling_strategy={1: 10**15}, random_state=0)
    there = place.get(huge.fit(place.put(X), place.put(y)).sample(10**14, 10**14 + 50)[0])
    assert same_bits(there, huge.fit(X, y).sample(10**14 - 3, 10**14 + 50)[0][3:])
    assert len(next(huge.iter_samples(10))[0]) == 10
