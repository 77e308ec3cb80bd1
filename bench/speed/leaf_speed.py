"""CrossoverSMOTE and LeafSMOTE on the CPU: against imbalanced-learn's SMOTE, and as rows grow."""

import argparse
from functools import partial

from bench.common import report
from bench.common.checks import check_balanced
from bench.common.datasets import BUZZ
from bench.common.timing import best_times
from gpusmote import CrossoverSMOTE, LeafSMOTE

LEAST_SPEED_UPS = {CrossoverSMOTE: 30, LeafSMOTE: 20}
MOST_GROWTH = 13
PEER = "imblearn SMOTE"


def times_on(shape, samplers):
    X, y = shape.generate()
    return best_times(
        {name: partial(sampler.fit_resample, X, y) for name, sampler in samplers.items()},
        lambda name, result: check_balanced(name, X, y, result, bounded=False),
        repeats=1,
    )


def main(arguments=None):
    from imblearn.over_sampling import SMOTE

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--small", action="store_true", help="tiny shapes, as a trial run")
    full = BUZZ.small() if parser.parse_args(arguments).small else BUZZ
    tenth = full._replace(rows=full.rows // 10)
    ours = {kind.__name__: kind(random_state=0, device="cpu") for kind in LEAST_SPEED_UPS}

    print(report.hardware("imbalanced-learn"))
    print("Each is timed once, after a warm-up. On this width the peer uses every core.")
    times = {s: times_on(s, ours | {PEER: SMOTE(random_state=0)}) for s in (tenth, full)}
    rows = ((shape, *map(report.milliseconds, found.values())) for shape, found in times.items())
    report.print_table(["Data, float32", *ours, PEER], rows)

    def targets():
        for name, least in zip(ours, LEAST_SPEED_UPS.values(), strict=True):
            seconds = times[full][name]
            speed_up, growth = times[full][PEER] / seconds, seconds / times[tenth][name]
            yield report.ratio_target(f"{name}, speed-up", speed_up, at_least=least)
            yield report.ratio_target(f"{name}, ten times the rows", growth, at_most=MOST_GROWTH)

    report.print_targets(targets())


if __name__ == "__main__":
    main()
