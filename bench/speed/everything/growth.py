"""What ten times the rows, columns or classes cost, against what each method's complexity says."""

import math
import tracemalloc
from functools import partial

import numpy as np

from bench.common import report
from bench.common.checks import require
from bench.common.datasets import Shape
from bench.common.timing import best_times
from bench.speed.everything.cases import generated, many_classes
from bench.speed.everything.methods import DROPPING, NEARLY_LINEAR, data_for, method

ALLOWANCE = 1.3  # for a logarithm, and for leaving the cache
SEARCH_ONLY_THE_CLASS = ("SMOTE", "FarthestSMOTE", "SMOTENC")


def _pairs(name, small):
    """(what grows, the two loaders, the power of it that time may grow by)."""
    is_linear = name in NEARLY_LINEAR
    rows = 200 if small else 200_000 if is_linear else 4_000
    base, classes = Shape(rows, 12, 0.1), 2 if small else 30
    wide = base._replace(rows=rows // 2)
    yield "rows", (base, base._replace(rows=10 * rows)), generated, 1 if is_linear else 2
    yield "columns", (wide, wide._replace(columns=120)), generated, 1
    # Each class brings its rows, so a search of the whole table is quadratic in the classes.
    load = partial(many_classes, apart=3) if name in DROPPING else many_classes  # none may vanish
    power = 1 if is_linear or name in SEARCH_ONLY_THE_CLASS else 2
    yield "classes", (classes, 10 * classes), load, power


def _peak_bytes(run):
    tracemalloc.start()
    try:
        run()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def _check(name, size, result):
    counts = np.bincount(result[1])
    is_right = counts.all() if name in DROPPING else np.ptp(counts) == 0
    require(is_right, name, f"wrong class counts at {size}")


def rows(names, small, repeats):
    """Memory may grow tenfold, or for ASUWO, which holds all pairs, as its time does."""
    for name in names:
        if name == "SMOTEENN":  # it would empty the widest table's majority; its steps are here
            continue
        cells, is_met = [], True
        for _, sizes, load, power in _pairs(name, small):
            runs = {}
            for size in sizes:
                X, y = load(size)
                runs[size] = partial(method(name).ours.fit_resample, data_for(name, X), y)
            before, after = best_times(runs, partial(_check, name), repeats).values()
            least, most = map(_peak_bytes, runs.values())
            cells.append(f"{report.ratio(after / before)}, {report.ratio(most / least)}")
            is_met &= after / before <= ALLOWANCE * 10**power
            is_met &= most / least <= ALLOWANCE * 10 ** (power if name == "ASUWO" else 1)
        yield name, *cells, report.verdict(is_met if repeats else math.nan, at_least=1)


HEADER = ["Time, memory", "10x rows", "10x columns", "10x classes", "Within its complexity"]
