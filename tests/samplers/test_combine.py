"""Chains give what their steps give by hand, and trace each row back to the original input."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.utils import estimator_html_repr

from gpusmote import (
    SMOTE,
    SMOTEENN,
    Chain,
    EditedNearestNeighbours,
    FastSMOTE,
    RandomOverSampler,
    RandomUnderSampler,
    ResampledClassifier,
    SMOTETomek,
    TomekLinks,
)
from tests.catalogue import imbalanced, same_bits

X, y = imbalanced((150, 30))
CUT = RandomUnderSampler(sampling_strategy=0.3, random_state=0)
GROW, CLEAN = SMOTE(random_state=0), EditedNearestNeighbours(sampling_strategy="all")
COPY = RandomOverSampler(sampling_strategy=0.5, random_state=0)


@pytest.mark.parametrize(
    "steps",
    [[CUT], [CUT, GROW], [COPY, GROW], [GROW, CLEAN, GROW], [CUT, SMOTEENN(random_state=0)]],
    ids=repr,
)
def test_a_chain_is_its_steps_by_hand(place, steps):
    expected, sources = (X, y), np.arange(len(y))
    for step in map(clone, steps):
        expected = place.resample(step, *expected)
        sources = sources[place.get(step.sample_indices_)]
    chain = Chain(*steps)
    assert all(map(same_bits, place.resample(chain, X, y), expected))
    assert place.get(chain.sample_indices_).tolist() == sources.tolist()
    assert not any(hasattr(step, "sampling_strategy_") for step in steps)


@pytest.mark.parametrize(
    "chain", [Chain(CUT, GROW), Chain(CUT, GROW, CLEAN, TomekLinks())], ids=repr
)
def test_new_rows_lie_between_their_parents(place, chain):
    X_res, _ = place.resample(chain := clone(chain), X, y)
    parents = place.get(chain.parents())
    is_new = (X_res != X[place.get(chain.sample_indices_)]).any(axis=1)
    assert is_new.sum() == len(parents) > 30 and is_new[-len(parents) :].all()
    gaps = (X_res[is_new] - X[parents[:, 0]]) / (X[parents[:, 1]] - X[parents[:, 0]])
    assert np.ptp(gaps, axis=1).max() < 1e-9
    assert place.get(chain.parents(3, 9)).tolist() == parents[3:9].tolist()
    assert not len(chain.parents(10**6))


def test_a_last_step_that_adds_rows_stays_lazy():
    huge = FastSMOTE(sampling_strategy={1: 10**12}, random_state=0)
    chain = pickle.loads(pickle.dumps(Chain(CUT, huge).fit(X, y)))
    expected = clone(huge).fit(*clone(CUT).fit_resample(X, y)).sample(0, 7)
    assert all(map(same_bits, chain.sample(0, 7), expected))
    assert all(map(same_bits, next(chain.iter_samples(7)), expected))
    assert not hasattr(Chain(GROW, CLEAN), "sample") and not hasattr(Chain(CUT), "parents")
    with pytest.raises(NotFittedError):
        Chain(GROW).sample()


def test_in_a_search_with_weights():
    model = ResampledClassifier(Chain(CUT, GROW), LogisticRegression())
    grid = {"sampler__smote__sampling_strategy": [0.3, 1.0], "sampler__randomundersampler": [CUT]}
    search = GridSearchCV(model, grid, scoring="recall", cv=2, error_score="raise")
    search.fit(X, y, sample_weight=np.ones(len(y)))
    assert search.best_params_["sampler__smote__sampling_strategy"] == 1.0
    assert "Chain" in estimator_html_repr(search) and "Chain" in estimator_html_repr(model.sampler)


def test_parameters_have_the_names_of_a_pipeline():
    chain = Chain(SMOTE(), TomekLinks(), SMOTE()).set_params(
        **{"smote-2__k_neighbors": 2, "tomeklinks": CLEAN}
    )
    assert repr(clone(chain)) == f"Chain(SMOTE(), {CLEAN!r}, SMOTE(k_neighbors=2))"
    assert chain.get_params()["smote-1__k_neighbors"] == 5
    with pytest.raises(ValueError, match="the steps are named"):
        chain.set_params(smote__k_neighbors=2)


def test_names_come_from_the_input():
    chain = Chain(CUT, GROW).fit(pd.DataFrame(X, columns=list("abcd")), y)
    assert list(chain.get_feature_names_out()) == list(chain.column_kinds_) == list("abcd")
    assert not hasattr(chain.fit(X, y), "feature_names_in_")


@pytest.mark.parametrize("steps", [[], [[GROW]], [GROW, LogisticRegression()], [SMOTE]])
def test_steps_must_be_samplers(steps):
    with pytest.raises(ValueError, match="Chain"):
        Chain(*steps).fit_resample(X, y)


@pytest.mark.parametrize("smote", [None, FastSMOTE()])
@pytest.mark.parametrize(
    ("kind", "cleaner"), [(SMOTEENN, "EditedNearestNeighbours"), (SMOTETomek, "TomekLinks")]
)
def test_cleaning_after_any_over_sampler_is_the_peer_s(kind, cleaner, smote):
    X, y = imbalanced((150, 60), 2)
    theirs = getattr(pytest.importorskip("imblearn.under_sampling"), cleaner)(
        sampling_strategy="all"
    )
    grown, labels = clone(smote or SMOTE()).set_params(random_state=3).fit_resample(X, y)
    theirs.fit_resample(grown, labels)
    X_res, _ = kind(smote=smote, random_state=3).fit_resample(X, y)
    assert same_bits(X_res, grown[np.sort(theirs.sample_indices_)]) and len(X_res) < len(grown)


def test_a_strategy_that_does_nothing_is_not_silent():
    with pytest.warns(UserWarning, match="sampling_strategy is ignored"):
        SMOTEENN(smote=GROW, sampling_strategy=0.5).fit(X, y)


def test_a_generator_moves_on_between_calls():
    sampler = SMOTEENN(random_state=np.random.default_rng(0))
    assert not same_bits(sampler.fit_resample(X, y)[0], sampler.fit_resample(X, y)[0])
