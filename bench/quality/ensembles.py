"""Eight LightGBM models, each on its own resample, against one model on real, mixed tables."""

import argparse
import warnings
from time import process_time

import numpy as np
from imblearn.ensemble import BalancedBaggingClassifier
from joblib import Parallel, delayed
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from bench.common import report
from bench.common.datasets import folder_of_real_files
from bench.quality import real_tables, tables
from bench.quality.real_tables import BASELINE, FOLDS, lightgbm
from gpusmote import Chain, CrossoverSMOTE, RandomUnderSampler, ResampledClassifier

N_MODELS = 8
JUDGED = "Eight, each cut and crossed"
TARGETS = {"Change in average precision": 0.010, "Change in balanced accuracy": 0.10}


def as_codes(X):
    """imbalanced-learn's ensemble takes only numbers."""
    return X.assign(**{name: X[name].cat.codes for name in X.select_dtypes("category")}).astype(
        float
    )


def contenders():
    recipe = Chain(RandomUnderSampler(sampling_strategy=1 / 3, n_jobs=1), CrossoverSMOTE(n_jobs=1))
    bagging = BalancedBaggingClassifier(lightgbm(), N_MODELS)
    # LightGBM's defaults draw nothing, so its models differ only if they are told to subsample.
    varied = lightgbm().set_params(subsample=0.8, subsample_freq=1, colsample_bytree=0.8)
    return {
        BASELINE: lightgbm(),
        JUDGED: ResampledClassifier(recipe, lightgbm(), N_MODELS),
        "BalancedBaggingClassifier of eight": make_pipeline(FunctionTransformer(as_codes), bagging),
        "Eight, no resampling, each on 80% of rows and columns": ResampledClassifier(
            None, varied, N_MODELS
        ),
        "Eight, no resampling": ResampledClassifier(None, lightgbm(), N_MODELS),
    }


def timed_scores(estimator, X, y, shuffles):
    """The two scores, and the CPU seconds to fit and predict one fold."""
    warnings.simplefilter("ignore", UserWarning)
    start = process_time()
    scores = real_tables.score_table(estimator, X, y, shuffles)
    return [*scores, (process_time() - start) / (shuffles * FOLDS)]


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shuffles", type=int, default=2, help=f"of {FOLDS} stratified folds")
    parser.add_argument("--data", type=folder_of_real_files, help="adds credit and mammography")
    parser.add_argument("--jobs", type=int, default=-1, help="processes; all cores by default")
    options = parser.parse_args(arguments)
    sets, scores = list(tables.load(options.data).values()), {}
    print(report.hardware("scikit-learn", "imbalanced-learn", "lightgbm"))
    print(f"{len(sets)} tables, {options.shuffles} shuffles of {FOLDS} stratified folds.")

    def change(name):
        return (scores[name] - scores[BASELINE])[:, :2]

    def rows():
        for name, model in contenders().items():
            runs = (delayed(timed_scores)(model, *table, options.shuffles) for table in sets)
            scores[name] = np.array(Parallel(options.jobs)(runs))
            means, gains = change(name).mean(axis=0), (change(name)[:, 0] > 1e-9).sum()
            yield name, *map("{:+.4f}".format, means), gains, f"{scores[name][:, 2].mean():.2f}"

    headings = ["Models", *TARGETS, "Tables that gain precision", "CPU seconds a fold"]
    report.print_table(headings, rows())
    report.print_targets(
        (what, f"{value:+.4f}", f"at least {least}", report.verdict(value, at_least=least))
        for (what, least), value in zip(TARGETS.items(), change(JUDGED).mean(axis=0), strict=True)
    )


if __name__ == "__main__":
    main()
