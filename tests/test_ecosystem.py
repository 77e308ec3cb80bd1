"""The samplers inside imbalanced-learn and scikit-learn."""

import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import StandardScaler

from tests.catalogue import SAMPLERS, imbalanced, same_bits, samplers

pytest.importorskip("imblearn")

from imblearn.ensemble import BalancedBaggingClassifier
from imblearn.pipeline import make_pipeline
from imblearn.under_sampling import TomekLinks
from imblearn.utils.estimator_checks import parametrize_with_checks

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@parametrize_with_checks([entry.make() for entry in SAMPLERS])
def test_imbalanced_learn_checks(estimator, check):
    check(estimator)


@samplers()
@pytest.mark.parametrize(
    ("strategy", "counts"),
    [("auto", [120, 120, 120]), ("minority", [120, 40, 120]), ({1: 77}, [120, 77, 25])],
)
def test_class_counts(entry, strategy, counts):
    """imbalanced-learn's checks look at the counts of its own classes only."""
    _, y_res = entry.make(sampling_strategy=strategy).fit_resample(*imbalanced())
    assert np.bincount(y_res).tolist() == counts


@samplers()
def test_in_a_pipeline(entry):
    X, y = imbalanced()
    pipeline = make_pipeline(StandardScaler(), entry.make(), LogisticRegression()).fit(X, y)
    scaled = StandardScaler().fit_transform(X)
    by_hand = LogisticRegression().fit(*entry.make().fit_resample(scaled, y))
    np.testing.assert_allclose(pipeline.predict_proba(X), by_hand.predict_proba(scaled))


@samplers()
def test_before_tomek_links(entry):
    X, y = imbalanced()
    piped = make_pipeline(entry.make(), TomekLinks()).fit_resample(X, y)
    by_hand = TomekLinks().fit_resample(*entry.make().fit_resample(X, y))
    assert all(map(same_bits, piped, by_hand)) and len(piped[1]) > len(y)


@samplers()
def test_in_balanced_bagging(entry):
    X, y = imbalanced()
    bagging = BalancedBaggingClassifier(sampler=entry.make(), n_estimators=2, random_state=0)
    for member in bagging.fit(X, y).estimators_:
        np.testing.assert_allclose(member[-1].tree_.value[0], 1 / 3)  # class shares at the root
    assert bagging.score(X, y) > 0.6


@samplers()
def test_in_a_grid_search(entry):
    X, y = imbalanced((200, 30))
    pipeline = make_pipeline(entry.make(), LogisticRegression())
    name = f"{pipeline.steps[0][0]}__sampling_strategy"
    search = GridSearchCV(pipeline, {name: [0.1, 1.0]}, scoring="recall", cv=2, error_score="raise")
    assert search.fit(X, y).best_params_ == {name: 1.0}


@samplers()
def test_clone_and_pickle(entry):
    X, y = imbalanced()
    sampler = entry.make().fit(X, y)
    fresh = clone(sampler)
    assert not hasattr(fresh, "sampling_strategy_")
    for twin in (fresh.fit(X, y), pickle.loads(pickle.dumps(sampler))):
        assert all(map(same_bits, twin.sample(), sampler.sample()))
