"""Tables 3 and 6: how well classifiers do after oversampling."""

from itertools import product

import numpy as np
from scipy.stats import wilcoxon
from sklearn.base import clone
from sklearn.model_selection import StratifiedKFold

from bench.common import report
from bench.quality import keel
from bench.reproduce.methods import IN_THE_PAPER, LINEAR, SCORED
from bench.reproduce.sets import LARGE, NEEDS_DATA, keel_names, keel_set, real_set

LARGE_REPEATS = 10
SIGNIFICANCE = 0.05


def table_3(run):
    names, seeds = keel_names(run.quick), keel.SEEDS[:1] if run.quick else keel.SEEDS

    def measure(name, method):
        return keel.score_set(SCORED[method].sampler, *keel_set(name), seeds).tolist()

    scores = run.results(measure, product(names, SCORED))
    means = {method: np.mean([scores[name, method] for name in names], axis=0) for method in SCORED}

    print("### Table 3: quality on the KEEL sets\n")
    print(
        f"Mean AUC over {len(names)} sets, {keel.FOLDS} folds and {len(seeds)} shuffle(s), "
        f"with the paper's in brackets. {run.hardware()}"
    )
    rows = (
        [method, *_beside(ours, SCORED[method].scores), f"{ours.mean():.3f}"]
        for method, ours in means.items()
    )
    report.print_table(["Method", *keel.CLASSIFIERS, "Mean"], rows)
    if not run.quick:
        shortfalls = ", ".join(below_the_paper(means)) or "none"
        print(f"CART and KNN figures more than {keel.TOLERANCE} below the paper's: {shortfalls}.")


def below_the_paper(means):
    for name, method in IN_THE_PAPER.items():
        for place, classifier in enumerate(("CART", "KNN")):
            if (shortfall := method.scores[place] - means[name][place]) > keel.TOLERANCE:
                yield f"{name} with {classifier} (by {shortfall:.3f})"


def table_6(run):
    print("### Table 6: quality on large sets\n")
    if run.data is None:
        print(f"Skipped: it {NEEDS_DATA}")
        return
    sets = {name: large for name, large in LARGE.items() if large.file}
    methods, seeds = (*LINEAR, "No resampling"), range(1 if run.quick else LARGE_REPEATS)

    def measure(name, method, seed):
        X, y = real_set(run.data, sets[name].file, run.quick)
        return list(_tree_scores(SCORED[method].sampler, X, y, seed))

    scores = run.results(measure, product(sets, methods, seeds))

    def row(name):
        ndo, fast, plain = (np.ravel([scores[name, m, seed] for seed in seeds]) for m in methods)
        p_value, better = compare(ndo, fast)
        means = _beside([ndo.mean(), fast.mean()], sets[name].scores, digits=4)
        return (
            name,
            *means,
            f"{plain.mean():.4f}",
            f"{p_value:.2g}",
            f"{better} ({sets[name].better})",
        )

    print(
        f"CART's mean AUC over {keel.FOLDS} folds and {len(seeds)} shuffle(s), with the paper's in "
        f"brackets. {run.hardware()}"
    )
    report.print_table(["Set", *methods, "Wilcoxon p", f"Better at {SIGNIFICANCE}"], map(row, sets))


def compare(ndo, fast):
    """The two-sided signed-rank test on scores paired by fold: its p-value, and the winner."""
    if np.array_equal(ndo, fast):
        return 1.0, "neither"
    p_value = wilcoxon(fast, ndo).pvalue
    if p_value >= SIGNIFICANCE:
        return p_value, "neither"
    is_fast_ahead = wilcoxon(fast, ndo, alternative="greater").pvalue < 0.5
    return p_value, "Fast-SMOTE" if is_fast_ahead else "NDO"


def _tree_scores(sampler, X, y, seed):
    for train, test in StratifiedKFold(keel.FOLDS, shuffle=True, random_state=seed).split(X, y):
        training = X[train], y[train]
        if sampler is not None:
            training = clone(sampler).set_params(random_state=seed).fit_resample(*training)
        tree = clone(keel.CLASSIFIERS["CART"]).fit(*training)
        yield float(keel.mean_recall(y[test], tree.predict(X[test])))


def _beside(ours, published, digits=3):
    brackets = [f" ({score:.3f})" for score in published] if published else [""] * len(ours)
    return [f"{score:.{digits}f}{theirs}" for score, theirs in zip(ours, brackets, strict=True)]
