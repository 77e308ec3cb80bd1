"""What resampling does to models of real, mixed tables, and whether its rows could be real."""

import argparse
import warnings

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from lightgbm import LGBMClassifier
from sklearn.base import clone
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, balanced_accuracy_score, roc_auc_score
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.utils.class_weight import compute_sample_weight

import gpusmote
from bench.common import report
from bench.common.datasets import folder_of_real_files
from bench.quality import tables

FOLDS = 3
BASELINE = "No resampling"
JUDGED = "CrossoverSMOTE"  # the targets are for it, with LightGBM, at full balance
TARGETS = {
    "Change in average precision": {"at_least": 0},
    "Change in balanced accuracy": {"at_least": 0.08},
    "Realism AUC": {"at_most": 0.55},
    "Share that are not copies": {"at_least": 0.75},
    "Share of loans that break a rule": {"at_most": 0.01},
}


def lightgbm():
    return LGBMClassifier(n_jobs=1, verbose=-1)


def xgboost():
    from xgboost import XGBClassifier

    return XGBClassifier(n_jobs=1, enable_categorical=True)


def encoded(model):
    """For a model that takes only numbers. Encoding follows resampling."""
    categories = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    encoder = make_column_transformer(
        (categories, make_column_selector(dtype_include="category")),
        remainder=make_pipeline(SimpleImputer(strategy="median"), StandardScaler()),
    )
    return Pipeline([("encoder", encoder), ("model", model)])


MODELS = {
    "lightgbm": lightgbm,
    "xgboost": xgboost,
    "forest": lambda: encoded(RandomForestClassifier()),
    "logistic": lambda: encoded(LogisticRegression(max_iter=1000)),
}


class ClassWeights(gpusmote.ResampledClassifier):
    """Balanced weights in place of a sampler, for models with or without ``class_weight``."""

    def fit(self, X, y):
        key = "model__sample_weight" if isinstance(self.estimator, Pipeline) else "sample_weight"
        weights = compute_sample_weight("balanced", y)
        self.estimators_ = [clone(self.estimator).fit(X, y, **{key: weights})]
        return self


def seeded(estimator, seed):
    names = (name for name in estimator.get_params() if name.endswith("random_state"))
    return clone(estimator).set_params(**dict.fromkeys(names, seed))


def splits(y, seed):
    return StratifiedKFold(FOLDS, shuffle=True, random_state=seed).split(y, y)


def score_table(estimator, X, y, shuffles):
    """Mean average precision, and mean balanced accuracy at a probability of 0.5."""
    scores = []
    for seed in range(shuffles):
        for train, test in splits(y, seed):
            model = seeded(estimator, seed).fit(X.iloc[train], y[train])
            truth, chance = y[test], model.predict_proba(X.iloc[test])[:, 1]
            precision = average_precision_score(truth, chance)
            scores.append([precision, balanced_accuracy_score(truth, chance > 0.5)])
    return np.mean(scores, axis=0)


def score(estimators, sets, shuffles=2, n_jobs=-1):
    """Name -> scores of shape (tables, 2), for a dict of classifiers and a list of (X, y).

    Every classifier gets the same folds, so differences between them are paired.
    """
    with Parallel(n_jobs) as parallel:
        return {
            name: np.array(parallel(delayed(score_table)(estimator, *s, shuffles) for s in sets))
            for name, estimator in estimators.items()
        }


def contenders(model, samplers, ratios, y):
    """Name -> classifier. A ratio that the labels already reach leaves them as they are."""
    estimators = {BASELINE: model, "Class weights": ClassWeights(None, model)}
    for name, sampler in samplers.items():
        for ratio in ratios:
            grown = clone(sampler).set_params(sampling_strategy=ratio)
            needed = ratio > y.mean() / (1 - y.mean())
            label = name if ratio == 1 else f"{name}, ratio {ratio:g}"
            estimators[label] = gpusmote.ResampledClassifier(grown, model) if needed else model
    return estimators


def changes(model, samplers, ratios, sets, shuffles, n_jobs):
    """Name -> change from no resampling, of shape (tables, 2)."""
    by_table = Parallel(n_jobs)(
        delayed(score)(contenders(model, samplers, ratios, y), [(X, y)], shuffles, 1)
        for X, y in sets
    )
    scores = {name: np.vstack([table[name] for table in by_table]) for name in by_table[0]}
    baseline = scores.pop(BASELINE)
    return {name: by_name - baseline for name, by_name in scores.items()}


def new_rows(sampler, X, y, count):
    sampler = seeded(sampler, 0).set_params(sampling_strategy={1: int(y.sum()) + count})
    return sampler.fit_resample(X, y)[0].iloc[len(X) :]


def realism(sampler, X, y):
    """The AUC of LightGBM at telling new rows from real ones that the sampler never saw."""
    seen, unseen = next(splits(y, seed=0))
    known, fresh = (X.iloc[rows[y[rows] == 1]] for rows in (seen, unseen))
    new = new_rows(sampler, X.iloc[seen], y[seen], len(known) + len(fresh))
    new = new.sample(frac=1, random_state=0)  # a sampler may write its rows in order of donor

    def labelled(real, made):
        return pd.concat([real, made]), np.repeat([0, 1], len(real))

    judge = lightgbm().fit(*labelled(known, new[: len(known)]))
    rows, is_new = labelled(fresh, new[len(known) :])
    return roc_auc_score(is_new, judge.predict_proba(rows)[:, 1])


def not_copies(sampler, X, y):
    """The share of new rows that equal no real row of the class."""
    new = new_rows(sampler, X, y, int(y.sum()))
    return 1 - len(new.merge(X[y == 1].drop_duplicates())) / len(new)


def plausibility(sampler, sets, loans):
    """Mean realism AUC, mean share that are not copies, and share of loans that break a rule."""
    means = (np.mean([measure(sampler, *s) for s in sets]) for measure in (realism, not_copies))
    return *means, tables.breaks_a_rule(new_rows(sampler, *loans, len(loans[1]))).mean()


def targets(figures):
    for (what, limit), value in zip(TARGETS.items(), figures, strict=True):
        ((side, bound),) = limit.items()
        target = f"{side.replace('_', ' ')} {bound}"
        yield f"{JUDGED}: {what}", f"{value:.4f}", target, report.verdict(value, **limit)


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    default = [JUDGED, "SMOTE"]
    parser.add_argument("--samplers", nargs="+", choices=gpusmote.__all__, default=default)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=["lightgbm"])
    parser.add_argument("--ratios", nargs="+", type=float, default=[1.0], help="rare to common")
    parser.add_argument("--shuffles", type=int, default=2, help=f"of {FOLDS} stratified folds")
    parser.add_argument("--data", type=folder_of_real_files, help="adds credit and mammography")
    parser.add_argument("--jobs", type=int, default=-1, help="processes; all cores by default")
    options = parser.parse_args(arguments)
    warnings.simplefilter("ignore", UserWarning)

    samplers = {name: getattr(gpusmote, name)(n_jobs=1) for name in options.samplers}
    sets = list(tables.load(options.data).values())
    print(report.hardware("scikit-learn", "lightgbm"))
    print(f"{len(sets)} tables, {options.shuffles} shuffles of {FOLDS} stratified folds.")

    means = {}

    def rows():
        for model in options.models:
            run = MODELS[model](), samplers, options.ratios, sets, options.shuffles, options.jobs
            for name, change in changes(*run).items():
                means[model, name] = change.mean(axis=0)
                gains = (change[:, 0] > 0).sum()
                yield model, name, *map("{:+.3f}".format, means[model, name]), gains

    headings = list(TARGETS)
    report.print_table(["Model", "Method", *headings[:2], "Tables that gain precision"], rows())
    loans = tables.loans()
    checks = {name: plausibility(sampler, sets, loans) for name, sampler in samplers.items()}
    report.print_table(
        ["Sampler", *headings[2:]], ([name, *map("{:.3f}".format, c)] for name, c in checks.items())
    )
    if ("lightgbm", JUDGED) in means:
        report.print_targets(targets([*means["lightgbm", JUDGED], *checks[JUDGED]]))


if __name__ == "__main__":
    main()
