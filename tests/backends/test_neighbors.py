"""The neighbour search against float64 brute force."""

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial import KDTree

from gpusmote.backends.cpu import CpuBackend, neighbors
from gpusmote.backends.cpu.neighbors import scan, sparse_scan, tree
from gpusmote.backends.cuda import neighbors as cuda_neighbors
from gpusmote.backends.records import Metric
from tests.emulator import run_sanitized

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


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("metric", [Metric(), Metric(farthest=True)], ids=["nearest", "farthest"])
def test_bounds_change_no_answer(gpu, metric, dtype, monkeypatch):
    """Clusters at every distance make rounding matter a little, then a lot. Some rows repeat."""
    rng = np.random.default_rng(0)
    reach = np.geomspace(0.01, 2, 12)[:, None] / np.finfo(dtype).eps ** 0.5
    cells = rng.normal(size=(2000, 13)) + (reach * rng.normal(size=(12, 13)))[np.arange(2000) % 12]
    points = gpu.put(np.vstack([cells, cells[:100]]).astype(dtype))
    found = gpu.get(gpu.backend.nearest(points[:250], points, 5, metric))
    monkeypatch.setattr(cuda_neighbors, "BOUNDED_WIDTHS", ())
    assert (found == gpu.get(gpu.backend.nearest(points[:250], points, 5, metric))).all()


# The kernels print "i" at each insertion, and "u" for each query that bounds leave unsettled.
COUNT_EVENTS = """
import ctypes
import numpy as np
from gpusmote.backends.cuda import sources
from gpusmote.backends.records import Metric
from tests.places import entered

intact = sources.source
marks = {"last = insert(": "i", "unsettled[1 + ": "u"}

def marked(file):
    code = intact(file)
    for text, mark in marks.items() if file == "neighbors.cu" else ():
        code = code.replace(text, f'if (threadIdx.x % 32 == 0) __builtin_printf("{mark}"); {text}')
    return code

sources.source = marked
rng = np.random.default_rng(0)
noise = rng.normal(size=(4096, 12)).astype("float32")
timed = noise + np.outer(np.arange(4096), np.eye(12)[0]).astype("float32")
tables = [timed, rng.permutation(timed), noise + 2**16, noise * 0]
with entered("emulated") as place:
    for table in [*tables, tables[0][:, :3], tables[1][:, :3]]:
        place.backend.nearest(place.put(table[100::256]), place.put(table), 6, Metric())
        ctypes.CDLL(None).fflush(None)
        print(flush=True)
"""


@pytest.mark.kernels
def test_the_work_of_a_gpu_search_depends_little_on_order_or_origin():
    result = run_sanitized(COUNT_EVENTS, timeout=300)
    assert result.returncode == 0, result.stderr
    ordered, shuffled, far, identical, narrow_ordered, narrow_shuffled = result.stdout.splitlines()
    assert 0 < ordered.count("i") <= 2 * shuffled.count("i")
    assert 0 < narrow_ordered.count("i") <= 2 * narrow_shuffled.count("i")
    assert identical.count("i") <= 2 * shuffled.count("i")
    assert (far.count("u"), identical.count("u")) == (0, 16)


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


def mostly_zeros(kind, n, seed=0):
    """One-hot rows, most of them equally far apart. The last two columns can serve as codes."""
    rng = np.random.default_rng(seed)
    levels = rng.integers(0, 8 if kind == "duplicates" else 150, n)
    extra = rng.integers(0, 3, (n, 3)).astype(float)
    extra[:, 0] *= {"large": 2.0**14, "large fractions": 2.0**30 + 0.5}.get(kind, 1)
    cells = np.hstack([np.eye(150)[levels], extra])
    if kind == "many large":
        cells[:, :9] += 2.0**30 * rng.integers(0, 2, (n, 1))
    cells[:, :-2] *= 0.375 if kind == "fractions" else 1
    return cells + (2.0**40 * (np.arange(153) == 5) if kind == "far from the origin" else 0)


TIED_KINDS = ["whole", "duplicates", "fractions", "large", "large fractions", "far from the origin"]


@settings(max_examples=80)
@given(
    kind=st.sampled_from([*TIED_KINDS, "many large"]),
    name=st.sampled_from(["euclidean", "farthest", "codes"]),
    n=st.integers(50, 500),
    k=st.integers(1, 40),
    container=st.sampled_from([sparse.csr_array, np.asarray, np.asfortranarray]),
    is_symmetric=st.booleans(),
)
def test_rows_of_mostly_zeros(kind, name, n, k, container, is_symmetric, monkeypatch):
    assume(name != "farthest" or kind not in ("large fractions", "many large"))  # float64 rounds
    monkeypatch.setattr(neighbors, "FEW_PAIRS", 0)
    monkeypatch.setattr(sparse_scan, "TILE_POINTS", 300 if k < 20 else 30)
    points = mostly_zeros(kind, n)
    queries = points if is_symmetric else mostly_zeros(kind, 40, seed=1)
    there, k = container(points), min(k, n // 10)
    found = CpuBackend(2).nearest(
        there if is_symmetric else container(queries), there, k, METRICS[name]
    )
    assert (found[-40:] == brute_force(queries[-40:], points, k, METRICS[name])).all()


@pytest.mark.parametrize("container", [sparse.csr_array, np.asarray])
@pytest.mark.parametrize("kind", TIED_KINDS)
def test_tied_pairs_are_not_ranked_one_by_one(kind, container, monkeypatch):
    ranked, scores = [], neighbors.Search.scores

    def counted(search, queries, points):
        ranked.append(len(queries))
        return scores(search, queries, points)

    monkeypatch.setattr(neighbors.Search, "scores", counted)
    points = container(mostly_zeros(kind, 700)[:, :-2])
    CpuBackend().nearest(points, points, 6, Metric())
    assert 0 < sum(ranked) <= 700 * 20


@pytest.mark.parametrize("kind", ["large fractions", "many large"])
def test_sparse_rows_whose_products_lose_the_distance(kind):
    points = mostly_zeros(kind, 700)
    matrix = sparse.csr_array(points)
    found = CpuBackend().nearest(matrix, matrix, 6, Metric())
    assert (found[:100] == brute_force(points[:100], points, 6, Metric())).all()
