"""Every sampler through every interface, against imbalanced-learn and the bare output."""

import argparse
import compileall
import math
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np

import gpusmote
from bench.common import report
from bench.common.checks import require
from bench.common.peer_settings import at_its_best
from bench.common.timing import best_times
from bench.speed.everything import growth
from bench.speed.everything.cases import cases
from bench.speed.everything.interfaces import INTERFACES
from bench.speed.everything.methods import DROPPING, LINEAR, NAMES, NEARLY_LINEAR, data_for, method

LARGE_ROWS = 100_000
# Beyond these, a method or its peer takes minutes or tens of gigabytes.
MOST_ROWS = dict.fromkeys(NAMES, 400_000) | dict.fromkeys((*NEARLY_LINEAR, "SMOTE"), math.inf)
MOST_ROWS |= dict.fromkeys(("SMOTEN", "SMOTENC", "SMOTERSB", "ASUWO", "KMeansSMOTE"), 140_000)
MOST_ROWS |= {name: 30_000 for name in (*DROPPING, "SMOTERSB") if name not in LINEAR}
REFUSALS = ("would drop all", "every row of the table", "sparse")
SECONDS_PER_CASE = 0.5
MOST_IMPORT_SECONDS = 0.05
TIME_THE_IMPORT = """
import time, sklearn.base
start = time.perf_counter()
import gpusmote
print(time.perf_counter() - start)
"""


class Result(NamedTuple):
    case: str
    sampler: str
    n_rows: int
    speed_up: float  # NaN where the peer fails
    has_same_peer: bool


def measure(name, case, X, y, folder, repeats):
    """Seconds for gpusmote, the peer and writing the bare output. None if the job is refused."""
    pair, X = method(name), data_for(name, X)
    if repeats and case.interface != "sparse":
        pair = pair._replace(peer=at_its_best(pair.peer, X, y))
    labels = (
        np.array([f"class {k}" for k in range(y.max() + 1)], object)[y] if case.text_labels else y
    )
    ours, peer = INTERFACES[case.interface](pair, X, labels, folder)
    try:
        n_rows = ours()
    except ValueError as error:  # a container that it refuses, or a class that it would empty
        if any(refusal in str(error) for refusal in REFUSALS):
            return None
        raise
    # The peer's count is the check on one that drops rows.
    total = n_rows if name in DROPPING else len(np.bincount(y)) * np.bincount(y).max()
    runs = {"gpusmote": ours, "peer": peer}
    runs["floor"] = lambda: len((np.full((total, X.shape[1]), 1.0), np.full(total, 1))[0])

    def check(who, n_rows):
        require(abs(n_rows - total) <= (who == "peer") * 0.1 * total, who, "wrong number of rows")

    try:
        first = best_times({"peer": peer}, check, min(1, repeats))["peer"]
    except Exception:  # it refuses tiny or separate classes, or falls short of the count
        first = math.nan
        del runs["peer"]
    if first > SECONDS_PER_CASE:
        del runs["peer"]
        repeats = 1  # as many as it had
    times = {"peer": first} | best_times(runs, check, repeats, enough=SECONDS_PER_CASE)
    return times["gpusmote"], times["peer"], times["floor"]


def timed_rows(options, folder, results):
    for case in cases(options.small):
        if options.cases and not any(part in case.name for part in options.cases):
            continue
        X, y = case.load()
        for name in options.samplers:
            takes_estimator = name in ("SVMSMOTE", "KMeansSMOTE")  # which a command cannot pass
            if len(X) > MOST_ROWS[name] or (takes_estimator and case.interface == "command line"):
                continue
            if name in DROPPING and case.interface == "batches":
                continue
            if (times := measure(name, case, X, y, folder, options.repeats)) is None:
                continue
            ours, peer, floor = times
            pair = method(name)
            results.append(Result(case.name, name, len(X), peer / ours, pair.has_same_peer))
            against = "" if pair.has_same_peer else f" ({type(pair.peer).__name__})"
            has_failed = math.isnan(peer) and not math.isnan(ours)
            speed_up = ("the peer fails" if has_failed else report.ratio(peer / ours)) + against
            yield case.name, name, report.milliseconds(ours), speed_up, report.ratio(ours / floor)


def targets(results):
    timed = [result for result in results if not math.isnan(result.speed_up)]
    same = [result for result in timed if result.has_same_peer]
    searching = [r for r in same if r.n_rows > LARGE_ROWS and r.sampler not in LINEAR]
    for what, chosen, least in (
        ("the same method", same, 1),
        (f"the same neighbour method, over {LARGE_ROWS:,} rows", searching, 2),
        ("FastSMOTE", [result for result in timed if result.sampler == "FastSMOTE"], 1),
    ):
        if chosen:
            worst = min(chosen, key=lambda result: result.speed_up)
            met = f"{sum(result.speed_up >= least for result in chosen)} of {len(chosen)}"
            yield (
                f"Least speed-up, {what}",
                f"{report.ratio(worst.speed_up)} ({worst.sampler}; {worst.case})",
                f"at least {least}x",
                f"{report.verdict(worst.speed_up, at_least=least)}; {met} reach it",
            )


def import_target(repeats):
    compileall.compile_dir(Path(gpusmote.__file__).parent, quiet=1)  # as installing does
    command = [sys.executable, "-c", TIME_THE_IMPORT]
    seconds = min(
        (float(subprocess.check_output(command)) for _ in range(repeats)), default=math.nan
    )
    return (
        "Import, after scikit-learn's",
        report.milliseconds(seconds),
        f"at most {report.milliseconds(MOST_IMPORT_SECONDS)}",
        report.verdict(seconds, at_most=MOST_IMPORT_SECONDS),
    )


def main(arguments=None):
    parser = argparse.ArgumentParser(prog="python -m bench.speed.everything", description=__doc__)
    parser.add_argument("--samplers", nargs="+", choices=NAMES, default=NAMES)
    parser.add_argument("--cases", nargs="+", help="only those with one of these in their names")
    parser.add_argument("--repeats", type=int, default=15, help="at most; fewer for slow jobs")
    parser.add_argument("--small", action="store_true", help="tiny shapes, as a trial run")
    options = parser.parse_args(arguments)

    print(report.hardware("imbalanced-learn"))
    print("float64. Where the peer lacks a method, the one that stands in for it is named.")
    header = [
        "Case",
        "Sampler",
        "Time",
        "Speed-up over imbalanced-learn",
        "Over writing the output",
    ]
    results = []
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        report.print_table(header, timed_rows(options, Path(folder), results))
        if not options.cases or "growth" in options.cases:
            grown = growth.rows(options.samplers, options.small, min(3, options.repeats))
            report.print_table(growth.HEADER, grown)
    report.print_targets([*targets(results), import_target(min(5, options.repeats))])


if __name__ == "__main__":
    main()
