"""The picture of classifier quality against time, for the page on choosing a sampler."""

import argparse
import warnings
from functools import partial

from matplotlib.figure import Figure

import gpusmote
from bench.common import report
from bench.common.checks import check_balanced
from bench.common.datasets import Shape, overlapping
from bench.common.timing import best_times
from bench.quality import keel, keel_sets
from bench.quality.peer_smote import PeerSMOTE

SHAPE = Shape(200_000, 32, 0.2)
OURS = (
    "RandomOverSampler",
    "FastSMOTE",
    "NDO",
    "LeafSMOTE",
    "CrossoverSMOTE",
    "SMOTE",
    "BorderlineSMOTE",
    "ADASYN",
    "GeometricSMOTE",
)
PEER = "imbalanced-learn's SMOTE"
CROWDED = {  # where these labels go, if not above their points
    "SMOTE": ((-6, -3), "right"),
    "BorderlineSMOTE": ((0, -14), "center"),
    "GeometricSMOTE": ((-6, -3), "right"),
    "CrossoverSMOTE": ((6, -3), "left"),
}


def draw(seconds, quality, unsampled):
    figure = Figure(figsize=(7, 4.2), layout="constrained")
    ax = figure.subplots()
    for name, time in seconds.items():
        ax.scatter(time, quality[name], color="tab:gray" if name == PEER else "tab:blue")
        offset, side = CROWDED.get(name, ((0, 6), "center"))
        ax.annotate(name, (time, quality[name]), offset, textcoords="offset points", ha=side)
    ax.axhline(unsampled, color="tab:gray", linestyle=":", label="No resampling")
    ax.set(xscale="log", xlabel=f"Seconds on {SHAPE}, on the CPU")
    ax.set(ylabel="Balanced accuracy on 66 KEEL sets")
    ax.margins(x=0.2, y=0.1)
    ax.legend(loc="upper left")
    return figure


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", default="docs/images/choosing.png")
    options = parser.parse_args(arguments)
    warnings.simplefilter("ignore", UserWarning)

    samplers = {name: getattr(gpusmote, name)(device="cpu") for name in OURS} | {PEER: PeerSMOTE()}
    X, y = SHAPE.generate()
    X = overlapping(X, y)
    seconds = best_times(
        {name: partial(sampler.fit_resample, X, y) for name, sampler in samplers.items()},
        lambda name, result: check_balanced(name, X, y, result, bounded=False),
        repeats=1,
    )
    sets = [keel_sets.load(name) for name in keel_sets.NAMES]
    quality = {name: s.mean() for name, s in keel.score({**samplers, None: None}, sets).items()}
    draw(seconds, quality, quality[None]).savefig(options.out, dpi=100)

    print(report.hardware("imbalanced-learn"))
    rows = ((name, f"{quality[name]:.3f}", report.milliseconds(t)) for name, t in seconds.items())
    report.print_table(["Sampler", "Balanced accuracy", f"Time on {SHAPE}"], rows)


if __name__ == "__main__":
    main()
