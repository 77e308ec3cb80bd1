"""SMOTER against the smogn package, and SMOTER and MLSMOTE on a long table."""

import argparse
import math
from importlib.util import find_spec
from time import perf_counter, process_time

import numpy as np

from bench.common import report
from bench.common.checks import WrongResultError
from bench.quality.regression import Smogn, in_tails
from gpusmote import MLSMOTE, SMOTER, CrossoverSMOTE, LeafSMOTE

WIDTH = 8


def skewed(n_rows):
    """About 5% of the targets lie in the upper tail."""
    X = np.random.default_rng(0).normal(size=(n_rows, WIDTH))
    return X, np.exp(0.2 * X.sum(axis=1))


def seconds(sampler, X, y, repeats=1):
    """The best time on the clock, and of the CPU."""
    times = []
    for _ in range(repeats):
        start = np.array([perf_counter(), process_time()])
        X_res, y_res = sampler.fit_resample(X, y)
        times.append([perf_counter(), process_time()] - start)
    n_rare = in_tails(y).sum() if y.ndim == 1 else 0
    if len(X_res) != len(y_res) or (
        isinstance(sampler, SMOTER) and len(y_res) != 2 * (len(y) - n_rare)
    ):
        raise WrongResultError(f"{sampler} gave {len(X_res)} rows and {len(y_res)} targets.")
    return np.min(times, axis=0)


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=5_000_000, help="of the long table")
    n_rows = parser.parse_args(arguments).rows
    print(report.hardware(), f"{WIDTH} columns.")
    short, (X, y) = skewed(5000), skewed(n_rows)
    ours = seconds(SMOTER(), *short, repeats=5)
    peer = seconds(Smogn(), *short) if find_spec("smogn") else [math.nan] * 2
    long = [(SMOTER(inner), y) for inner in (None, LeafSMOTE(), CrossoverSMOTE())]
    long.append((MLSMOTE(), X[:, :4] > [0, 0.5, 1, 2]))

    def rows():
        for name, times in ("SMOTER()", ours), ("smogn", peer):
            yield name, "5,000", *map(report.milliseconds, times)
        for sampler, target in long:
            yield sampler, f"{n_rows:,}", *map(report.milliseconds, seconds(sampler, X, target))

    report.print_table(["Sampler", "Rows", "Time", "CPU time"], rows())
    report.print_targets(
        [report.ratio_target("smogn's CPU time over SMOTER's", peer[1] / ours[1], at_least=50)]
    )


if __name__ == "__main__":
    main()
