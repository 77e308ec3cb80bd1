"""Classifier quality on one large set, with the models that people use at that size."""

import numpy as np
from joblib import Parallel, delayed
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from bench.quality import keel

CLASS_WEIGHTS = "balanced"  # in place of a sampler
MODELS = ("Tree", "Logistic regression", "LightGBM")


def score(samplers, X, y, seeds, n_jobs):
    """Name -> (models, 2): balanced accuracy and average precision, as means over the folds."""
    with Parallel(n_jobs) as parallel:
        return {
            name: np.mean(
                parallel(delayed(_score_fold)(sampler, X, y, *f) for f in keel.folds(y, seeds)),
                axis=0,
            )
            for name, sampler in samplers.items()
        }


def _score_fold(sampler, X, y, seed, train, test):
    from lightgbm import LGBMClassifier

    X_train, y_train = X[train], y[train]
    weights = {"class_weight": CLASS_WEIGHTS if sampler == CLASS_WEIGHTS else None}
    if hasattr(sampler, "fit_resample"):
        X_train, y_train = (
            clone(sampler).set_params(random_state=seed).fit_resample(X_train, y_train)
        )
    scaler = StandardScaler().fit(X_train)  # only so that the logistic regression converges
    X_train, X_test = scaler.transform(X_train), scaler.transform(X[test])
    scores = []
    for model in (
        DecisionTreeClassifier(random_state=0, **weights),
        LogisticRegression(max_iter=1000, **weights),
        LGBMClassifier(random_state=0, n_jobs=1, verbose=-1, **weights),
    ):
        chances = model.fit(X_train, y_train).predict_proba(X_test)[:, 1]
        recall = keel.mean_recall(y[test], chances > 0.5)
        scores.append([recall, average_precision_score(y[test], chances)])
    return scores
