"""The neighbour search against float64 brute force."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial import KDTree

from gpusmote.backends.cpu import CpuBackend, neighbors
from gpusmote.backends.cpu.neighbors import scan, tree
from gpusmote.backends.cuda import neighbors as cuda_neighbors
from gpusmote.backends.records import Metric

METRICS = {
    "euclidean": Metric(),
    "farthest": Metric(farthest=True),
    "manhattan": Metric(group=6),
    "groups": Metric(group=3),
    "codes": Metric(n_codes=2, mismatch=2.5),
    "farthest with codes": Metric(n_codes=2, mismatch=2.5, farthest=True),
}


def brute_force(queries, points, k, metric):
    width = points.shape[1] - metric.n_codes
    found = []
    for query in queries.astype(float):
        steps = np.abs(points - query)
        groups = steps[:, :width].reshape(len(points), -1, metric.group).sum(axis=2)
        distances = (groups**2).sum(axis=1) + metric.mismatch * (steps[:, width:] > 0).sum(axis=1)
        found.append(np.argsort(-distances if metric.farthest else distances, kind="stable")[:k])
    return np.array(found)


def rows(kind, n, width, dtype, seed=0):
    """Small integers, so that distances are exact in either dtype and ties are real ties."""
    rng = np.random.default_rng(seed)
    spread = rng.integers(-60, 60, (n, width))
    cells = {
        "spread": spread,
        "ties": spread % 4,
        "duplicates": spread[rng.geometric(0.1, n) % n],
        "identical": spread * 0,
        "far from the origin": spread % 9 + 2**22,
        "far apart": spread % 9 + 2**20 * rng.integers(0, 3, (n, 1)),
        "sorted": np.sort(spread, axis=0),
    }[kind]
    return cells.astype(dtype)


KINDS = ["spread", "ties", "duplicates", "identical", "far from the origin", "far apart", "sorted"]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("metric", METRICS.values(), ids=METRICS)
def test_metrics(place, metric, dtype):
    points, queries = rows("ties", 1100, 6, dtype), rows("ties", 70, 6, dtype, seed=1)
    found = place.backend.nearest(place.put(queries), place.put(points), 7, metric)
    assert (place.get(found) == brute_force(queries, points, 7, metric)).all()


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("width", [1, 17])
def test_awkward_data(place, kind, width):
    points = rows(kind, 530, width, np.float32)
    there = place.put(np.asfortranarray(points))
    found = place.backend.nearest(there, there, 6, Metric())
    assert (place.get(found) == brute_force(points, points, 6, Metric())).all()


@given(
    n=st.integers(1, 150), width=st.integers(1, 35), k=st.integers(1, 150), seed=st.integers(0, 99)
)
def test_any_shape(place, n, width, k, seed):
    rng = np.random.default_rng(seed)
    points, queries = rng.normal(size=(n, width)), rng.normal(size=(1 + seed, width))
    found = place.backend.nearest(place.put(queries), place.put(points), min(k, n), Metric())
    assert (place.get(found) == brute_force(queries, points, min(k, n), Metric())).all()


def test_a_long_search_on_a_gpu_goes_in_batches(gpu, monkeypatch):
    monkeypatch.setattr(cuda_neighbors, "CELLS_PER_LAUNCH", 1)
    points = rows("spread", 300, 3, np.float32)
    found = gpu.backend.nearest(gpu.put(points), gpu.put(points), 3, Metric())
    assert (gpu.get(found) == brute_force(points, points, 3, Metric())).all()


@pytest.mark.parametrize("route", ["tree", "scan"])
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("metric", [Metric(), Metric(group=6)], ids=["euclidean", "manhattan"])
def test_both_cpu_routes(route, kind, metric, monkeypatch):
    def build(search):
        return KDTree(search.points) if route == "tree" else None

    monkeypatch.setattr(tree, "build_if_faster", build)
    points = rows(kind, 1500, 6, np.float32)
    for queries in (points, rows(kind, 200, 6, np.float32, seed=1)):
        found = CpuBackend(2).nearest(queries, points, 6, metric)
        assert (found[:200] == brute_force(queries[:200], points, 6, metric)).all()


@settings(max_examples=60)
@given(
    kind=st.sampled_from(KINDS),
    metric=st.sampled_from(list(METRICS.values())),
    n=st.integers(20, 700),
    k=st.integers(1, 20),
    is_symmetric=st.booleans(),
)
def test_a_scan_of_many_blocks(kind, metric, n, k, is_symmetric, monkeypatch):
    monkeypatch.setattr(scan, "BLOCK_POINTS", (1, 1))
    monkeypatch.setattr(scan, "TILE_CELLS", 2000)
    points = rows(kind, n, 6, np.float64)
    queries = points if is_symmetric else rows(kind, 50, 6, np.float64, seed=1)
    found = scan.nearest(neighbors.Search(queries, points, k, metric, 2))
    assert (found == brute_force(queries, points, k, metric)).all()


@pytest.mark.parametrize("name", ["euclidean", "farthest", "codes"])
def test_sparse_points(name):
    points = rows("ties", 600, 30, np.float32) * (np.random.default_rng(1).random((600, 30)) < 0.1)
    matrix = sparse.csr_array(points)
    found = CpuBackend().nearest(matrix, matrix, 4, METRICS[name])
    assert (found == brute_force(points, points, 4, METRICS[name])).all()
