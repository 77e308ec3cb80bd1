"""CPU speed of the paper's SMOTE variants, against smote_variants and imbalanced-learn-extra.

Neither has FarthestSMOTE or SMOTESF, and smote_variants' G_SMOTE is another method than
GeometricSMOTE. Install them in an environment of their own, without smote_variants' TensorFlow:

    pip install . imbalanced-learn-extra==0.2.10 metric-learn pandas seaborn
    pip install --no-deps smote-variants==1.0.1
"""

import argparse
import logging
import multiprocessing
import warnings
from functools import partial
from importlib import import_module
from typing import NamedTuple

import numpy as np

import gpusmote
from bench.common import report
from bench.common.checks import require
from bench.common.datasets import Shape
from bench.common.timing import best_times
from bench.speed.neighbors import overlapping
from gpusmote.backends.cpu.threads import thread_count

SHAPES = (Shape(20_000, 6, 0.05), Shape(20_000, 20, 0.2))
TARGET_SPEED_UP = 2
MOST_SECONDS = 60
QUICK_SECONDS = 2
REPEATS = 5
ALL_CORES = {"n_jobs": thread_count(None)}  # ours use them by default


class Peer(NamedTuple):
    module: str
    name: str
    options: dict
    drops_rows: bool = False

    def __str__(self):
        return f"{self.module.split('.')[0]}.{self.name}"

    def build(self):
        sampler = getattr(import_module(self.module), self.name)(random_state=0, **self.options)
        logging.getLogger(self.module).setLevel(logging.WARNING)
        return sampler


PEERS = {
    "SafeLevelSMOTE": Peer("smote_variants", "Safe_Level_SMOTE", ALL_CORES),
    "LNSMOTE": Peer("smote_variants", "LN_SMOTE", ALL_CORES),
    # It returns only the candidates that pass, however few. Ours draws more, to meet the count.
    "SMOTERSB": Peer("smote_variants", "SMOTE_RSB", ALL_CORES, drops_rows=True),
    "GeometricSMOTE": Peer("imblearn_extra.gsmote", "GeometricSMOTE", {}),
    # It removes real rows that it takes for noise.
    "ASUWO": Peer("smote_variants", "A_SUWO", ALL_CORES, drops_rows=True),
}


def check(X, y, may_drop_rows, name, result):
    X_res, y_res = result
    require(X_res.shape == (len(y_res), X.shape[1]), name, "wrong size")
    require(np.isfinite(X_res).all(), name, "values that are not finite")
    if not may_drop_rows:
        require((X_res[: len(X)] == X).all(), name, "original rows changed")
        require((y_res[: len(y)] == y).all() and y_res.mean() == 0.5, name, "not balanced")


def _time_in_child(build, shape, may_drop_rows, pipe):
    """Send None as each run starts, and at last (best seconds, rows added to the minority)."""
    warnings.simplefilter("ignore")
    X, y = shape.generate(np.float64)
    X, sampler, added = overlapping(X, y), build(), []

    def run():
        pipe.send(None)
        return sampler.fit_resample(X, y)

    def check_and_count(name, result):
        check(X, y, may_drop_rows, name, result)
        added.append(int(result[1].sum() - y.sum()))

    runs = {type(sampler).__name__: run}
    (seconds,) = best_times(runs, check_and_count, 1).values()
    if seconds < QUICK_SECONDS:
        (seconds,) = best_times(runs, check_and_count, REPEATS).values()
    pipe.send((seconds, added[0]))


def time_alone(build, shape, limit, may_drop_rows=False):
    """(seconds, rows added), or None if a run passed the limit. Only a process can be stopped."""
    context = multiprocessing.get_context("spawn")
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=_time_in_child, args=(build, shape, may_drop_rows, sender))
    child.start()
    sender.close()
    try:
        receiver.recv()  # imports and data do not count against the limit
        while receiver.poll(limit):
            if result := receiver.recv():
                return result
        return None
    except EOFError:
        raise SystemExit(f"A run on {shape} failed, or was killed for memory.") from None
    finally:
        child.kill()
        child.join()


def compare(method, shape, limit):
    peer, build = PEERS[method], partial(getattr(gpusmote, method), random_state=0, device="cpu")
    ours, _ = time_alone(build, shape, limit=None)
    result = time_alone(peer.build, shape, limit, peer.drops_rows)
    speed_up = (result[0] if result else limit) / ours
    outcome = report.verdict(speed_up, at_least=TARGET_SPEED_UP)
    if result:
        theirs = report.milliseconds(result[0]), f"{result[1]:,}", report.ratio(speed_up), outcome
    else:
        outcome = outcome if speed_up >= TARGET_SPEED_UP else report.NOT_MEASURED
        theirs = f"over {limit:g} s", "stopped", f"over {report.ratio(speed_up)}", outcome
    return method, peer, shape, report.milliseconds(ours), *theirs


def main(arguments=None):
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--methods", nargs="+", choices=PEERS, default=list(PEERS))
    parser.add_argument(
        "--limit", type=float, default=MOST_SECONDS, help="seconds for a peer's run"
    )
    parser.add_argument("--small", action="store_true", help="tiny shapes, as a trial run")
    options = parser.parse_args(arguments)

    shapes = [shape.small() if options.small else shape for shape in SHAPES]
    print(report.hardware("scikit-learn", "smote-variants", "imbalanced-learn-extra"))
    print(
        f"`fit_resample` on float64, after a checked run: best of {REPEATS}, or one run if over "
        f"{QUICK_SECONDS} s. Each sampler has a process of its own."
    )
    header = ["Method", "Peer", "Data", "gpusmote", "Peer's time", "Peer's new rows", "Speed-up"]
    rows = (compare(method, shape, options.limit) for method in options.methods for shape in shapes)
    report.print_table([*header, f"At least {TARGET_SPEED_UP}x"], rows)


if __name__ == "__main__":
    main()
