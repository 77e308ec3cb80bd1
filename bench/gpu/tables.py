"""Tables that are not plain floats in two classes, with device arrays in and out."""

import numpy as np

from bench.common import report
from bench.common.checks import require
from bench.common.datasets import Shape
from bench.gpu.samplers import generate
from gpusmote import NDO, FastSMOTE

SHAPE = Shape(2_000_000, 32, 0.01)
MOST_CLASSES = 1000


def plain(X, y):
    return X, y


def integers(X, y):
    return (X * 1000).astype(np.int32), y


def mixed(X, y):
    """A third each of whole floats, flags and fractions."""
    X[:, 0::3], X[:, 1::3] = (X[:, 0::3] * 1000).round(), X[:, 1::3] > 0.75
    return X, y


def many_classes(X, y):
    """The largest has twice the rows of any other, so the output is as large as the rest."""
    n_classes = min(MOST_CLASSES, len(y) // 100)
    return X, np.ones_like(y).cumsum() % (n_classes + 1) % n_classes


TABLES = {
    "floats": plain,
    "int32": integers,
    "whole floats, flags and fractions": mixed,
    f"floats in up to {MOST_CLASSES:,} classes": many_classes,
}


def measure(gpu, method, X, y):
    def check(name, result):
        (X_res, y_res), n = result, len(X)
        sizes = gpu.cupy.bincount(y_res).get()
        require((sizes == gpu.cupy.bincount(y).get().max()).all(), name, "wrong class sizes")
        require(X_res.dtype == X.dtype and (X_res[:n] == X).all(), name, "original rows changed")
        real, new = X[:: 1 + n // 1000].get(), X_res[n :: 1 + n // 1000].get()
        is_whole = [(rows % 1 == 0).all(axis=0) for rows in (real, new)]
        require((is_whole[0] == is_whole[1]).all(), name, "a column has changed its kind")
        require(X.min() <= new.min() and new.max() <= X.max(), name, "values are out of range")

    contenders = {method.__name__: lambda: method(random_state=0).fit_resample(X, y)}
    return gpu.best_times(contenders, check, enough=0.5)[method.__name__]


def run(gpu):
    def rows():
        for name, make in TABLES.items():
            X, y = make(*generate(gpu.cupy, gpu.sized(SHAPE)))
            yield name, *(report.milliseconds(measure(gpu, m, X, y)) for m in (FastSMOTE, NDO))

    print(f"Whole fit_resample, {gpu.sized(SHAPE)}.")
    report.print_table(["Table", "FastSMOTE", "NDO"], rows())
