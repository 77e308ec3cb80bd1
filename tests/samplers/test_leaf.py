"""LeafSMOTE against its definition."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from gpusmote import LeafSMOTE
from gpusmote.core.random import Runs
from gpusmote.neighbors.leaves import leaves as cut_into_leaves
from tests.catalogue import imbalanced
from tests.samplers.reference import neighbours, new_rows


def test_a_row_is_its_donor_plus_steps_to_a_neighbour_and_a_rival(place):
    X, y = imbalanced((300, 40), width=5)
    new, donors = new_rows(place, LeafSMOTE(k_neighbors=1, n_rivals=20, clip=False), X, y)
    own, sample = X[y == 1], X[y == 0][np.arange(20) * 15]
    low, high = np.vstack([own, sample]).min(axis=0), np.vstack([own, sample]).max(axis=0)
    assert (new >= low).all() and (new <= high).all()

    seeds = np.searchsorted(np.flatnonzero(y == 1), donors)
    unit = own.std(axis=0)
    neighbour = own[neighbours(own / unit, 1)[:, 0]]
    rival = sample[cdist(own / unit, sample / unit).argmin(axis=1)]
    unclipped = ((new > low) & (new < high)).all(axis=1)
    edges = np.stack([neighbour - own, rival - own], axis=2)[seeds[unclipped]]
    moves = (new - own[seeds])[unclipped, :, None]
    steps = np.linalg.pinv(edges) @ moves
    np.testing.assert_allclose(edges @ steps, moves, atol=1e-9)
    np.testing.assert_allclose(steps.min(axis=0).ravel(), [0, -0.8], atol=0.08)
    np.testing.assert_allclose(steps.max(axis=0).ravel(), [2, 0.4], atol=0.08)


def test_without_rivals_rows_stay_in_the_class_range(place):
    X, y = imbalanced((300, 150))
    new, _ = new_rows(place, LeafSMOTE(n_rivals=0, clip=False), X, y)
    assert (new >= X[y == 1].min(axis=0)).all() and (new <= X[y == 1].max(axis=0)).all()
    assert len(np.unique(new[:, 0])) > 2500


def test_leaves_are_small_and_local(place):
    points = np.random.default_rng(0).random((1000, 2), np.float32)
    order, n_leaves = cut_into_leaves(place.backend, place.put(points), Runs(0, [0], [0], [0]))
    order = place.get(order)
    assert n_leaves == 16 and sorted(order) == list(range(1000))
    leaves = np.split(points[order], np.arange(1, 16) * 1000 // 16)
    assert np.mean([leaf.var(axis=0).sum() for leaf in leaves]) < points.var(axis=0).sum() / 4


def test_units_do_not_matter(place):
    X, y = imbalanced((900, 300))
    scale, shift = np.array([1e-6, 1, 7e3, -3]), np.array([0, 1e4, -5, 2])
    new, _ = new_rows(place, LeafSMOTE(), X, y)
    converted, _ = new_rows(place, LeafSMOTE(), X * scale + shift, y)
    np.testing.assert_allclose((converted - shift) / scale, new, atol=1e-9)


def test_a_gross_outlier_is_no_seed(place):
    X, y = imbalanced((900, 300))
    outlier = np.flatnonzero(y == 1)[7]
    X[outlier] = 500
    new, donors = new_rows(place, LeafSMOTE(), X, y)
    assert outlier not in donors and np.abs(new).max() < 10


@pytest.mark.parametrize("copies", [1, 30])
def test_ten_thousand_columns_and_duplicates(copies):
    X, y = imbalanced((20, 5), width=10_000, dtype=np.float32)
    X_res, y_res = LeafSMOTE(k_neighbors=3).fit_resample(X.repeat(copies, 0), y.repeat(copies))
    assert np.isfinite(X_res).all() and y_res.mean() == 0.5
    assert len(np.unique(X_res[25 * copies :, 0])) > 10
