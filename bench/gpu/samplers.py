"""SMOTE, LeafSMOTE and CrossoverSMOTE, with device arrays in and out."""

import math

import numpy as np

from bench.common import report
from bench.common.checks import check_balanced, require
from bench.common.datasets import BUZZ, Shape
from gpusmote import SMOTE, CrossoverSMOTE, LeafSMOTE
from gpusmote.backends.cuda import CudaBackend

TEN_MILLION_IN_THE_MINORITY = Shape(25_000_000, 32, 0.4)
# (sampler, shape, most seconds)
TARGETS = [
    (SMOTE, BUZZ, 0.15),
    (LeafSMOTE, BUZZ, 0.01),
    (CrossoverSMOTE, BUZZ, 0.01),
    (LeafSMOTE, TEN_MILLION_IN_THE_MINORITY, 1),
]
BYTES_PER_CELL = 24  # for the input, the plan, the output and the checks
CHECKED_ROWS = 32


def generate(cupy, shape):
    """Uniform columns, with the minority shifted. The host would take too long to draw them."""
    generator = cupy.random.default_rng(0)
    X = generator.random((shape.rows, shape.columns), dtype=np.float32)
    y = (generator.random(shape.rows) < shape.minority_share).astype(np.int64)
    X += (y / 2).astype(np.float32)[:, None]
    return X, y


def check_edges(new, donors, minority):
    """Each row lies on a line from its donor to one of the donor's five nearest."""
    for row, donor in zip(new, donors, strict=True):
        steps = minority - donor
        squares = np.einsum("ij,ij->i", steps, steps)
        edges = np.argsort(squares)[1:6]
        gaps = (steps[edges] @ (row - donor) / squares[edges]).clip(0, 1)
        misses = np.abs(donor + gaps[:, None] * steps[edges] - row).max(axis=1)
        require(misses.min() < 1e-4, "SMOTE", "a row is on no edge to a neighbour")


def check_resemblance(new, donors):
    """Rounding may change a leaf, so there is no row to compare with but the donor."""
    likeness = np.corrcoef((new - new.mean(axis=0)).ravel(), donors.ravel())[0, 1]
    require(0.3 < likeness < 0.99, "LeafSMOTE", "rows are copies of their donors, or unlike them")


def check_cells(new, donors, partners):
    is_real = (new == donors) | (new == partners)
    require(is_real.all(), "CrossoverSMOTE", "a cell is from neither parent")
    require(0.1 < (new != donors).mean() < 0.5, "CrossoverSMOTE", "too few or many cells cross")


def measure(gpu, method, shape):
    if not CudaBackend.open().has_room(shape.rows * shape.columns * BYTES_PER_CELL):
        return math.nan
    X, y = generate(gpu.cupy, shape)
    sampler = method(random_state=0)

    def check(name, result):
        check_balanced(name, X, y, result, bounded=method is not LeafSMOTE)
        rows = np.linspace(len(X), len(result[0]) - 1, CHECKED_ROWS).astype(np.int64)
        new, donors = result[0][rows].get(), X[sampler.sample_indices_[rows]].get()
        if method is SMOTE:
            check_edges(new, donors, X[y == 1].get())
        elif method is CrossoverSMOTE:
            check_cells(new, donors, X[sampler.parents()[rows - len(X), 1]].get())
        else:
            check_resemblance(new, donors)

    name = method.__name__
    return gpu.best_times({name: lambda: sampler.fit_resample(X, y)}, check, enough=3)[name]


def run(gpu):
    def rows():
        for method, shape, most in TARGETS:
            seconds = measure(gpu, method, gpu.sized(shape))
            yield (
                f"{method.__name__}, {gpu.sized(shape)}",
                report.milliseconds(seconds),
                f"under {most * 1e3:,g} milliseconds",
                report.verdict(seconds, at_most=most),
            )

    print("Whole fit_resample: float32, with int64 labels. The targets are for an H100.")
    report.print_targets(rows())
