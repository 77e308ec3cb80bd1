"""LeafSMOTE's primitives against plain array expressions."""

import numpy as np
import pytest

from gpusmote.backends.records import Edges


@pytest.mark.parametrize(
    ("n_rows", "width", "n_levels"), [(9, 2, 0), (65, 1, 1), (301, 13, 3), (1000, 70, 4)]
)
def test_halve(place, n_rows, width, n_levels):
    rng = np.random.default_rng(0)
    points = rng.integers(-9, 9, (n_rows, width)).astype("f4")
    expected, draws = np.arange(n_rows), [rng.random((2**i, 2)) for i in range(n_levels)]
    for level in draws:
        n_runs = len(level)
        runs = np.split(expected, [n_rows * run // n_runs for run in range(1, n_runs)])
        for rows, picks in zip(runs, level, strict=True):
            head, tail = points[rows[(picks * (n_rows // n_runs)).astype(int)]]
            rows[:] = rows[np.argsort(points[rows] @ (head - tail), kind="stable")]
    found = place.backend.halve(place.put(points), list(map(place.put, draws)))
    assert (place.get(found) == expected).all()


@pytest.mark.parametrize(
    ("n_rows", "width", "n_leaves", "k"),
    [(2, 1, 1, 1), (9, 3, 1, 8), (64, 16, 1, 8), (65, 17, 2, 31), (1021, 40, 16, 8)],
)
def test_nearest_in_leaves(place, n_rows, width, n_leaves, k):
    points = np.random.default_rng(0).integers(-3, 4, (n_rows, width)).astype("f4")
    order, out = np.random.default_rng(0).permutation(n_rows), place.xp.empty((n_rows, k), "i4")
    place.backend.nearest_in_leaves(place.put(points), place.put(order), n_leaves, out)
    for leaf in range(n_leaves):
        rows = order[n_rows * leaf // n_leaves : n_rows * (leaf + 1) // n_leaves]
        squares = ((points[rows, None] - points[rows]) ** 2).sum(axis=2)
        np.fill_diagonal(squares, np.inf)
        assert (place.get(out)[rows] == rows[squares.argsort(kind="stable")[:, :k]]).all()


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_blends(place, dtype, order):
    rng = np.random.default_rng(0)
    source = rng.normal(size=(30, 70)).astype(dtype)
    source[rng.random(source.shape) < 0.1] = np.nan
    seeds, partners = rng.integers(0, 30, 90), rng.integers(0, 30, (90, 3))
    steps, limits = (
        rng.normal(size=(90, 3)).astype(dtype),
        np.sort(rng.normal(size=(2, 70)), 0).astype(dtype),
    )
    out = place.put(np.zeros((90, 70), dtype, order=order))
    edges = Edges(*map(place.put, (seeds, partners, steps)), None, True)
    place.backend.fill_blends(out, place.put(source), edges, place.put(limits))
    moves = steps[:, :, None] * np.nan_to_num(source[partners] - source[seeds, None])
    expected = np.clip(source[seeds] + moves.sum(axis=1), *limits)
    np.testing.assert_allclose(place.get(out), expected, atol=1e-5)
