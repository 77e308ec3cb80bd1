"""Pictures of real rows beside synthetic ones. Needs matplotlib, from the ``plot`` extra."""

from importlib.util import find_spec

if find_spec("matplotlib") is None:
    raise ModuleNotFoundError(
        "gpusmote.plot needs matplotlib. Install it, or gpusmote's 'plot' extra.", name="matplotlib"
    )

from gpusmote.plot.distributions import histograms
from gpusmote.plot.points import scatter

__all__ = ["histograms", "scatter"]
