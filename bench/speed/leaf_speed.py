"""LeafSMOTE's CPU speed: against imbalanced-learn's SMOTE, and as the rows grow."""

import argparse
from functools import partial

from bench.common import report
from bench.common.checks import check_balanced
from bench.common.datasets import BUZZ
from bench.common.timing import best_times
from gpusmote import FastSMOTE, LeafSMOTE

LEAST_SPEED_UP = 20
MOST_GROWTH = 13
PEER = "imblearn SMOTE"


def times_on(shape, samplers, repeats):
    X, y = shape.generate()
    return best_times(
        {name: partial(sampler.fit_resample, X, y) for name, sampler in samplers.items()},
        lambda name, result: check_balanced(name, X, y, result, bounded=False),
        repeats,
    )


def main(arguments=None):
    from imblearn.over_sampling import SMOTE

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--small", action="store_true", help="tiny shapes, as a trial run")
    full = BUZZ.small() if parser.parse_args(arguments).small else BUZZ
    tenth = full._replace(rows=full.rows // 10)
    ours = {kind.__name__: kind(random_state=0, device="cpu") for kind in (LeafSMOTE, FastSMOTE)}

    print(report.hardware("imbalanced-learn"))
    print(f"Best of 5; {PEER} is timed once, after a warm-up.")
    peer = {PEER: SMOTE(random_state=0)}
    times = {s: times_on(s, ours, 5) | times_on(s, peer, 1) for s in (tenth, full)}
    rows = ((shape, *map(report.milliseconds, found.values())) for shape, found in times.items())
    report.print_table(["Data, float32", *ours, PEER], rows)

    leaf = times[full]["LeafSMOTE"]
    speed_up, growth = times[full][PEER] / leaf, leaf / times[tenth]["LeafSMOTE"]
    report.print_targets(
        [
            report.ratio_target(f"Speed-up over {PEER}", speed_up, at_least=LEAST_SPEED_UP),
            report.ratio_target("Cost of ten times the rows", growth, at_most=MOST_GROWTH),
        ]
    )


if __name__ == "__main__":
    main()
