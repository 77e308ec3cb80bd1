import sys

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics import average_precision_score, make_scorer
from sklearn.model_selection import StratifiedKFold, TimeSeriesSplit, cross_validate
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from gpusmote import NDO, SMOTE, RandomOverSampler, ResampledClassifier, compare
from gpusmote.reports.comparison import Comparison
from tests.catalogue import imbalanced

X, y = imbalanced((500, 60))
FOLDS = StratifiedKFold(4, shuffle=True, random_state=1)


def test_scores_and_intervals_are_those_of_plain_cross_validation():
    model, sampler = LogisticRegression(), SMOTE(random_state=3)
    labels = pd.Series(np.array(["ok", "fraud"])[y])  # the rare class sorts first
    found = compare(model, pd.DataFrame(X), labels, samplers=[sampler], cv=FOLDS)
    names = ["average_precision", "roc_auc", "balanced_accuracy", "f1", "neg_brier_score"]
    folds, frame = list(FOLDS.split(X, labels)), found.to_frame().set_index(["candidate", "score"])
    expected = {
        "No resampling": model,
        "Class weights": LogisticRegression(class_weight="balanced"),
        "SMOTE": ResampledClassifier(sampler, model),
    }
    for candidate, classifier in expected.items():
        if candidate == "SMOTE":  # a class's random words depend on its place among the labels
            scores = cross_validate(classifier, X, 1 - y, cv=folds, scoring="roc_auc")
            np.testing.assert_allclose(found.scores["SMOTE"]["roc_auc"], scores["test_score"])
            continue
        scores = cross_validate(classifier, X, y, cv=folds, scoring=names)
        for name, ours in zip(names, found.scores[candidate].values(), strict=False):
            np.testing.assert_allclose(ours, abs(scores[f"test_{name}"]), atol=1e-6)

    steps = found.scores["SMOTE"]["f1"] - found.scores["No resampling"]["f1"]
    error = steps.std(ddof=1) * (1 / 4 + 1 / 3) ** 0.5
    interval = stats.t.interval(0.95, 3, steps.mean(), error)
    np.testing.assert_allclose(frame.loc["SMOTE", "f1"][["low", "high"]].tolist(), interval)


def test_on_pure_noise_it_rarely_advises_resampling():
    def advises(seed):
        noise = np.random.default_rng(seed).normal(size=(150, 3))
        options = {"samplers": [SMOTE(), NDO()], "cv": 3, "random_state": seed}
        advice = compare(GaussianNB(), noise, np.arange(150) < 30, **options).advice
        return not advice.startswith("Do not resample")

    assert sum(map(advises, range(12))) <= 1


def made_up(scoring="f1", **means):
    noise = np.random.default_rng(0).normal(0, 0.002, (len(means), 10))
    names = {"base": "No resampling", "weights": "Class weights", "threshold": "Tuned threshold"}
    pairs = zip(means.items(), noise, strict=True)
    scores = {names.get(name, name): {scoring: mean + own} for (name, mean), own in pairs}
    return Comparison(scores, {}, {}, scoring, 0.25)


@pytest.mark.parametrize(
    ("comparison", "start"),
    [
        (made_up(base=0.5, weights=0.5, A=0.501), "Do not resample: no sampler"),
        (made_up(base=0.5, weights=0.6, A=0.601), "Do not resample: class weights improve F1 by"),
        (made_up(base=0.5, weights=0.6, threshold=0.7, A=0.65), "Do not resample: a tuned"),
        (made_up(base=0.5, weights=0.55, A=0.6, B=0.7), "Use B: it improves F1 by 0.20"),
        (made_up("brier", base=0.5, A=0.6, B=0.4), "Use B: it improves Brier score by 0.10"),
    ],
)
def test_the_advice(comparison, start):
    assert comparison.advice.startswith(start)


def test_only_training_rows_are_resampled_and_groups_stay_together():
    """A tree can only score here by meeting a row, or its copy, that it was trained on."""
    rows = np.random.default_rng(0).normal(size=(200, 3)).repeat(4, axis=0)
    groups = np.arange(800) // 4
    options = {"samplers": [RandomOverSampler()], "cv": 4}
    model, labels = DecisionTreeClassifier(random_state=0), groups % 5 == 0
    grouped = compare(model, rows, labels, groups=groups, **options).scores["RandomOverSampler"]
    leaky = compare(model, rows, labels, **options).scores["RandomOverSampler"]
    assert grouped["roc_auc"].mean() < 0.6 and leaky["roc_auc"].mean() > 0.9


def test_a_candidate_that_cannot_run_is_reported_with_its_reason():
    found = compare(KNeighborsClassifier(), sparse.csr_array(X), y, cv=2, ratios=[1.0])
    assert "does not take sparse X" in found.failures["LeafSMOTE, ratio 1"]
    assert "sample_weight" in found.failures["Class weights"] and "SMOTE, ratio 1" in found.scores
    assert "LeafSMOTE, ratio 1 could not run" in str(found)
    assert found.to_frame().failure.count() == 2
    with pytest.raises(ValueError, match="NaN"):
        compare(LogisticRegression(), X * np.nan, y)


def test_many_classes_other_scorers_and_processes():
    options = {"samplers": {"mine": SMOTE()}, "scoring": "matthews_corrcoef", "cv": 2}
    found = compare(make_pipeline(StandardScaler(), GaussianNB()), *imbalanced(), **options)
    assert list(found.scores) == ["No resampling", "Class weights", "mine"]
    assert (
        "matthews_corrcoef" in found.advice and "two classes" in found.failures["Tuned threshold"]
    )
    options["scoring"] = make_scorer(average_precision_score, response_method="decision_function")
    one, two = (
        compare(RidgeClassifier(), X, y, n_jobs=n, **options).scores["mine"] for n in (1, 2)
    )
    assert (one["Your score"] == two["average_precision"]).all() and np.isnan(one["brier"]).all()


def test_folds_without_a_class_are_left_out():
    labels = np.where(np.arange(len(y)) < 150, 0, y)
    with pytest.warns(UserWarning, match="1 of 4 folds lack a class"):
        compare(GaussianNB(), X, labels, samplers=[], cv=TimeSeriesSplit(4))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"y": y * 0}, "only one class"),
        ({"y": np.arange(len(y)) < 3}, "3 row.*too few for 5 folds"),
        ({"samplers": [SMOTE]}, "must hold samplers"),
        ({"scoring": "precission"}, "not a valid scoring"),
        ({"estimator": X}, "The order is"),
    ],
)
def test_mistakes(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        compare(**{"estimator": GaussianNB(), "X": X, "y": y, **arguments})


def test_it_shows_progress_prints_and_plots_with_names_as_text(monkeypatch, capsys):
    pyplot = pytest.importorskip("matplotlib.pyplot")
    monkeypatch.setattr("gpusmote._utils.progress.QUIET_SECONDS", 0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    found = compare(DummyClassifier(), X, y, samplers={"<b>$1$\x1b[2J": NDO()}, cv=2)
    assert "comparing" in capsys.readouterr().err
    assert "&lt;b&gt;" in found._repr_html_() and "<b>" not in found._repr_html_()
    assert "\x1b" not in str(found) and str(found).endswith(found.advice)
    axes = found.plot()
    assert len(axes) == 5 and axes[0].get_yticklabels()[-1].get_text().startswith(r"<b>\$1")
    pyplot.close(axes[0].figure)
