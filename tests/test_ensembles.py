"""Several models, no sampler, metadata routing, and ResampledRegressor."""

import numpy as np
import pytest
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.cluster import KMeans
from sklearn.exceptions import UnsetMetadataPassedError
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.metrics import r2_score
from sklearn.model_selection import GridSearchCV, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

from gpusmote import (
    MLSMOTE,
    SMOTE,
    SMOTER,
    Chain,
    KMeansSMOTE,
    RandomUnderSampler,
    ResampledClassifier,
    ResampledRegressor,
)
from tests.catalogue import imbalanced, same_bits
from tests.samplers.test_targets import heavy_tailed, tagged
from tests.test_classifier import WEIGHTS_ARE_NOT_ROWS, Recorder

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@parametrize_with_checks(
    [
        ResampledClassifier(SMOTE(random_state=0), LogisticRegression(), 2),
        ResampledRegressor(None, LinearRegression(), 2),
    ],
    expected_failed_checks=lambda model: {
        f"check_sample_weight_equivalence_on_{kind}_data": WEIGHTS_ARE_NOT_ROWS
        for kind in ("dense", "sparse")
        if model.sampler
    },
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("nothing", [None, "passthrough"])
def test_no_sampler_is_the_plain_estimator(nothing):
    X, y = imbalanced((200, 30))
    seen = ResampledClassifier(nothing, Recorder()).fit(X, y, X[:, 0]).estimator_
    assert seen.X_ is X and seen.y_ is y and same_bits(seen.params_["sample_weight"], X[:, 0])
    model = ResampledClassifier(SMOTE(), LogisticRegression())
    search = GridSearchCV(model, {"sampler": [nothing]}, error_score="raise").fit(X, y)
    assert search.best_score_ == cross_validate(model.estimator, X, y)["test_score"].mean()


@pytest.mark.parametrize(
    "sampler",
    [
        SMOTE(random_state=0),
        SMOTE(random_state=np.random.default_rng(0)),
        SMOTE(random_state=np.random.RandomState(0)),
        Chain(RandomUnderSampler(random_state=0)),
        KMeansSMOTE(kmeans_estimator=KMeans(3, random_state=0), random_state=0),
    ],
    ids=["int", "Generator", "RandomState", "in a chain", "in an estimator"],
)
def test_each_model_gets_a_fresh_repeatable_resample(sampler):
    X, y = imbalanced()
    model = ResampledClassifier(sampler, Recorder(), 3)
    first, again = ([m.X_.tobytes() for m in model.fit(X, y).estimators_] for _ in range(2))
    assert first == again and len(set(first)) == 3
    assert first[0] == clone(sampler).fit_resample(X, y)[0].tobytes()
    assert not hasattr(model, "estimator_")


def test_one_model_is_scored_in_its_own_way():
    inner = GridSearchCV(LogisticRegression(), {}, scoring="neg_log_loss", cv=2)
    model = ResampledClassifier(None, inner).fit(*imbalanced())
    assert model.score(*imbalanced()) == model.estimator_.score(*imbalanced()) < 0


def test_the_estimator_s_own_seeds_differ_too():
    inner = make_pipeline(ExtraTreeClassifier(random_state=5))
    model = ResampledClassifier(None, inner, 3).fit(*imbalanced())
    seeds = [member[0].random_state for member in model.estimators_]
    assert seeds[0] == inner[0].random_state == 5 and len(set(seeds)) == 3


def test_each_model_gets_the_frame_and_its_own_donors_weights():
    X, y = imbalanced()
    frame = pytest.importorskip("pandas").DataFrame(
        {"x": X[:, 0], "row": np.arange(185).astype(str)}
    )
    for seen in (
        ResampledClassifier(SMOTE(), Recorder(), 2).fit(frame, y, np.arange(185)).estimators_
    ):
        assert list(seen.X_.row) == list(seen.params_["sample_weight"].astype(str))


class Voter(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        self.tree_ = DecisionTreeClassifier(random_state=0).fit(X, y)
        self.classes_ = self.tree_.classes_
        return self

    def predict(self, X):
        return self.tree_.predict(X)


@pytest.mark.parametrize("counts", [(120, 30), (120, 40, 25)])
@pytest.mark.parametrize("inner", [LogisticRegression(), RidgeClassifier(), Voter()], ids=repr)
def test_predictions_are_those_of_the_average(inner, counts):
    (X, y), (X_test, y_test) = (imbalanced(counts, seed=seed) for seed in (0, 1))
    names = np.array(["a", "b", "c"])[: len(counts)]
    model = ResampledClassifier(RandomUnderSampler(random_state=0), inner, 5).fit(X, names[y])
    if isinstance(inner, Voter):
        mean = np.mean([m.predict(X_test)[:, None] == names for m in model.estimators_], axis=0)
    else:
        method = "predict_proba" if hasattr(inner, "predict_proba") else "decision_function"
        mean = np.mean([getattr(m, method)(X_test) for m in model.estimators_], axis=0)
        np.testing.assert_allclose(getattr(model, method)(X_test), mean)
    expected = names[mean.argmax(axis=1) if mean.ndim == 2 else (mean > 0) * 1]
    assert (
        list(model.predict(X_test)) == list(expected) != list(model.estimators_[0].predict(X_test))
    )
    weights = np.arange(len(y))
    right = np.average(expected == names[y_test], weights=weights)
    assert model.score(X_test, names[y_test], weights) == pytest.approx(right)


class NearestMean(ClassifierMixin, BaseEstimator):
    """For two classes, wherever the data lies."""

    def fit(self, X, y):
        self.classes_, self.means_ = np.array([0, 1]), [X[y == c].mean(axis=0) for c in (0, 1)]
        return self

    def decision_function(self, X):
        first, second = (((X - mean) ** 2).sum(axis=1) for mean in self.means_)
        return first - second

    def predict(self, X):
        return self.decision_function(X) > 0


def test_several_models_on_device_data(gpu):
    X, y = imbalanced((120, 30))
    model = ResampledClassifier(SMOTE(random_state=0), NearestMean(), 3)
    expected, there = clone(model).fit(X, y), (gpu.put(X), gpu.put(y))
    found = gpu.get(model.fit(*there).decision_function(there[0]))
    np.testing.assert_allclose(found, expected.decision_function(X))
    assert model.score(*there) == expected.score(X, y)


def test_several_models_vote_on_each_label():
    (X, Y), (X_test, _) = tagged(), tagged(seed=1)
    model = ResampledClassifier(MLSMOTE(random_state=0), ExtraTreeClassifier(random_state=0), 3)
    votes = np.sum([m.predict(X_test) for m in model.fit(X, Y).estimators_], axis=0)
    assert np.array_equal(model.predict(X_test), votes >= 2)
    np.testing.assert_allclose(model.predict_proba(X_test)[2][:, 1], votes[:, 2] / 3)
    with pytest.raises(ValueError, match="only if it holds 0 and 1"):
        model.set_params(sampler=None).fit(X, Y * 2).predict(X)


@pytest.mark.parametrize("n_estimators", [1, 2])
def test_metadata_is_routed(n_estimators):
    X, y = imbalanced()
    weights, model = (
        np.linspace(1, 9, 185),
        ResampledClassifier(SMOTE(random_state=0), LogisticRegression(), n_estimators),
    )
    expected = clone(model).fit(X, y, weights)
    with config_context(enable_metadata_routing=True):
        with pytest.raises(UnsetMetadataPassedError):
            model.fit(X, y, weights)
        model.estimator.set_fit_request(sample_weight="cost").set_score_request(sample_weight=True)
        pipeline = make_pipeline(model).fit(X, y, cost=weights)
        assert same_bits(pipeline.predict_proba(X), expected.predict_proba(X))
        score = pipeline.score(X, y, sample_weight=weights)
    assert score == expected.score(X, y, weights) != expected.score(X, y)


def test_the_regressor_averages_models_of_resampled_rows():
    X, y = heavy_tailed()
    y = y + np.sin(X[:, 0])
    model = ResampledRegressor(SMOTER(random_state=0), LinearRegression(), 2).fit(X, y)
    by_hand = LinearRegression().fit(*SMOTER(random_state=0).fit_resample(X, y))
    first, second = (member.predict(X) for member in model.estimators_)
    assert same_bits(first, by_hand.predict(X)) and not same_bits(first, second)
    np.testing.assert_allclose(model.predict(X), (first + second) / 2)
    assert model.score(X, y) == pytest.approx(r2_score(y, (first + second) / 2))


def test_says_what_is_wrong():
    X, y = imbalanced()
    with pytest.raises(ValueError, match="SMOTE is for class labels"):
        ResampledRegressor(SMOTE(), LinearRegression()).fit(X, y)
    with pytest.raises(ValueError, match="n_estimators must be an integer of at least 1"):
        ResampledClassifier(None, Recorder(), 0).fit(X, y)
    with pytest.raises(ValueError, match="None, 'passthrough' or have fit_resample"):
        ResampledClassifier("smote", Recorder()).fit(X, y)
