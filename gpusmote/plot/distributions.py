"""Histograms of real against synthetic rows, a column at a time."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from gpusmote.backends import HostArray
from gpusmote.core import parameters
from gpusmote.core.random import RandomState
from gpusmote.plot.features import Feature, named_positions, numeric_positions
from gpusmote.plot.rows import Series, draw_sample, open_datasets
from gpusmote.plot.style import colours, legend_entry, literal, set_ticks

MOST_DEFAULT_COLUMNS = 12
PANELS_ACROSS = 4


def histograms(
    X: Any,
    y: Any,
    X_res: Any = None,
    y_res: Any = None,
    *,
    columns: Iterable[Any] | None = None,
    classes: Iterable[Any] | None = None,
    new_only: bool = False,
    bins: int = 30,
    max_rows: int = 20_000,
    random_state: RandomState = 0,
    ax: Axes | Iterable[Axes] | None = None,
) -> HostArray:
    """Draw a panel a column, with real rows filled and synthetic rows in outline.

    Heights are shares of a class's real rows, or of its synthetic rows. Returns a 1-D array of
    the axes. Other parameters are as in ``scatter``.

    Parameters
    ----------
    columns : names or positions, optional
        By default, the first 12 numeric columns, or as many as ``ax`` has room for.
    classes : list, optional
        By default, the classes that have synthetic rows, or all if none has.
    bins : int, default=30
        The most bins. Those of a column of whole numbers have a whole width.
    ax : Axes, or one for each column, optional
    """
    parameters.integer(1).check("bins", bins)
    datasets = open_datasets(X, y, X_res, y_res, new_only)
    sample = draw_sample(datasets, classes, max_rows, random_state, prefer_grown=True)
    given = None if ax is None else np.array(ax, object).ravel()
    if columns is None:
        room = MOST_DEFAULT_COLUMNS if given is None else len(given)
        positions = numeric_positions(sample.tables[0])[:room]
    else:
        positions = named_positions(sample.tables[0].schema, columns)
    if not positions:
        raise ValueError("There is no numeric column to draw. Name some in columns.")
    if given is not None and len(given) < len(positions):
        raise ValueError(f"There are {len(positions)} columns to draw, but ax has {len(given)}.")

    features = sample.features(positions)
    axes = _new_axes(len(features)) if given is None else given[: len(features)]
    for panel, feature in zip(axes, features, strict=True):
        _draw_panel(panel, feature, sample.groups, bins)
    if given is None:
        entries = axes[0].get_legend_handles_labels()
        across = min(len(axes), PANELS_ACROSS)
        axes[0].figure.legend(*entries, loc="outside upper center", ncols=across, frameon=False)
    else:
        axes[0].legend(fontsize="small")
    return axes


def _new_axes(n_panels: int) -> HostArray:
    from matplotlib import pyplot

    down = -(-n_panels // PANELS_ACROSS)
    across = -(-n_panels // down)
    figure = pyplot.figure(figsize=(3 * across + 0.6, 2.2 * down + 0.6), layout="constrained")
    return np.array([figure.add_subplot(down, across, i + 1) for i in range(n_panels)], object)


def _draw_panel(ax: Axes, feature: Feature, groups: list[Series], bins: int) -> None:
    edges = _edges(feature, bins)
    for group, colour in zip(groups, colours(groups), strict=True):
        values = feature.values[group.drawn]
        shares = np.histogram(values[~np.isnan(values)], edges)[0] / len(values)
        look: dict[str, Any] = {"linewidth": 1.6, "zorder": 2}
        if not group.is_synthetic:
            look = {"fill": True, "alpha": 0.4}
        ax.stairs(shares, edges, color=colour, label=legend_entry(group), **look)
    missing = np.isnan(feature.values).mean()
    note = f", {max(missing, 0.001):.1%} missing" if missing else ""
    ax.set_title(literal(feature.name) + note, fontsize="medium")
    if (np.diff(edges) == 1).all():
        ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1))
    set_ticks(ax.xaxis, feature)
    ax.yaxis.set_major_formatter(PercentFormatter(1))


def _edges(feature: Feature, bins: int) -> HostArray:
    values = feature.values[~np.isnan(feature.values)]
    low, high = (values.min(), values.max()) if len(values) else (0, 0)
    if feature.levels is not None:
        return np.arange(high + 2) - 0.5
    if max(-low, high) < 2**50 and (values == np.round(values)).all():
        # With a fractional width, some bins would hold more whole numbers than others.
        width = np.ceil((high - low + 1) / bins)
        return np.arange(low, high + width + 1, width) - 0.5
    if low == high:
        low, high = low - abs(low) / 2, high + abs(high) / 2
    return np.linspace(low, high, bins + 1)
