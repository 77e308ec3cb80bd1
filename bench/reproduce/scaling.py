"""Figures 4 and 5: time against the rows, and against the columns, of one class."""

from functools import partial

import numpy as np
from matplotlib.figure import Figure
from sklearn.base import clone

from bench.common import report
from bench.common.checks import require
from bench.common.timing import best_times
from bench.reproduce.methods import LINEAR, TIMED
from bench.reproduce.speed import repeats

BY_ROWS = [(millions * 1_000_000, 10) for millions in (1, 2, 4, 6, 8, 10)]
BY_COLUMNS = [(10_000, columns) for columns in range(1_000, 10_001, 1_000)]
QUICK_SHRINK = 100
COLOURS = {"NDO": "tab:red", "Fast-SMOTE": "tab:blue"}


def figures_4_and_5(run):
    shrink = QUICK_SHRINK if run.quick else 1
    series = {
        "rows": [(rows // shrink, columns) for rows, columns in BY_ROWS],
        "columns": [(rows // shrink, columns) for rows, columns in BY_COLUMNS],
    }
    shapes = [*series["rows"], *series["columns"]]
    times = run.results(partial(_doubling_times, n_repeats=repeats(run)), shapes)

    def row(shape):
        ndo, fast = (times[shape][method] for method in LINEAR)
        seconds = map(report.milliseconds, (ndo, fast))
        return "{:,} x {:,}".format(*shape), *seconds, report.ratio(ndo / fast)

    print("### Figures 4 and 5: time against rows and columns\n")
    print(
        "`fit` and `sample` of as many new rows as the class has, on uniform float32, "
        f"best of {repeats(run)}. {run.hardware()}"
    )
    report.print_table(["Class", *LINEAR, "NDO / Fast-SMOTE"], map(row, shapes))
    run.save_figure(_draw(series, times), "paper-scaling", "Time against rows and against columns")


def _doubling_times(n_rows, n_columns, n_repeats):
    # The paper has only the one class. A sampler needs two, so one row stands for the other.
    X = np.random.default_rng(0).random((n_rows + 1, n_columns), np.float32)
    y = (np.arange(len(X)) < n_rows).astype(np.int8)

    def double(method):
        sampler = clone(TIMED[method].sampler).set_params(sampling_strategy={1: 2 * n_rows})
        return sampler.fit(X, y).sample()[0]

    def check(method, X_new):
        require(X_new.shape == (n_rows, n_columns), method, "wrong size")
        require(-0.5 < X_new.min() < 0.1 and 0.9 < X_new.max() < 1.5, method, "wrong range")

    return best_times({method: partial(double, method) for method in LINEAR}, check, n_repeats)


def _draw(series, times):
    figure = Figure(figsize=(10, 3.4), layout="constrained")
    for axis, (varied, shapes) in enumerate(series.items()):
        ax, sizes = figure.add_subplot(1, 2, axis + 1), [shape[axis] for shape in shapes]
        for method in LINEAR:
            seconds = [times[shape][method] for shape in shapes]
            ax.plot(sizes, seconds, "o-", color=COLOURS[method], label=method)
        fixed = f"{shapes[0][1 - axis]:,} {list(series)[1 - axis]}"
        ax.set(title=f"Figure {4 + axis}: {fixed}", xlabel=varied, ylabel="seconds")
        ax.set(xlim=0, ylim=0)
        ax.xaxis.set_major_formatter("{x:,.0f}")
        ax.locator_params(axis="x", nbins=3)
        ax.legend()
    return figure
