"""The jobs to time. Each varies one thing: the size, the labels or the interface."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from sklearn.datasets import load_breast_cancer, load_digits

from bench.common.datasets import Shape, overlapping
from bench.speed.everything.interfaces import INTERFACES

SIZES = (
    Shape(200, 7, 0.15),
    Shape(3_000, 14, 0.08),
    Shape(25_000, 45, 0.06),
    Shape(130_000, 17, 0.04),
    Shape(10_000_000, 4, 0.005),
)
MIDDLING = Shape(20_000, 11, 0.07)
MANY_CLASSES = 1_000


class Case(NamedTuple):
    name: str
    load: Callable  # gives X, and labels from 0 up with 0 the largest class
    interface: str = "C array"
    text_labels: bool = False


def generated(shape):
    X, y = shape.generate(np.float64, seed=1)
    return overlapping(X, y), y


def many_classes(n_classes, rows_per_class=30, width=11, apart=1.5):
    """Classes of up to half again that size, and one of twice."""
    rng = np.random.default_rng(1)
    sizes = rng.integers(rows_per_class, rows_per_class * 3 // 2, n_classes)
    sizes[0] = 2 * rows_per_class
    y = rng.permutation(np.repeat(np.arange(n_classes), sizes))
    return rng.normal(size=(len(y), width)) + apart * rng.normal(size=(n_classes, width))[y], y


def tumours():
    X, y = load_breast_cancer(return_X_y=True)
    return X, 1 - y


def eights():
    X, y = load_digits(return_X_y=True)
    return X, (y == 8).astype(np.int64)


def late_flights():
    from examples.flights import late_arrivals

    X, y, _ = late_arrivals()
    X = X.select_dtypes("number").astype(float)
    return np.ascontiguousarray(X.fillna(X.median())), y.to_numpy(np.int64)


def cases(small):
    def sized(shape):
        return partial(generated, shape.small() if small else shape)

    for shape in SIZES[:1] if small else SIZES:
        yield Case(f"{shape.rows:,} x {shape.columns}", sized(shape))
    yield Case("Breast cancer, 569 x 30", tumours)
    if not small:
        yield Case("Digits, 1,797 x 64", eights)
        yield Case("Flights, 327,346 x 11", late_flights)
    n_classes = 5 if small else MANY_CLASSES
    yield Case(f"{n_classes:,} classes", partial(many_classes, n_classes))
    yield Case("Text labels", sized(MIDDLING), text_labels=True)
    for interface in INTERFACES:
        yield Case(interface, sized(MIDDLING), interface)
