"""What a frame costs: against a NumPy array, against imbalanced-learn, and as it widens."""

import argparse
from functools import partial

import numpy as np
import pandas as pd
import polars as pl

from bench.common import report
from bench.common.timing import best_times
from gpusmote import FastSMOTE

MOST_FRAME_COST = 1.5
LEAST_SPEED_UP = 2
MOST_GROWTH = 1.5  # of the time per column, over ten times the columns
BASELINE = "imblearn RandomOverSampler"


def labels(n_rows):
    return np.random.default_rng(0).permutation(np.arange(n_rows) % 10 == 0).astype(np.int64)


def mixed_frame(n_rows, n_columns):
    """Eight kinds of column in turn."""
    rng = np.random.default_rng(1)
    words = pd.array([f"level {k}" for k in range(100)])
    kinds = [
        lambda k: rng.normal(size=n_rows),
        lambda k: np.where(k < 10, np.nan, k / 7).astype(np.float32),
        lambda k: k,
        lambda k: pd.arrays.IntegerArray(k, k < 10),
        lambda k: k < 50,
        lambda k: pd.Categorical.from_codes(k, words),
        lambda k: words.take(k),
        lambda k: np.datetime64("2020-01-01", "us") + k * np.timedelta64(1, "h"),
    ]
    columns = (kinds[at % len(kinds)](rng.integers(100, size=n_rows)) for at in range(n_columns))
    return pd.DataFrame({f"c{at}": column for at, column in enumerate(columns)})


def times_of(jobs, y, repeats):
    """``jobs`` maps a name to a sampler and its X. Prints their times, and returns them."""

    def check(name, result):
        (X_res, y_res), X = result, jobs[name][1]
        is_balanced = np.bincount(y_res).tolist() == [np.bincount(y).max()] * 2
        if type(X_res) is not type(X) or X_res.shape != (len(y_res), X.shape[1]) or not is_balanced:
            raise RuntimeError(f"{name} did not return a balanced table like its input.")

    runs = {name: partial(sampler.fit_resample, X, y) for name, (sampler, X) in jobs.items()}
    times = best_times(runs, check, repeats)
    rows = [(name, jobs[name][1].shape, report.milliseconds(t)) for name, t in times.items()]
    report.print_table(["Run", "Shape", "Time"], rows)
    return times


def frame_costs(ours, n_rows, repeats):
    X = np.random.default_rng(2).standard_normal((n_rows, 32), np.float32)
    tables = {"NumPy": X, "pandas": pd.DataFrame(X), "polars": pl.from_numpy(X)}
    times = times_of({name: (ours, X) for name, X in tables.items()}, labels(n_rows), repeats)
    for name in ("pandas", "polars"):
        yield f"{name} over NumPy", times[name] / times["NumPy"], "at_most", MOST_FRAME_COST


def mixed_speed_up(ours, n_rows, repeats):
    from imblearn.over_sampling import RandomOverSampler

    frame = mixed_frame(n_rows, 16)
    jobs = {"FastSMOTE": (ours, frame), BASELINE: (RandomOverSampler(random_state=0), frame)}
    times = times_of(jobs, labels(n_rows), repeats)
    speed_up = times[BASELINE] / times["FastSMOTE"]
    yield f"Mixed frame, speed-up over {BASELINE}", speed_up, "at_least", LEAST_SPEED_UP


def growth_with_width(ours, n_columns, repeats):
    widths = {"Narrow mixed frame": n_columns // 10, "Wide mixed frame": n_columns}
    jobs = {name: (ours, mixed_frame(200, width)) for name, width in widths.items()}
    narrow, wide = times_of(jobs, labels(200), repeats).values()
    yield "Time per column, wide over narrow", wide / narrow / 10, "at_most", MOST_GROWTH


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--small", action="store_true", help="tiny shapes, as a trial run")
    options = parser.parse_args(arguments)
    n_rows, n_columns = (2_000, 80) if options.small else (1_000_000, 10_000)

    ours = FastSMOTE(random_state=0, device="cpu")
    print(report.hardware("pandas", "polars", "imbalanced-learn"))
    print(f"Best of {options.repeats}. One row in ten is of the minority.")
    figures = [
        *frame_costs(ours, n_rows, options.repeats),
        *mixed_speed_up(ours, n_rows, options.repeats),
        *growth_with_width(ours, n_columns, options.repeats),
    ]
    if not options.small:
        report.print_targets(
            report.ratio_target(what, value, **{side: target})
            for what, value, side, target in figures
        )


if __name__ == "__main__":
    main()
