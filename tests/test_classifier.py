"""ResampledClassifier."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import get_tags
from sklearn.utils.estimator_checks import parametrize_with_checks

from gpusmote import SMOTE, FastSMOTE, RandomOverSampler, ResampledClassifier
from tests.catalogue import imbalanced, same_bits, samplers
from tests.emulator import ledger

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


class Recorder(ClassifierMixin, BaseEstimator):
    def fit(self, X, y, **params):
        self.X_, self.y_, self.params_ = X, y, params
        return self

    def predict(self, X):
        return X


def around(estimator):
    return ResampledClassifier(FastSMOTE(random_state=0), estimator)


def donors(X, y):
    return FastSMOTE(random_state=0).fit(X, y).sample_indices_


WEIGHTS_ARE_NOT_ROWS = "the sampler counts rows, whatever their weights"


@parametrize_with_checks(
    [
        around(LogisticRegression()),
        ResampledClassifier(RandomOverSampler(random_state=0), LogisticRegression()),
    ],
    expected_failed_checks=lambda model: {
        "check_sample_weight_equivalence_on_dense_data": WEIGHTS_ARE_NOT_ROWS,
        "check_sample_weight_equivalence_on_sparse_data": WEIGHTS_ARE_NOT_ROWS,
    },
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@samplers()
def test_fits_on_the_resampled_rows_and_predicts_on_the_given_ones(entry):
    X, y = imbalanced()
    weights = np.arange(len(y), dtype=float)
    model = ResampledClassifier(entry.make(), Recorder()).fit(X, y, weights)
    sampler = entry.make()
    X_res, y_res = sampler.fit_resample(X, y)
    assert same_bits(model.estimator_.X_, X_res) and same_bits(model.estimator_.y_, y_res)
    assert same_bits(model.estimator_.params_["sample_weight"], weights[sampler.sample_indices_])
    assert model.predict(X) is X


def _series(weights):
    return pytest.importorskip("pandas").Series(weights, index=np.arange(len(weights))[::-1])


@pytest.mark.parametrize(
    "wrap",
    [
        np.ndarray.tolist,
        _series,
        lambda weights: pytest.importorskip("polars").Series(weights),
        lambda weights: pytest.importorskip("pyarrow").array(weights),
        lambda weights: pytest.importorskip("torch").tensor(weights),
    ],
    ids=["list", "pandas", "polars", "arrow", "torch"],
)
def test_weights_keep_their_container_and_go_by_position(wrap):
    X, y = imbalanced()
    weights = wrap(np.arange(len(y), dtype=float))
    given = around(Recorder()).fit(X, y, weights).estimator_.params_["sample_weight"]
    assert type(given) is type(weights) and np.array_equal(np.asarray(given), donors(X, y))


def test_device_data_stays_on_the_device(gpu):
    X, y = imbalanced((30_000, 3_000))
    weights = np.arange(len(y), dtype=float)
    there = gpu.put(X), gpu.put(y)
    ledger.reset()
    seen = around(Recorder()).fit(*there, gpu.put(weights)).estimator_
    assert ledger.bytes_to_host < 20_000
    assert gpu.get(seen.X_).shape == (60_000, 4) and gpu.get(seen.y_).sum() == 30_000
    assert np.array_equal(gpu.get(seen.params_["sample_weight"]), donors(X, y))
    on_host = around(Recorder()).fit(*there, weights).estimator_.params_["sample_weight"]
    assert np.array_equal(on_host, donors(X, y))


def test_other_parameters_follow_the_donors_only_if_they_are_per_row():
    X, y = imbalanced()
    held_out = [(X, y)]
    seen = around(Recorder()).fit(X, y, init_score=X, eval_set=held_out, verbose=0).estimator_
    assert same_bits(seen.params_.pop("init_score"), X[donors(X, y)])
    assert seen.params_ == {"eval_set": held_out, "verbose": 0}


@samplers()
def test_keeps_no_training_rows(entry):
    X, y = imbalanced()
    model = ResampledClassifier(entry.make(), LogisticRegression()).fit(X, y)
    saved = pickle.dumps(model)
    assert not any(value.tobytes() in saved for value in X.ravel())
    assert not hasattr(model.sampler, "sampling_strategy_")
    assert not hasattr(model.estimator, "coef_")
    assert np.array_equal(pickle.loads(saved).predict(X), model.predict(X))


def test_has_only_the_methods_of_its_estimator():
    X, y = imbalanced()
    machine, tree = around(LinearSVC()), around(DecisionTreeClassifier())
    assert hasattr(machine, "decision_function") and not hasattr(machine, "predict_proba")
    assert hasattr(tree, "predict_log_proba") and not hasattr(tree, "decision_function")
    assert not hasattr(tree, "classes_")
    with pytest.raises(NotFittedError):
        tree.predict_proba(X)
    assert tree.fit(X, y).classes_.tolist() == [0, 1, 2] and tree.score(X, y) == 1


def test_accepts_what_both_parts_do():
    assert get_tags(around(DecisionTreeClassifier())).input_tags.allow_nan
    assert not get_tags(around(LogisticRegression())).input_tags.allow_nan
    assert not get_tags(around(LogisticRegression())).input_tags.sparse


def test_cross_validation_does_not_leak():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(1000, 4)), rng.random(1000) < 0.1
    sampler, tree = RandomOverSampler(random_state=0), DecisionTreeClassifier(random_state=0)
    safe = cross_val_score(ResampledClassifier(sampler, tree), X, y, scoring="roc_auc")
    leaky = cross_val_score(tree, *sampler.fit_resample(X, y), scoring="roc_auc")
    assert safe.mean() < 0.56 and leaky.mean() > 0.9  # the labels are noise


def test_in_a_plain_pipeline_and_a_search():
    X, y = imbalanced((300, 30))
    name = "resampledclassifier__sampler__sampling_strategy"
    pipeline = make_pipeline(StandardScaler(), around(LogisticRegression()))
    search = GridSearchCV(pipeline, {name: [0.1, 1.0]}, scoring="recall", error_score="raise")
    search.fit(X, y, resampledclassifier__sample_weight=np.ones(len(y)))
    assert search.best_params_ == {name: 1.0}


def test_calibration_undoes_the_inflated_probabilities():
    (X, y), (X_test, _) = (imbalanced((3800, 200), seed=seed) for seed in (0, 1))
    model = around(LogisticRegression())
    assert model.fit(X, y).predict_proba(X_test)[:, 1].mean() > 0.15
    calibrated = CalibratedClassifierCV(model).fit(X, y)
    assert calibrated.predict_proba(X_test)[:, 1].mean() == pytest.approx(0.05, abs=0.01)


def test_the_textbook_prior_correction_overshoots_after_smote():
    (X, y), (X_test, _) = (imbalanced((1900, 100), seed=seed) for seed in (0, 1))
    forest = RandomForestClassifier(20, min_samples_leaf=5, random_state=0)
    model = ResampledClassifier(SMOTE(random_state=0), forest)
    weighted = model.fit(X, y).predict_proba(X_test) * [0.95, 0.05]
    corrected = weighted[:, 1] / weighted.sum(axis=1)
    calibrated = CalibratedClassifierCV(model, cv=3).fit(X, y).predict_proba(X_test)[:, 1]
    assert corrected.mean() < 0.04 and calibrated.mean() == pytest.approx(0.05, abs=0.01)


def test_a_mixed_frame_reaches_lightgbm_unencoded():
    pd, lightgbm = pytest.importorskip("pandas"), pytest.importorskip("lightgbm")
    X, y = imbalanced((300, 40))
    frame = pd.DataFrame({"x": np.where(X[:, 0] > 1, np.nan, X[:, 0])})
    frame["kind"] = pd.Categorical(np.where(y == 1, "rare", "common"))
    model = around(lightgbm.LGBMClassifier(n_estimators=5, n_jobs=1, verbose=-1))
    assert model.fit(frame, y).score(frame, y) == 1
    assert list(model.feature_names_in_) == ["x", "kind"]


def test_says_what_is_wrong():
    X, y = imbalanced()
    with pytest.raises(ValueError, match="The order is"):
        ResampledClassifier(LogisticRegression(), FastSMOTE()).fit(X, y)
    with pytest.raises(ValueError, match="must be a classifier"):
        around(StandardScaler()).fit(X, y)
    with pytest.raises(ValueError, match=r"sample_weight has shape \(3,\), but X has 185 rows"):
        around(Recorder()).fit(X, y, [1, 2, 3])


def test_samplers_of_imbalanced_learn():
    smote = pytest.importorskip("imblearn.over_sampling").SMOTE()
    X, y = imbalanced()
    assert len(ResampledClassifier(smote, Recorder()).fit(X, y).estimator_.y_) == 360
    with pytest.raises(ValueError, match="no sample_indices_"):
        ResampledClassifier(smote, Recorder()).fit(X, y, np.ones(len(y)))


def test_needs_no_imbalanced_learn():
    code = "import sys, gpusmote.models; sys.exit('imblearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
