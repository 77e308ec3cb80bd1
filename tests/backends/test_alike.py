"""The shortcuts for cleaning give lists of the same classes as a search of all pairs."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from gpusmote.backends.cpu import CpuBackend
from gpusmote.backends.cpu.neighbors import borders, tree
from gpusmote.neighbors import alike
from gpusmote.neighbors.index import NeighborIndex
from tests.catalogue import imbalanced


@pytest.fixture(scope="module", autouse=True)
def small_tables_take_shortcuts():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(alike, "FEWEST_ROWS", 0)
        patch.setattr(alike, "SMALLEST_CELL", 16)
        patch.setattr(alike, "CELL_GROWTH", 2)
        patch.setattr(borders, "_pays", lambda *trial: True)
        yield


def share_of_shortcuts(backend, X, y, rows, k, get=np.asarray):
    """Checks the lists, and says how many are not the true ones."""
    index = NeighborIndex(backend, backend.asarray(X))
    lists = get(alike.nearest_or_alike(index, backend.asarray(y), backend.asarray(rows), k))
    squares = cdist(X[rows], X, "sqeuclidean")
    squares[np.arange(len(rows)), rows] = np.inf
    is_other = (lists != squares.argsort(axis=1, kind="stable")[:, :k]).any(axis=1)
    reach = np.take_along_axis(squares, lists, 1).max(axis=1)
    outsider = np.where(y[rows, None] != y, squares, np.inf).min(axis=1)
    assert (reach < outsider)[is_other].all() and (np.diff(np.sort(lists)) > 0).all()
    return is_other.mean()


@settings(max_examples=40)
@given(
    counts=st.sampled_from([(600, 20), (300, 300), (500, 60, 40), (600, 2), (200, 200, 200)]),
    width=st.integers(1, 6),
    grid=st.sampled_from([2, 8, 2**20]),  # coarse ones give ties and copies, also across classes
    k=st.integers(1, 5),
    has_tree=st.booleans(),
    is_all=st.booleans(),
)
def test_lists_are_true_or_nearer_than_any_outsider(counts, width, grid, k, has_tree, is_all):
    X, y = imbalanced(counts, width)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tree, "build_if_faster", lambda s: tree.build(s.points) if has_tree else None)
        rows = np.flatnonzero(is_all | (y == 0))
        share_of_shortcuts(CpuBackend(), np.round(X * grid), y, rows, k)


@pytest.mark.parametrize("width", [2, 34])
def test_most_rows_of_separate_classes_are_not_searched(place, width):
    X, y = imbalanced((200, 180), width)
    X += 3 * y[:, None]
    assert share_of_shortcuts(place.backend, X, y, np.arange(len(y)), 3, place.get) > 0.1
