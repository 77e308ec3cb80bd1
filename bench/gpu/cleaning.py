"""SMOTEENN and the methods that drop rows, with device arrays in and out."""

import math

import numpy as np
from sklearn.base import clone

import gpusmote
from bench.common import report
from bench.common.checks import require
from bench.common.datasets import Shape, overlapping

MILLION = Shape(1_000_000, 32, 0.02)
SMALLER = Shape(200_000, 32, 0.02)
COMPARED = Shape(20_000, 32, 0.02)  # large enough for the shortcuts, and quick on a CPU
MOST_SECONDS = 3
CHECKED_ROWS = 16
AGREEMENT = 0.998  # float32 ranks a few near ties otherwise
OTHERS = (
    gpusmote.RandomUnderSampler(random_state=0),
    gpusmote.TomekLinks(),
    gpusmote.EditedNearestNeighbours(),
    gpusmote.RepeatedEditedNearestNeighbours(),
    gpusmote.AllKNN(),
    gpusmote.NeighbourhoodCleaningRule(),
    *(gpusmote.NearMiss(version=version) for version in (1, 2, 3)),
    gpusmote.SMOTETomek(random_state=0),
)


def table(gpu, shape):
    """Classes that overlap, so that there are rows to drop."""
    X, y = gpu.sized(shape).generate()
    return overlapping(X, y), y


def check_editing(sampler, X, y):
    """Some kept rows and some dropped ones, against their distances from every row."""
    grown, labels = clone(sampler.smote_).fit_resample(X, y)
    is_kept = np.zeros(len(labels), bool)
    is_kept[sampler.enn_.sample_indices_.get()] = True
    for rows in map(np.flatnonzero, (is_kept, ~is_kept)):
        for row in rows[:: 1 + len(rows) // CHECKED_ROWS].tolist():
            near = ((grown - grown[row]) ** 2).sum(axis=1).argsort()[1:4]
            agrees = bool((labels[near] == labels[row]).all())
            require(agrees == is_kept[row], "SMOTEENN", "a row's fate is not its neighbours' vote")


def check_against_cpu(gpu, sampler):
    X, y = table(gpu, COMPARED)
    ours = clone(sampler).fit(gpu.cupy.asarray(X), gpu.cupy.asarray(y)).sample_indices_.get()
    on_cpu = clone(sampler).set_params(
        **{"device": "cpu"} if "device" in sampler.get_params() else {}
    )
    theirs = on_cpu.fit(X, y).sample_indices_
    differing = abs(np.bincount(ours, minlength=len(y)) - np.bincount(theirs, minlength=len(y)))
    require(differing.sum() <= (1 - AGREEMENT) * len(theirs), repr(sampler), "the CPU disagrees")


def run(gpu):
    def row(sampler, shape, check, most=math.inf):
        X, y = map(gpu.cupy.asarray, table(gpu, shape))
        contenders = {"": lambda: sampler.fit_resample(X, y)}
        seconds = gpu.best_times(contenders, lambda *_: check(X, y), repeats=2, enough=2)[""]
        target = [f"under {most} seconds", report.verdict(seconds, at_most=most)]
        name = f"{sampler!r}, {gpu.sized(shape)}"
        return name, report.milliseconds(seconds), *(target if most < math.inf else ["", ""])

    def rows():
        both = gpusmote.SMOTEENN(random_state=0)
        yield row(both, MILLION, lambda X, y: check_editing(both, X, y), MOST_SECONDS)
        for sampler in OTHERS:
            yield row(sampler, SMALLER, lambda X, y, own=sampler: check_against_cpu(gpu, own))

    print("Whole fit_resample: float32, with classes that overlap. The target is for an H100.")
    report.print_targets(rows())
