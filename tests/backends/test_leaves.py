"""LeafSMOTE's primitives against plain array expressions."""

import numpy as np
import pytest

from gpusmote.backends.records import Edges


@pytest.mark.parametrize(("n_rows", "width", "n_runs"), [(65, 1, 1), (301, 13, 4), (1000, 70, 8)])
def test_sort_runs(place, n_rows, width, n_runs):
    rng = np.random.default_rng(0)
    points = rng.integers(-9, 9, (n_rows, width)).astype("f4")
    order, draws = rng.permutation(n_rows), rng.random((n_runs, 2))
    runs = np.split(order, [n_rows * run // n_runs for run in range(1, n_runs)])
    expected = []
    for rows, picks in zip(runs, draws, strict=True):
        head, tail = points[rows[(picks * (n_rows // n_runs)).astype(int)]]
        expected.extend(rows[np.argsort(points[rows] @ (head - tail), kind="stable")])
    found = place.backend.sort_runs(*map(place.put, (points, order, draws)))
    assert (place.get(found) == expected).all()


@pytest.mark.parametrize(
    ("n_rows", "width", "n_leaves", "k"),
    [(2, 1, 1, 1), (9, 3, 1, 8), (64, 16, 1, 8), (65, 17, 2, 31), (1021, 40, 16, 8)],
)
def test_nearest_in_leaves(place, n_rows, width, n_leaves, k):
    points = np.random.default_rng(0).integers(-3, 4, (n_rows, width)).astype("f4")
    found = place.get(place.backend.nearest_in_leaves(place.put(points), n_leaves, k))
    for leaf in range(n_leaves):
        first, end = n_rows * leaf // n_leaves, n_rows * (leaf + 1) // n_leaves
        squares = ((points[first:end, None] - points[first:end]) ** 2).sum(axis=2)
        np.fill_diagonal(squares, np.inf)
        assert (found[first:end] == first + squares.argsort(kind="stable")[:, :k]).all()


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
