"""What resampling does to LightGBM's F1 on the seven genres of ggplot2movies."""

import argparse
import warnings

import numpy as np
from sklearn.metrics import average_precision_score, f1_score
from sklearn.model_selection import KFold
from sklearn.multioutput import MultiOutputClassifier

from bench.common import report
from bench.quality import tables
from bench.quality.real_tables import BASELINE, FOLDS, lightgbm, seeded
from gpusmote import MLSMOTE, CrossoverSMOTE, RandomOverSampler, ResampledClassifier


def scores(model, X, Y, shuffles):
    """Macro F1 at a probability of 0.5, and macro average precision, as means over the folds."""
    found = []
    for seed in range(shuffles):
        for train, test in KFold(FOLDS, shuffle=True, random_state=seed).split(Y):
            fitted = seeded(model, seed).fit(X.iloc[train], Y[train])
            chances = np.array(fitted.predict_proba(X.iloc[test]))[..., 1].T
            f1 = f1_score(Y[test], chances > 0.5, average="macro")
            found.append([f1, average_precision_score(Y[test], chances)])
    return np.mean(found, axis=0)


def contenders():
    model = MultiOutputClassifier(lightgbm())
    samplers = {
        "MLSMOTE": MLSMOTE(),
        "MLSMOTE, ratio 1": MLSMOTE(sampling_strategy=1.0),
        "MLSMOTE with CrossoverSMOTE": MLSMOTE(CrossoverSMOTE()),
        "MLSMOTE with copies": MLSMOTE(RandomOverSampler()),
    }
    resampled = {name: ResampledClassifier(sampler, model) for name, sampler in samplers.items()}
    weighted = MultiOutputClassifier(lightgbm().set_params(class_weight="balanced"))
    return {BASELINE: model, "Class weights": weighted, **resampled}


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shuffles", type=int, default=2, help=f"of {FOLDS} folds")
    shuffles = parser.parse_args(arguments).shuffles
    warnings.simplefilter("ignore", UserWarning)
    X, Y = tables.genres()
    print(report.hardware("lightgbm"))
    print(f"{len(X):,} films, with {Y.sum(axis=0).tolist()} in the genres.")
    report.print_table(
        ["Method", "Macro F1", "Macro average precision"],
        (
            [name, *map("{:.3f}".format, scores(model, X, Y, shuffles))]
            for name, model in contenders().items()
        ),
    )


if __name__ == "__main__":
    main()
