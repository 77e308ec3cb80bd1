"""Figures 1 to 3 and Table 1: where SMOTE, NDO and Fast-SMOTE put their rows."""

from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from sklearn.base import clone
from sklearn.model_selection import train_test_split

from bench.common import report
from bench.reproduce.methods import TIMED
from bench.reproduce.sets import NEEDS_DATA, keel_set, real_set
from gpusmote import plot

SHARE_DRAWN = 0.1
NEW_ROWS = 10
METHODS = ("SMOTE", "NDO", "Fast-SMOTE")


class Projection(NamedTuple):
    columns: dict[str, int]
    published_modes: tuple[float, float]


PROJECTIONS = {
    "mammography": Projection({"feature 4": 3, "feature 5": 4}, (-0.55, 0.06)),
    "glass6": Projection({"Al": 3, "Si": 4}, (0.42, 0.73)),
    "ecoli1": Projection({"Mcg": 0, "Alm2": 6}, (0.32, 0.79)),
}


def figures_1_to_3(run):
    print("### Figures 1 to 3: real and synthetic rows\n")
    modes = []
    for name, (columns, published) in PROJECTIONS.items():
        if name == "mammography" and run.data is None:
            print(f"Figure 1 is skipped: it {NEEDS_DATA}\n")
            continue
        X, y = real_set(run.data, name, quick=False) if name == "mammography" else keel_set(name)
        X_few, _, y_few, _ = train_test_split(
            X, y, train_size=SHARE_DRAWN, stratify=y, random_state=0
        )
        figure = _draw(name, X_few, y_few, columns)
        run.save_figure(figure, f"paper-{name}", f"Real and synthetic rows of {name}")
        pairs = _modes(X_few, y_few, columns), _modes(X, y, columns), published
        modes.append([name, ", ".join(columns), *(f"{a:.2f}, {b:.2f}" for a, b in pairs)])
    print("Table 1, the minority's modes:")
    report.print_table(["Set", "Columns", "Rows drawn", "All rows", "Paper"], modes)


def _fitted(method, X, y):
    strategy = {1: int(y.sum()) + NEW_ROWS}
    return clone(TIMED[method].sampler).set_params(sampling_strategy=strategy).fit(X, y)


def _modes(X, y, columns):
    return np.take(_fitted("Fast-SMOTE", X, y).mode_[1], list(columns.values()))


def _draw(name, X, y, columns):
    figure = Figure(figsize=(10, 3.5), layout="constrained")
    axes = figure.subplots(1, len(METHODS), sharex=True, sharey=True)
    across, up = columns
    for method, ax in zip(METHODS, axes, strict=True):
        new = _fitted(method, X, y).sample()
        plot.scatter(X, y, *new, new_only=True, columns=columns.values(), max_rows=len(X), ax=ax)
        ax.set(title=f"{name}: {method}", xlabel=across, ylabel=up)
        ax.get_legend().remove()
        ax.label_outer()
    axes[-1].plot(*_modes(X, y, columns), "k+", markersize=14, label="mode")
    entries = axes[-1].get_legend_handles_labels()
    figure.legend(*entries, loc="outside lower center", ncols=4, frameon=False)
    return figure
