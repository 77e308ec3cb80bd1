"""A scatter plot of real and synthetic rows."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from sklearn.utils.extmath import randomized_svd

from gpusmote.backends import HostArray
from gpusmote.core.random import RandomState
from gpusmote.plot.features import Feature, named_positions, numeric_positions
from gpusmote.plot.rows import Sample, Series, draw_sample, open_datasets
from gpusmote.plot.style import BACKGROUND, colours, legend_entry, literal, set_ticks

MOST_PROJECTED_COLUMNS = 1_000


def scatter(
    X: Any,
    y: Any,
    X_res: Any = None,
    y_res: Any = None,
    *,
    columns: Iterable[Any] | None = None,
    classes: Iterable[Any] | None = None,
    new_only: bool = False,
    max_rows: int = 1_000,
    random_state: RandomState = 0,
    ax: Axes | None = None,
) -> Axes:
    """Draw real rows as dots and synthetic rows as crosses, and return the axes.

    Parameters
    ----------
    X, y
        The real rows, in any container that a sampler takes.
    X_res, y_res : optional
        What ``fit_resample(X, y)`` returned.
    columns : two names or positions, optional
        By default, the numeric columns if there are two, or else their two principal components.
    classes : list, optional
        The classes to draw; all by default.
    new_only : bool, default=False
        Whether ``X_res`` holds only synthetic rows, as from ``sample`` or ``iter_samples``.
    max_rows : int, default=1000
        The most real rows, and the most synthetic rows, drawn of each class.
    random_state : int, RandomState, Generator or None, default=0
        Chooses those rows.
    ax : Axes, optional
        Where to draw; by default, a new figure.
    """
    datasets = open_datasets(X, y, X_res, y_res, new_only)
    sample = draw_sample(datasets, classes, max_rows, random_state)
    across, up = _coordinates(sample, columns)
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.figure(layout="constrained").add_subplot()

    for group, colour in zip(sample.groups, colours(sample.groups), strict=True):
        points = np.column_stack([across.values[group.drawn], up.values[group.drawn]])
        points = points[~np.isnan(points).any(axis=1)]
        marks = _marks(group, colour, len(points))
        ax.scatter(points[:, 0], points[:, 1], color=colour, label=legend_entry(group), **marks)
    for axis, feature in ((ax.xaxis, across), (ax.yaxis, up)):
        axis.set_label_text(literal(feature.name))
        set_ticks(axis, feature)
    ax.legend(fontsize="small", loc="best")
    return ax


def _marks(group: Series, colour: str, n_points: int) -> dict[str, Any]:
    """The few lie on top of the many, and are larger."""
    size = float(np.clip(150 / np.sqrt(max(n_points, 1)), 10, 36))
    if colour == BACKGROUND:
        return {"s": size, "linewidths": 0, "alpha": 0.7, "zorder": 1}
    layer = 1 + 1 / group.n_rows
    if group.is_synthetic:
        return {"s": size, "marker": "x", "linewidths": size / 24 + 0.4, "zorder": layer}
    return {"s": 1.5 * size, "edgecolors": "white", "linewidths": 0.3, "zorder": layer}


def _coordinates(sample: Sample, columns: Iterable[Any] | None) -> list[Feature]:
    table = sample.tables[0]
    if columns is not None:
        positions = named_positions(table.schema, columns)
        if len(positions) != 2:
            raise ValueError(f"columns must be two names or positions. Got {columns!r}.")
        return sample.features(positions)
    positions = numeric_positions(table)[:MOST_PROJECTED_COLUMNS]
    if len(positions) < 2:
        raise ValueError("X has fewer than two numeric columns. Pass columns, or use histograms.")
    if len(positions) == 2:
        return sample.features(sorted(positions))
    values = np.column_stack([feature.values for feature in sample.features(positions)])
    return _principal_components(values, table.n_rows)


def _principal_components(values: HostArray, n_real: int) -> list[Feature]:
    """Fitted on the real rows alone, so that pictures of different samplers share their axes."""
    is_missing = np.isnan(values)
    values = np.where(is_missing, 0, values)
    values /= _or_one(np.abs(values[:n_real]).max(axis=0))  # so that squares cannot overflow
    values -= values[:n_real].sum(axis=0) / _or_one((~is_missing[:n_real]).sum(axis=0))
    values[is_missing] = 0
    values /= _or_one(values[:n_real].std(axis=0))

    real = np.vstack([values[:n_real], np.zeros_like(values[:1])])  # two rows, at least
    _, spreads, directions = randomized_svd(real, 2, random_state=0)
    shares = spreads**2 / _or_one(np.square(real).sum())
    return [
        Feature(
            f"principal component {i + 1} ({shares[i]:.0%} of variance)", values @ directions[i]
        )
        for i in range(2)
    ]


def _or_one(divisor: HostArray) -> HostArray:
    return np.where(divisor == 0, 1, divisor)
