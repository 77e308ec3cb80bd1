"""RandomOverSampler and NDO against their definitions."""

import numpy as np
import pytest
from scipy import stats

from gpusmote import NDO, RandomOverSampler
from gpusmote.backends.moments import moments
from tests.catalogue import imbalanced, same_bits


def noise_of(place, sampler, X, y):
    X_res, _ = place.resample(sampler, X, y)
    return (X_res - X[place.get(sampler.sample_indices_)])[len(X) :]


def test_copies_are_uniform_draws_of_real_rows(place):
    X, y = imbalanced((4000, 20))
    sampler = RandomOverSampler(random_state=0)
    X_res, _ = place.resample(sampler, X, y)
    indices = place.get(sampler.sample_indices_)
    assert same_bits(X_res, X[indices])
    assert stats.chisquare(np.bincount(indices[len(X) :])[np.flatnonzero(y)]).pvalue > 1e-3


def test_ndo_noise_is_normal_with_the_standard_error(place):
    X, y = imbalanced((3000, 50))
    X *= [1, 100, 1e-6, 3]
    noise = noise_of(place, NDO(random_state=0), X, y) / (X[y == 1].std(axis=0) / np.sqrt(50))
    assert all(stats.kstest(column, "norm").pvalue > 1e-3 for column in noise.T)
    assert np.abs(np.corrcoef(noise.T) - np.eye(4)).max() < 0.07


def test_shrinkage_is_as_wide_as_in_imbalanced_learn(place):
    peer = pytest.importorskip("imblearn.over_sampling").RandomOverSampler
    X, y = imbalanced((6000, 50))
    theirs = peer(shrinkage={1: 0.7}, random_state=0)
    their_noise = (theirs.fit_resample(X, y)[0] - X[theirs.sample_indices_])[len(X) :]
    noise = noise_of(place, RandomOverSampler(shrinkage={1: 0.7}, random_state=0), X, y)
    np.testing.assert_allclose(noise.std(axis=0), their_noise.std(axis=0), rtol=0.05)


@pytest.mark.parametrize("shape", [(1, 2), (37, 3), (50_001, 3), (90, 1500)])
def test_moments_skip_missing_cells_far_from_the_origin(place, shape):
    rng = np.random.default_rng(0)
    values = rng.normal(size=shape) + 1e9
    values[1:][rng.random(values[1:].shape) < 0.1] = np.nan
    mean, deviation = moments(place.backend, place.put(values))
    np.testing.assert_allclose(mean - 1e9, np.nanmean(values - 1e9, axis=0), atol=1e-6)
    np.testing.assert_allclose(deviation, np.nanstd(values - 1e9, axis=0), rtol=1e-9)
