"""An epoch of balanced_batches against shuffling and slicing; and what shapes and cosine cost."""

import argparse
from collections import deque
from functools import partial
from importlib.util import find_spec

import numpy as np
import pandas as pd
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import normalize

from bench.common import report
from bench.common.checks import WrongResultError
from bench.common.timing import best_times
from gpusmote import (
    SMOTE,
    CrossoverSMOTE,
    FastSMOTE,
    LeafSMOTE,
    RandomOverSampler,
    balanced_batches,
)

MOST_EPOCH_COST = 1.5
SAMPLERS = RandomOverSampler, SMOTE, FastSMOTE, LeafSMOTE, CrossoverSMOTE
RARE_SHARE = 0.02
EPOCHS = [  # container, shape and batch size
    ("NumPy", (2_000, 20), 32),
    ("NumPy", (1_000_000, 16), 256),
    ("NumPy", (40_000, 768), 256),
    ("uint8", (20_000, 28, 28), 128),
    ("torch", (2_000, 20), 32),
    ("torch", (60_000, 1, 28, 28), 128),
    ("pandas", (2_000, 20), 32),
    ("pandas", (500_000, 16), 256),
]
SHAPED = [(1_000, 8, 8), (40_000, 3, 16, 16)]
EMBEDDINGS = [(1_000, 64), (100_000, 384)]


def generate(shape, small):
    n_rows = min(shape[0], 400) if small else shape[0]
    X = np.random.default_rng(0).standard_normal((n_rows, *shape[1:]), np.float32)
    return X, (np.arange(n_rows) % round(1 / RARE_SHARE) == 0).astype(np.int64)


def contained(container, X, y):
    if container == "torch":
        import torch

        return torch.from_numpy(X), torch.from_numpy(y)
    if container == "uint8":
        return (X * 30 + 128).clip(0, 255).astype(np.uint8), y
    return (pd.DataFrame(X), pd.Series(y)) if container == "pandas" else (X, y)


def sliced(X, y, batch_size):
    """What a user does with the balanced table in memory."""
    order = np.random.default_rng(0).permutation(len(y))
    X, y = (d.iloc[order].iloc if hasattr(d, "iloc") else d[order] for d in (X, y))
    for first in range(0, len(order), batch_size):
        yield X[first : first + batch_size], y[first : first + batch_size]


def epoch_costs(container, X, y, batch_size, repeats):
    """The seconds to shuffle and slice, and each sampler's epoch over that."""
    X, y = contained(container, X, y)
    table = RandomOverSampler(random_state=0).fit_resample(X, y)
    epochs = {"table": partial(sliced, *table, batch_size)}
    for kind in SAMPLERS:
        batches = balanced_batches(kind(device="cpu"), X, y, batch_size=batch_size, random_state=0)
        epochs[kind.__name__] = batches.__iter__

    def check(name, _):
        counts = sum(np.bincount(np.asarray(labels), minlength=2) for _, labels in epochs[name]())
        if counts.tolist() != [len(table[1]) // 2] * 2:
            raise WrongResultError(f"{name}: an epoch has the class counts {counts}")

    runs = {name: lambda epoch=epoch: deque(epoch(), 0) for name, epoch in epochs.items()}
    baseline, *times = best_times(runs, check, repeats, enough=2).values()
    return baseline, [seconds / baseline for seconds in times]


def shape_row(X, y, repeats):
    def check(name, result):
        if result[0].shape[1:] != inputs[name].shape[1:]:
            raise WrongResultError(f"{name}: the rows have shape {result[0].shape[1:]}")

    inputs, resample = {"shaped": X, "flat": X.reshape(len(X), -1)}, SMOTE().fit_resample
    runs = {name: partial(resample, rows, y) for name, rows in inputs.items()}
    return X.shape, *map(report.milliseconds, best_times(runs, check, repeats, enough=2).values())


def cosine_row(X, y, repeats):
    from imblearn.over_sampling import SMOTE as Peer

    def check(name, result):
        lengths = np.linalg.norm(result[0][len(X) :], axis=1)
        if name.endswith("cosine") and not np.allclose(lengths, 1, atol=1e-5):
            raise WrongResultError(f"{name}: new rows do not have unit length")

    X, metrics = normalize(X), ("euclidean", "cosine")
    samplers = {f"{k.__name__} {m}": k(metric=m) for k in (SMOTE, LeafSMOTE) for m in metrics}
    samplers["peer"] = Peer(k_neighbors=NearestNeighbors(n_neighbors=6, metric="cosine"))
    runs = {name: partial(sampler.fit_resample, X, y) for name, sampler in samplers.items()}
    return X.shape, *map(report.milliseconds, best_times(runs, check, repeats, enough=2).values())


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--small", action="store_true", help="tiny shapes, as a trial run")
    small = parser.parse_args(arguments).small
    repeats, costs = 1 if small else 20, []

    def epoch_rows():
        for container, shape, batch_size in EPOCHS:
            if container != "torch" or find_spec("torch"):
                X, y = generate(shape, small)
                baseline, own = epoch_costs(container, X, y, batch_size, repeats)
                costs.append(own)
                case = f"{container} {X.shape}, batches of {batch_size}"
                yield case, report.milliseconds(baseline), *map(report.ratio, own)

    print(report.hardware("imbalanced-learn"))
    print(
        f"Best times on float32 unless marked, with {RARE_SHARE:.0%} of the rows in the rare class."
    )
    names = [kind.__name__ for kind in SAMPLERS]
    report.print_table(["An epoch", "Shuffling and slicing", *names], epoch_rows())
    rows = (shape_row(*generate(shape, small), repeats) for shape in SHAPED)
    report.print_table(["SMOTE", "In this shape", "Flat"], rows)
    rows = (cosine_row(*generate(shape, small), repeats) for shape in EMBEDDINGS)
    header = ["SMOTE", "cosine", "LeafSMOTE", "cosine", "imbalanced-learn's SMOTE, cosine"]
    report.print_table(["Unit rows", *header], rows)
    report.print_targets(
        report.ratio_target(f"An epoch, worst of {name}", max(own), at_most=MOST_EPOCH_COST)
        for name, own in zip(names, zip(*costs, strict=True), strict=True)
    )


if __name__ == "__main__":
    main()
