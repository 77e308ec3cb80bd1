"""Tables 4 and 7: the time that it takes to balance a data set."""

import csv
from functools import partial

import numpy as np

from bench.common import report
from bench.common.checks import check_balanced, require
from bench.common.timing import best_times
from bench.reproduce.methods import LINEAR, TIMED
from bench.reproduce.sets import LARGE, keel_names, keel_set, real_set

REPEATS = 3


def repeats(run):
    return 1 if run.quick else REPEATS


def table_4(run):
    def measure(name):
        X, y = keel_set(name)
        return _balancing_times(TIMED, X, y, partial(_check_counts, X, y), repeats(run))

    times = run.results(measure, [(name,) for name in keel_names(run.quick)])
    with open(run.folder / "table4.csv", "w", newline="") as file:
        writer = csv.DictWriter(file, ["set", *TIMED])
        writer.writeheader()
        writer.writerows({"set": name} | seconds for (name,), seconds in times.items())

    def row(method):
        ours, theirs = sum(seconds[method] for seconds in times.values()), TIMED[method].seconds
        if theirs is None or run.quick:
            return method, report.milliseconds(ours), "", ""
        return method, *map(report.milliseconds, (ours, theirs)), report.ratio(theirs / ours)

    print("### Table 4: time on the KEEL sets\n")
    print(
        f"`fit_resample` on float64, best of {repeats(run)}, summed over {len(times)} sets; "
        f"`table4.csv` has each set's seconds. {run.hardware()}"
    )
    report.print_table(["Method", "Here", "Paper", "Paper / here"], map(row, TIMED))


def table_7(run):
    def measure(name, origin):
        large = LARGE[name]
        if origin == "real":
            X, y = real_set(run.data, large.file, run.quick)
        else:
            X, y = (large.shape.small() if run.quick else large.shape).generate(np.float64)

        def check(method, result):
            check_balanced(method, X, y, result, bounded=method != "NDO")

        return {"shape": X.shape} | _balancing_times(LINEAR, X, y, check, repeats(run))

    cases = [(name, "real" if run.data and LARGE[name].file else "generated") for name in LARGE]
    times = run.results(measure, cases)

    def row(name, origin):
        found = times[name, origin]
        ours, theirs = [found[method] for method in LINEAR], LARGE[name].seconds
        cells = (
            f"{report.milliseconds(a)} ({b:,.2f} s)" for a, b in zip(ours, theirs, strict=True)
        )
        lead = f"{report.ratio(ours[0] / ours[1])} ({report.ratio(theirs[0] / theirs[1])})"
        return name, "{}, {:,} x {}".format(origin, *found["shape"]), *cells, lead

    print("### Table 7: time on large sets\n")
    print(
        f"`fit_resample` on float64, best of {repeats(run)}, with the paper's in brackets. "
        f"Generated data has a set's shape, not its values. {run.hardware()}"
    )
    report.print_table(["Set", "Data", *LINEAR, "NDO / Fast-SMOTE"], (row(*case) for case in cases))


def _balancing_times(methods, X, y, check, n_repeats):
    runs = {method: partial(TIMED[method].sampler.fit_resample, X, y) for method in methods}
    return best_times(runs, check, n_repeats)


def _check_counts(X, y, method, result):
    """Unlike check_balanced, this lets a method use few seeds or leave the class's range."""
    X_res, y_res = result
    require(len(X_res) == len(y_res) and y_res.mean() == 0.5, method, "not balanced")
    require((X_res[: len(X)] == X).all() and np.isfinite(X_res).all(), method, "wrong rows")
