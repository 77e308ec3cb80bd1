"""CPU speed of the linear-time samplers, against imbalanced-learn."""

import argparse
from functools import partial
from statistics import geometric_mean

import gpusmote
from bench.common import report
from bench.common.checks import check_balanced
from bench.common.datasets import folder_of_real_files, generated_sets, real_sets
from bench.common.timing import best_times

BASELINE = "imblearn RandomOverSampler"
PEER_SMOTE = "imblearn SMOTE"
LEAST_MEAN = 4
LEAST_ON_WIDEST = 0.8  # where the peer is a plain memory copy


def samplers(with_smote):
    from imblearn.over_sampling import SMOTE, RandomOverSampler

    return {
        "FastSMOTE": gpusmote.FastSMOTE(random_state=0, device="cpu"),
        "NDO": gpusmote.NDO(random_state=0, device="cpu"),
        "RandomOverSampler": gpusmote.RandomOverSampler(random_state=0, device="cpu"),
        BASELINE: RandomOverSampler(random_state=0),
        **({PEER_SMOTE: SMOTE(random_state=0)} if with_smote else {}),
    }


def measure(chosen, X, y, repeats):
    def check(name, result):
        check_balanced(name, X, y, result, bounded=name != "NDO")

    runs = {name: partial(sampler.fit_resample, X, y) for name, sampler in chosen.items()}
    slow = {PEER_SMOTE: runs.pop(PEER_SMOTE)} if PEER_SMOTE in runs else {}
    return best_times(runs, check, repeats) | best_times(slow, check, repeats=1)


def print_comparison(chosen, sets, repeats):
    """Print one row a set, and return FastSMOTE's speed-ups."""
    speed_ups = []

    def rows():
        for name, X, y in sets:
            times = measure(chosen, X, y, repeats)
            speed_ups.append(times[BASELINE] / times["FastSMOTE"])
            yield name, *map(report.milliseconds, times.values()), report.ratio(speed_ups[-1])

    report.print_table(["Data, float32", *chosen, "FastSMOTE's speed-up"], rows())
    return speed_ups


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=folder_of_real_files, help="also time the real files here")
    parser.add_argument("--smote", action="store_true", help=f"also time {PEER_SMOTE} (slow)")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--small", action="store_true", help="tiny shapes, as a trial run")
    options = parser.parse_args(arguments)

    chosen = samplers(options.smote)
    print(report.hardware("imbalanced-learn"))
    print(f"Best of {options.repeats}; speed-ups are over {BASELINE}.")
    if options.smote:
        print(f"{PEER_SMOTE} is timed once, after a warm-up.")
    speed_ups = print_comparison(chosen, generated_sets(small=options.small), options.repeats)
    if not options.small:
        mean = geometric_mean(speed_ups)
        report.print_targets(
            [
                report.ratio_target("Geometric mean speed-up", mean, at_least=LEAST_MEAN),
                report.ratio_target("Least, but for the widest", min(speed_ups[:-1]), at_least=1),
                report.ratio_target("On the widest", speed_ups[-1], at_least=LEAST_ON_WIDEST),
            ]
        )
    if options.data:
        print_comparison(chosen, real_sets(options.data), options.repeats)


if __name__ == "__main__":
    main()
