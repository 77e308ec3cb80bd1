"""The paper's data sets, with the figures that it gives for the large ones."""

from functools import lru_cache
from typing import NamedTuple

from bench.common.datasets import BUZZ, SKIN, Shape, load_real
from bench.quality import keel_sets

QUICK_KEEL = ("ecoli1", "glass6", "haberman")
QUICK_ROWS = 2_000
NEEDS_DATA = "needs `--data DIR`; docs/development.md describes the files."


class LargeSet(NamedTuple):
    file: str | None
    shape: Shape  # to generate where there is no file
    scores: tuple[float, float]  # Table 6: NDO, Fast-SMOTE
    better: str  # by the paper's Wilcoxon test
    seconds: tuple[float, float]  # Table 7: NDO, Fast-SMOTE


LARGE = {
    "Credit": LargeSet("credit", Shape(30_000, 23, 0.22), (0.620, 0.623), "neither", (0.81, 0.40)),
    "News": LargeSet(None, Shape(39_797, 61, 0.2), (0.551, 0.551), "neither", (4.94, 1.95)),
    "Shuttle": LargeSet("shuttle", Shape(58_000, 9, 0.21), (0.549, 0.551), "neither", (1.61, 0.62)),
    "Skin": LargeSet("skin", SKIN, (0.990, 0.999), "Fast-SMOTE", (16.47, 5.80)),
    "Buzz": LargeSet(None, BUZZ, (0.922, 0.921), "NDO", (8771.89, 2860.40)),
}


def keel_names(quick):
    return QUICK_KEEL if quick else keel_sets.NAMES


@lru_cache(1)
def keel_set(name):
    return keel_sets.load(name)


@lru_cache(1)
def real_set(folder, file, quick):
    X, y = load_real(folder, file, float)
    step = max(1, len(X) // QUICK_ROWS) if quick else 1
    return X[::step], y[::step]
