"""Bad input gets a ValueError that names the cause."""

import numpy as np
import pytest
from sklearn.exceptions import NotFittedError

from gpusmote import FastSMOTE, RandomOverSampler, fast_smote
from tests.catalogue import imbalanced, samplers

X, y = imbalanced()


@samplers(lambda entry: entry.name != "SMOTEN")
@pytest.mark.parametrize("value", [np.inf, -np.inf])
def test_infinity_in_a_resampled_class(place, entry, value):
    bad = X.copy()
    bad[np.flatnonzero(y == 1)[3], 2] = value
    with pytest.raises(ValueError, match="infinity in column 2, among the rows of class 1"):
        place.resample(entry.make(), bad, y)


def test_infinity_in_rows_that_are_only_copied_is_fine(place):
    bad = X.copy()
    bad[np.flatnonzero(y == 0)[0], 0] = np.inf
    assert np.isinf(place.resample(FastSMOTE(), bad, y)[0]).sum() == 1


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        (X[:0], y[:0], "X is empty"),
        (X[:, :0], y, "X is empty"),
        (X, y[:0], "y is empty"),
        (X[:, 0], y, "X must be 2-D"),
        (X[None], y, "X has 1 rows"),
        (X, y[:-1], "X has 185 rows, but y has 184"),
        (X, np.where(y == 2, np.nan, y), "missing labels"),
        (X, X[:, 0], "continuous"),
        (X, np.where(y == 2, np.inf, y), "continuous"),
        (X, y * 0, r"only one class \(0\)"),
        (X, np.stack([y, y], axis=1), "Multilabel"),
    ],
)
def test_bad_data(place, X, y, message):
    with pytest.raises(ValueError, match=message):
        place.resample(FastSMOTE(), X, y)


@samplers()
def test_every_parameter_is_checked(entry):
    for name in entry.prototype.get_params(deep=False):
        with pytest.raises(ValueError, match=f"^{name} must be"):
            entry.make(**{name: object()}).fit(X, y)


@pytest.mark.parametrize(
    ("sampler", "message"),
    [
        (FastSMOTE(n_bins=0), "n_bins must be an integer from 1 to 4096"),
        (FastSMOTE(n_bins=2.0), "n_bins must be"),
        (FastSMOTE(random_state=-1), "random_state must be"),
        (FastSMOTE(device="gpu"), "device must be 'auto', 'cpu', 'cuda'"),
        (FastSMOTE(n_jobs=0), "n_jobs must be"),
        (FastSMOTE(categorical_features=[4]), "position 4, but X has 4 columns"),
        (FastSMOTE(categorical_features=["a"]), "no column names"),
        (FastSMOTE(categorical_features=[True]), "mask of 1 entries"),
        (RandomOverSampler(shrinkage=-1), "shrinkage must be"),
        (RandomOverSampler(shrinkage={1: 1}), "shrinkage of class 2 must be"),
    ],
)
def test_bad_parameters(sampler, message):
    with pytest.raises(ValueError, match=message):
        sampler.fit(X, y)


@pytest.mark.parametrize("n_rows", [10**12, 10**30])
def test_a_request_that_cannot_fit(place, n_rows):
    message = r"[\d,]+ rows, [\d,.]+ GB.*iter_samples"
    with pytest.raises(ValueError, match=message):
        place.resample(FastSMOTE(sampling_strategy={1: n_rows}), X, y)
    with pytest.raises(ValueError, match=message):
        fast_smote(place.put(X), n_rows)


def test_bad_slices_and_use_before_fit():
    with pytest.raises(NotFittedError):
        FastSMOTE().sample()
    assert not hasattr(FastSMOTE(), "sample_indices_")
    sampler = FastSMOTE().fit(X, y)
    for call, message in [
        (lambda: sampler.sample(-1), "start must be"),
        (lambda: sampler.sample(5, 4), "stop must be"),
        (lambda: sampler.iter_samples(0), "batch_size must be"),
        (lambda: fast_smote(X, -1), "n_samples must be"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
