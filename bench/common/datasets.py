"""Data to measure on: generated shapes, and real files. In all, label 1 is the minority."""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

REAL_FILES = ("credit", "mammography", "shuttle", "skin")


class Shape(NamedTuple):
    rows: int
    columns: int
    minority_share: float

    def __str__(self):
        return f"{self.rows:,} x {self.columns:,} ({self.minority_share:.0%})"

    def small(self):
        """A shape of the same kind that is only large enough to show that a benchmark works."""
        return self._replace(rows=min(self.rows, 800), columns=min(self.columns, 130))

    def generate(self, dtype=np.float32, seed=0):
        """Normal columns, with the minority shifted by one and scattered among the rows."""
        rng = np.random.default_rng(seed)
        X = rng.standard_normal((self.rows, self.columns), dtype)
        y = np.zeros(self.rows, np.int64)
        minority = rng.choice(self.rows, round(self.rows * self.minority_share), replace=False)
        X[minority] += 1
        y[minority] = 1
        return X, y


SKIN = Shape(245_057, 3, 0.21)
BUZZ = Shape(583_250, 78, 0.21)  # the paper's largest set, Buzz in Social Media
SHAPES = (
    Shape(2_000_000, 32, 0.01),
    SKIN,
    BUZZ,
    Shape(10_000_000, 10, 0.1),
    Shape(10_000, 10_000, 0.1),
)


def overlapping(X, y):
    """Generated classes, moved so near that Borderline and ADASYN find seeds at any width."""
    X[y == 1] -= 1 - X.shape[1] ** -0.5
    return X


def load_real(folder, name, dtype=np.float32):
    """``name.csv.gz``: a header, numeric columns, and the label last."""
    table = np.loadtxt(Path(folder) / f"{name}.csv.gz", delimiter=",", skiprows=1)
    return table[:, :-1].astype(dtype), table[:, -1].astype(np.int64)


def real_sets(folder) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """(name, X, y) for each of the real files, or nothing if there is no folder."""
    for name in REAL_FILES if folder else ():
        yield name, *load_real(folder, name)


def generated_sets(shapes=SHAPES, small=False) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """(name, X, y) for each shape, made one at a time."""
    for shape in shapes:
        shape = shape.small() if small else shape
        yield str(shape), *shape.generate()


def folder_of_real_files(text):
    """An argparse type, so that a wrong folder shows before the long runs."""
    missing = [f"{name}.csv.gz" for name in REAL_FILES if not Path(text, f"{name}.csv.gz").exists()]
    if missing:
        raise argparse.ArgumentTypeError(f"{text} lacks {', '.join(missing)}")
    return Path(text)
