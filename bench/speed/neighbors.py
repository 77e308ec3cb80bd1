"""CPU speed of the samplers that search for neighbours, against imbalanced-learn's."""

import argparse
import warnings
from functools import partial
from statistics import geometric_mean

import numpy as np
from scipy import sparse
from sklearn.preprocessing import OneHotEncoder

import gpusmote
from bench.common import report
from bench.common.checks import require
from bench.common.datasets import (
    BUZZ,
    SKIN,
    Shape,
    folder_of_real_files,
    generated_sets,
    overlapping,
    real_sets,
)
from bench.common.peer_settings import at_its_best
from bench.common.timing import best_times

SHAPES = (
    Shape(12_000, 6, 0.05),
    Shape(12_000, 20, 0.2),
    Shape(12_000, 300, 0.2),
    Shape(50_000, 12, 0.2),
    Shape(100_000, 32, 0.1),
    Shape(60_000, 300, 0.2),
    SKIN,
    Shape(600_000, 5, 0.25),
)
TARGETS = {"SMOTE": 2, "BorderlineSMOTE": 2, "ADASYN": 2, "SMOTENC": 5}
SMOTE_MEAN_TARGET = 3
MOST_SMOTENC_ROWS = 60_000  # the peer needs minutes and gigabytes beyond this
QUICK_SECONDS = 1
TIED_CLASS_ROWS = 20_000


def with_categories(X):
    """Three more columns, of 2, 10 and 30 levels."""
    codes = np.random.default_rng(0).integers(0, [2, 10, 30], (len(X), 3))
    return np.hstack([X, codes.astype(X.dtype)]), list(range(X.shape[1], X.shape[1] + 3))


def tied_tables(n_rows):
    """Tables in which many rows lie at one distance from each other."""
    rng = np.random.default_rng(0)

    def one_hot(*levels):
        codes = rng.integers(0, levels, (n_rows, len(levels)))
        return sparse.csr_array(OneHotEncoder().fit_transform(codes))

    yield "Sparse one-hot, 1 x 50 levels", one_hot(50)
    yield "Sparse one-hot, 10 x 20 levels", one_hot(*[20] * 10)
    yield "Sparse one-hot, 2 x 5,000 levels", one_hot(5000, 5000)
    yield "The same, scaled", 0.3 * one_hot(5000, 5000)
    yield "Dense one-hot, 4 x 30 levels", one_hot(*[30] * 4).toarray()
    yield "Dense, 16 columns of 0 to 2", rng.integers(0, 3, (n_rows, 16)).astype(float)


def measure_ties(class_rows):
    y = (np.arange(3 * class_rows) < class_rows).astype(int)
    speed_ups = []

    def rows():
        for name, X in tied_tables(len(y)):
            ours, theirs = measure("SMOTE", X, y)
            speed_ups.append(theirs / ours)
            yield name, report.milliseconds(ours), report.ratio(theirs / ours)

    report.print_table([f"{class_rows:,} rows in the class", "SMOTE", "Speed-up"], rows())
    least = report.ratio_target("SMOTE, least", min(speed_ups), at_least=TARGETS["SMOTE"])
    report.print_targets([least])


def measure(method, X, y):
    from imblearn import over_sampling

    arguments = ()
    if method == "SMOTENC":
        X, *arguments = with_categories(X)
    ours, peer = (
        getattr(library, method)(*arguments, random_state=0)
        for library in (gpusmote, over_sampling)
    )
    samplers = {"gpusmote": ours, "imbalanced-learn": at_its_best(peer, X, y)}
    runs = {name: partial(sampler.fit_resample, X, y) for name, sampler in samplers.items()}

    def check(name, result):
        X_res, y_res = result
        is_kept = not (X_res[: len(y)] != X).sum()
        require(is_kept and np.isfinite(X_res.sum()), name, "wrong rows")
        # imbalanced-learn's ADASYN only comes near the count.
        require(abs(y_res.mean() - 0.5) <= (name != "gpusmote") * 0.1, name, "wrong counts")

    times = best_times(runs, check, repeats=1)
    return tuple(
        (best_times(runs, check, 7) if max(times.values()) < QUICK_SECONDS else times).values()
    )


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=folder_of_real_files, help="also time the real files here")
    parser.add_argument("--methods", nargs="+", choices=TARGETS, default=list(TARGETS))
    parser.add_argument("--largest", action="store_true", help=f"also SMOTE on {BUZZ} (a minute)")
    parser.add_argument("--ties", action="store_true", help="only SMOTE, on tables full of ties")
    parser.add_argument("--small", action="store_true", help="tiny shapes, as a trial run")
    options = parser.parse_args(arguments)
    warnings.simplefilter("ignore", UserWarning)
    speed_ups = {method: [] for method in options.methods}

    def rows():
        shapes = (*SHAPES, BUZZ) if options.largest else SHAPES
        generated = ((n, overlapping(X, y), y) for n, X, y in generated_sets(shapes, options.small))
        for name, X, y in (*real_sets(options.data), *generated):
            cells = []
            for method in options.methods:
                if (name == str(BUZZ) and method != "SMOTE") or (
                    method == "SMOTENC" and (len(X) > MOST_SMOTENC_ROWS or X.size > 5e6)
                ):
                    cells.append("")
                    continue
                ours, theirs = measure(method, X, y)
                speed_ups[method].append(theirs / ours)
                cells.append(f"{report.milliseconds(ours)}, {report.ratio(theirs / ours)}")
            yield name, *cells

    print(report.hardware("imbalanced-learn"))
    print("gpusmote's time and speed-up. Best of 7, or one run if over a second.")
    if options.ties:
        measure_ties(600 if options.small else TIED_CLASS_ROWS)
        return
    report.print_table(["Data, float32", *options.methods], rows())
    figures = [
        (f"{method}, least", min(found), TARGETS[method]) for method, found in speed_ups.items()
    ]
    if "SMOTE" in speed_ups:
        figures.append(
            ("SMOTE, geometric mean", geometric_mean(speed_ups["SMOTE"]), SMOTE_MEAN_TARGET)
        )
    report.print_targets(
        report.ratio_target(name, value, at_least=least) for name, value, least in figures
    )


if __name__ == "__main__":
    main()
