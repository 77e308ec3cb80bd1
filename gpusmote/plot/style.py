"""Colours, legend entries and ticks, shared by the pictures."""

import numpy as np
from matplotlib import dates
from matplotlib.axis import Axis
from matplotlib.ticker import EngFormatter, MaxNLocator

from gpusmote.plot.features import Feature
from gpusmote.plot.rows import Series

BACKGROUND = "#b8b8b8"
CONTRAST = "tab:orange"
HUES = [
    f"tab:{hue}" for hue in ("blue", "red", "green", "purple", "brown", "cyan", "pink", "olive")
]


def colours(groups: list[Series]) -> list[str]:
    """A hue a class, and grey for the largest that did not grow.

    If only one class grew, its synthetic rows get a hue of their own.
    """
    grown = [group.label for group in groups if group.is_synthetic]
    others = sorted((g for g in groups if g.label not in grown), key=lambda group: -group.n_rows)
    largest = others[0] if others and len(groups) > 1 else None
    hued = grown + [group.label for group in others if group is not largest]

    def colour(group: Series) -> str:
        if group is largest:
            return BACKGROUND
        if group.is_synthetic and len(grown) == 1:
            return CONTRAST
        return HUES[hued.index(group.label) % len(HUES)]

    return list(map(colour, groups))


def literal(text: str) -> str:
    """Matplotlib reads what stands between two dollar signs as a formula."""
    return text.replace("$", r"\$")


def legend_entry(group: Series) -> str:
    origin = "synthetic" if group.is_synthetic else "real"
    return literal(f"class {group.label}, {origin} ({group.n_rows:,})")


def set_ticks(axis: Axis, feature: Feature) -> None:
    if feature.is_date:
        locator = dates.AutoDateLocator(minticks=3, maxticks=6)  # type: ignore[no-untyped-call]
        axis.set_major_locator(locator)
        axis.set_major_formatter(dates.ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
    elif feature.levels is not None:
        axis.set_ticks(range(len(feature.levels)), list(map(literal, feature.levels)))
        if axis is axis.axes.xaxis and sum(map(len, feature.levels)) > 24:
            axis.set_tick_params(labelrotation=90)
    elif axis is axis.axes.xaxis and 1e4 <= np.nanmax(abs(feature.values), initial=0) < 1e15:
        _shorten_amounts(axis, feature)


def _shorten_amounts(axis: Axis, feature: Feature) -> None:
    """250000 as 250k, and few enough that they do not touch."""
    axis.set_major_locator(MaxNLocator(4, steps=[1, 2, 2.5, 5, 10], integer=True))
    low, high = np.nanmin(feature.values), np.nanmax(feature.values)
    if high - low > max(-low, high) / 100:  # closer values are shown about an offset
        axis.set_major_formatter(EngFormatter(sep=""))
