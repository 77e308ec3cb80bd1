"""A comparison's differences from no resampling, with their intervals."""

import numpy as np
from matplotlib import pyplot
from matplotlib.ticker import MaxNLocator

from gpusmote.backends import HostArray
from gpusmote.plot.style import BACKGROUND, CONTRAST, HUES, literal
from gpusmote.reports.candidates import BASELINE
from gpusmote.reports.comparison import Comparison
from gpusmote.reports.scores import LOWER_IS_BETTER, SECONDS, TITLES


def differences(comparison: Comparison) -> HostArray:
    """The candidate that the advice names is in a colour of its own."""
    names, best = [name for name in comparison.scores if name != BASELINE], comparison.best
    bases = comparison.scores[BASELINE]
    scores = [score for score, own in bases.items() if score != SECONDS and np.isfinite(own).all()]
    size = 2.4 + 2 * len(scores), 1.3 + 0.3 * len(names)
    figure, axes = pyplot.subplots(1, len(scores), sharey=True, figsize=size, layout="constrained")
    for ax, score in zip(axes, scores, strict=True):
        ax.axvline(0, color=BACKGROUND, zorder=0)
        for row, name in enumerate(names):
            mean, margin = comparison.difference(name, score)
            ax.errorbar(
                mean, row, xerr=margin, fmt="o", color=CONTRAST if name == best else HUES[0]
            )
        ax.set_title(literal(TITLES.get(score, score)), fontsize="medium")
        ax.set_xlabel("lower is better" * (score in LOWER_IS_BETTER), fontsize="small")
        ax.xaxis.set_major_locator(MaxNLocator(3))
    axes[0].set_yticks(range(len(names)), list(map(literal, names)))
    axes[0].invert_yaxis()
    figure.suptitle("Change from no resampling, with 95% intervals")
    return np.asarray(axes)
