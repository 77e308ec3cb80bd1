"""Classifier quality after oversampling, on the paper's 66 KEEL data sets."""

import argparse
import warnings

import numpy as np
from joblib import Parallel, delayed
from sklearn.base import clone
from sklearn.model_selection import StratifiedKFold
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

import gpusmote
from bench.common import report
from bench.quality import keel_sets

CLASSIFIERS = {
    "CART": DecisionTreeClassifier(random_state=0),
    "KNN": KNeighborsClassifier(5),
    "NB": GaussianNB(),
}
SEEDS = (0, 1, 2)
FOLDS = 5

# The paper's Table 3. Its naive Bayes is another implementation, and is higher for every method.
PUBLISHED = {
    "FastSMOTE": {"CART": 0.801, "KNN": 0.822},
    "NDO": {"CART": 0.817, "KNN": 0.853},
    "SMOTE": {"CART": 0.825, "KNN": 0.857},
}
TOLERANCE = 0.015


def folds(y, seeds):
    """(seed, training rows, test rows) for each fold of each repeat."""
    for seed in seeds:
        for train, test in StratifiedKFold(FOLDS, shuffle=True, random_state=seed).split(y, y):
            yield seed, train, test


def score_set(sampler, X, y, seeds=SEEDS, spoil=None):
    """For each classifier, (sensitivity + specificity) / 2, which the paper calls AUC.

    Only the training folds are resampled. A sampler of None leaves them as they are.
    ``spoil(X, y, rng)`` adds noise to them first.
    """
    scores = []
    for seed, train, test in folds(y, seeds):
        training = X[train], y[train]
        if spoil is not None:
            training = spoil(*training, np.random.default_rng([seed, test[0]]))
        if sampler is not None:
            with warnings.catch_warnings(action="ignore", category=UserWarning):  # tiny classes
                training = clone(sampler).set_params(random_state=seed).fit_resample(*training)
        fitted = (clone(classifier).fit(*training) for classifier in CLASSIFIERS.values())
        scores.append([mean_recall(y[test], model.predict(X[test])) for model in fitted])
    return np.mean(scores, axis=0)


def mean_recall(truth, predicted):
    return np.mean([np.mean(predicted[truth == label] == label) for label in np.unique(truth)])


def score(samplers, sets, seeds=SEEDS, n_jobs=-1, spoil=None):
    """Name -> scores of shape (sets, classifiers), for a dict of samplers and a list of (X, y)."""
    with Parallel(n_jobs) as parallel:
        return {
            name: np.array(parallel(delayed(score_set)(sampler, *s, seeds, spoil) for s in sets))
            for name, sampler in samplers.items()
        }


def print_means(scores):
    means = {name: by_set.mean(axis=0) for name, by_set in scores.items()}
    rows = ([name, *(f"{v:.3f}" for v in (*row, row.mean()))] for name, row in means.items())
    report.print_table(["Sampler", *CLASSIFIERS, "Mean"], rows)


def against_the_paper(means):
    for name in filter(PUBLISHED.__contains__, means):
        measured = dict(zip(CLASSIFIERS, means[name], strict=True))
        for classifier, published in PUBLISHED[name].items():
            outcome = report.verdict(abs(measured[classifier] - published), at_most=TOLERANCE)
            target = f"within {TOLERANCE} of the paper's {published}"
            yield f"{name}, {classifier}", f"{measured[classifier]:.3f}", target, outcome


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    default = ["FastSMOTE", "NDO", "RandomOverSampler"]
    parser.add_argument("--samplers", nargs="+", choices=gpusmote.__all__, default=default)
    parser.add_argument("--jobs", type=int, default=-1, help="processes; all cores by default")
    options = parser.parse_args(arguments)

    samplers = {"No resampling": None}
    samplers |= {name: getattr(gpusmote, name)() for name in options.samplers}
    sets = [keel_sets.load(name) for name in keel_sets.NAMES]
    scores = score(samplers, sets, n_jobs=options.jobs)
    means = {name: by_set.mean(axis=0) for name, by_set in scores.items()}

    print(report.hardware("scikit-learn"))
    print(f"Balanced accuracy over {len(sets)} sets: {FOLDS} stratified folds, seeds {SEEDS}.")
    print_means(scores)
    report.print_targets(against_the_paper(means))


if __name__ == "__main__":
    main()
