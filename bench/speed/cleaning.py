"""Under-sampling and cleaning against imbalanced-learn, as whole calls of fit_resample on the CPU.

    python -m bench.speed.cleaning [--data DIR] [--full]

By default, imbalanced-learn's slowest methods are left out on the largest tables.
"""

import argparse
import math
import warnings
from functools import partial
from statistics import geometric_mean

import numpy as np
from imblearn import combine, under_sampling

import gpusmote
from bench.common import report
from bench.common.checks import require
from bench.common.datasets import Shape, folder_of_real_files, overlapping, real_sets
from bench.common.peer_settings import at_its_best
from bench.common.timing import best_times

TOMEK_SHAPE = Shape(60_000, 30, 0.02)
SHAPES = (Shape(10_000, 10, 0.1), Shape(20_000, 50, 0.05), TOMEK_SHAPE, Shape(200_000, 4, 0.02))
RANDOM = "RandomUnderSampler"
# Name -> (class, parameters, about how many searches of the table imbalanced-learn makes)
METHODS = {
    RANDOM: (RANDOM, {"random_state": 0}, 0),
    "TomekLinks": ("TomekLinks", {}, 1),
    "ENN": ("EditedNearestNeighbours", {}, 1),
    "RepeatedENN": ("RepeatedEditedNearestNeighbours", {}, 8),
    "AllKNN": ("AllKNN", {}, 3),
    "NeighbourhoodCleaningRule": ("NeighbourhoodCleaningRule", {}, 1),
    "NearMiss-1": ("NearMiss", {"version": 1}, 0),
    "NearMiss-2": ("NearMiss", {"version": 2}, 0),
    "NearMiss-3": ("NearMiss", {"version": 3}, 0),
    "SMOTEENN": ("SMOTEENN", {"random_state": 0}, 4),
    "SMOTETomek": ("SMOTETomek", {"random_state": 0}, 4),
}
MOST_SECONDS = 8  # that imbalanced-learn is expected to take, unless --full
MOST_PAIRS = 2 * 10**8  # its NearMiss-2 holds 16 bytes for each pair of a common and a rare row
AGREEMENT = 0.95  # real tables have ties, which the two break differently


def compare(method, X, y):
    """Seconds for imbalanced-learn and for gpusmote, which must keep about as many rows."""
    name, parameters, _ = METHODS[method]
    peer = getattr(combine if name.startswith("SMOTE") else under_sampling, name)(**parameters)
    ours = getattr(gpusmote, name)(**parameters, **({} if name == RANDOM else {"device": "cpu"}))
    samplers, counts = {"imbalanced-learn": at_its_best(peer, X, y), "gpusmote": ours}, []

    def check(name, result):
        counts.append(np.bincount(result[1]))
        slack = 1 - AGREEMENT + 3 / np.sqrt(counts[0])
        is_close = (abs(counts[-1] / counts[0] - 1) <= slack).all()
        require(is_close, name, "its class counts are not the peer's")

    runs = {name: partial(sampler.fit_resample, X, y) for name, sampler in samplers.items()}
    return tuple(best_times(runs, check, 3, enough=0.5).values())


def tables(options):
    for name, X, y in real_sets(options.data):
        yield name, X.astype(np.float64), y
    for shape in [shape.small() for shape in SHAPES[:1]] if options.small else SHAPES:
        X, y = shape.generate(np.float64)
        yield str(shape), overlapping(X, y), y


def rows(options, ratios):
    for table, X, y in tables(options):
        one_search = 0
        for method, (_, _, searches) in METHODS.items():
            is_long = searches > 1 and searches * one_search > MOST_SECONDS
            is_long |= method == "NeighbourhoodCleaningRule" and 2 * one_search > MOST_SECONDS
            is_large = method == "NearMiss-2" and np.bincount(y).prod() > MOST_PAIRS
            is_left_out = is_large or (is_long and not options.full)
            theirs, ours = (math.nan, math.nan) if is_left_out else compare(method, X, y)
            one_search = theirs if method == "ENN" else one_search
            if not is_left_out:
                ratios[table, method] = theirs / ours
            times = map(report.milliseconds, (theirs, ours))
            yield table, method, *times, report.ratio(theirs / ours)


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=folder_of_real_files, help="the folder of real tables")
    parser.add_argument("--full", action="store_true", help="leave out no slow run")
    parser.add_argument("--small", action="store_true", help="only show that this works")
    options, ratios = parser.parse_args(arguments), {}
    print(report.hardware("imbalanced-learn", "scikit-learn"))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # NearMiss-3 may list too few rows
        header = ["Table", "Method", "imbalanced-learn", "gpusmote", "Speed-up"]
        report.print_table(header, rows(options, ratios))

    random = [value for (_, method), value in ratios.items() if method == RANDOM]
    searching = {case: value for case, value in ratios.items() if case[1] != RANDOM}
    table, method = lowest = min(searching, key=searching.get)
    tomek = ratios.get((str(TOMEK_SHAPE), "TomekLinks"), math.nan)
    report.print_targets(
        [
            report.ratio_target(f"Lowest: {method} on {table}", searching[lowest], at_least=3),
            report.ratio_target("Geometric mean", geometric_mean(searching.values()), at_least=5),
            report.ratio_target(f"TomekLinks on {TOMEK_SHAPE}", tomek, at_least=20),
            report.ratio_target(f"{RANDOM}, lowest", min(random), at_least=2),
        ]
    )


if __name__ == "__main__":
    main()
