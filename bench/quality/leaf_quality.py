"""LeafSMOTE's classifier quality, paired with imbalanced-learn's SMOTE in the same run."""

import argparse
import warnings

import numpy as np
from scipy.stats import wilcoxon

from bench.common import report
from bench.common.datasets import folder_of_real_files, real_sets
from bench.quality import keel, keel_sets, large_sets
from gpusmote import FastSMOTE, LeafSMOTE

OURS, PEER = "LeafSMOTE", "imblearn SMOTE"
LEAST_LEAD = 0.007
MOST_LOSS_ON_A_LARGE_SET = 0.005
MISLABELLED_SHARE = 0.05
OUTLIERS, OUTLIER_DEVIATIONS = 3, 10


def contenders():
    from bench.quality.peer_smote import PeerSMOTE

    return {OURS: LeafSMOTE(n_jobs=1), PEER: PeerSMOTE()}


def mislabelled(X, y, rng):
    """Majority rows are called minority, until they are 5% of it."""
    count = max(1, round(y.sum() * MISLABELLED_SHARE / (1 - MISLABELLED_SHARE)))
    y = y.copy()
    y[rng.choice(np.flatnonzero(y == 0), count, replace=False)] = 1
    return X, y


def with_outliers(spread, n_columns=None):
    def spoil(X, y, rng):
        """A few more minority rows, far out in some columns or in all."""
        rows = X[rng.choice(np.flatnonzero(y == 1), OUTLIERS)]
        steps = OUTLIER_DEVIATIONS * spread(X, y)
        for row in rows:
            at = rng.permutation(len(row))[:n_columns]
            row[at] += steps[at] * rng.choice([-1, 1], len(at))
        return np.vstack([X, rows]), np.append(y, [1] * OUTLIERS)

    return spoil


NOISES = {
    "5% of the minority mislabelled": mislabelled,
    "outliers, by the table's deviations": with_outliers(lambda X, y: X.std(axis=0)),
    "outliers, by the class's deviations": with_outliers(lambda X, y: X[y == 1].std(axis=0)),
    "outliers in one cell each": with_outliers(lambda X, y: X.std(axis=0), n_columns=1),
}


def small_set_targets(sets, seeds, n_jobs):
    scores = keel.score(contenders(), sets, seeds, n_jobs)
    keel.print_means(scores)
    leads = scores[OURS] - scores[PEER]
    by_set = leads.mean(axis=1)
    print(f"Ahead on {(by_set > 0).sum()} sets, behind on {(by_set < 0).sum()}.", end=" ")
    print(f"Wilcoxon signed-rank test over the sets: p = {wilcoxon(by_set).pvalue:.1g}.")
    varied = [np.ptp(X[y == 1], axis=0).all() for X, y in sets]
    print(f"Lead on the {sum(varied)} sets with no column constant in the minority:", end=" ")
    print(f"{by_set[varied].mean():+.4f}.")
    yield "Lead, mean of the classifiers", leads.mean(), LEAST_LEAD
    for classifier, lead in zip(keel.CLASSIFIERS, leads.mean(axis=0), strict=True):
        yield f"Lead, {classifier}", lead, 0

    rows = []
    for noise, spoil in NOISES.items():
        noisy = keel.score(contenders(), sets, seeds, n_jobs, spoil)
        losses = {name: (scores[name] - noisy[name]).mean() for name in noisy}
        rows.append(
            [noise, *(f"{noisy[name].mean():.3f} ({-losses[name]:+.4f})" for name in noisy)]
        )
        yield f"SMOTE's loss less ours, {noise}", losses[PEER] - losses[OURS], 0
    report.print_table(["Noise in the training folds: mean (change)", *scores], rows)


def large_set_targets(folder, seeds, n_jobs):
    samplers = {"No resampling": None, "Class weights": large_sets.CLASS_WEIGHTS}
    samplers |= {"FastSMOTE": FastSMOTE(n_jobs=1), **contenders()}
    leads = []

    def rows():
        for name, X, y in real_sets(folder):
            scores = large_sets.score(samplers, X, y, seeds, n_jobs)
            for at, model in enumerate(large_sets.MODELS):
                yield name, model, *("{:.3f}, {:.3f}".format(*s[at]) for s in scores.values())
                leads.append((scores[OURS][at, 0] - scores[PEER][at, 0], f"{name}, {model}"))

    print("Large sets: balanced accuracy, average precision.")
    report.print_table(["Set", "Model", *samplers], rows())
    lead, where = min(leads)
    yield f"Least lead on a large set ({where})", lead, -MOST_LOSS_ON_A_LARGE_SET


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=folder_of_real_files, help="score the large sets instead")
    parser.add_argument("--repeats", type=int, default=10, help="of 5-fold cross-validation")
    parser.add_argument("--jobs", type=int, default=-1, help="processes; all cores by default")
    options = parser.parse_args(arguments)
    warnings.simplefilter("ignore", UserWarning)

    print(report.hardware("scikit-learn", "imbalanced-learn"))
    print(f"{options.repeats} repeats of {keel.FOLDS} stratified folds.")
    seeds = range(options.repeats)
    if options.data:
        figures = list(large_set_targets(options.data, seeds, options.jobs))
    else:
        sets = [keel_sets.load(name) for name in keel_sets.NAMES]
        figures = list(small_set_targets(sets, seeds, options.jobs))
    report.print_targets(
        (what, f"{value:+.4f}", f"at least {least:+}", report.verdict(value, at_least=least))
        for what, value, least in figures
    )


if __name__ == "__main__":
    main()
