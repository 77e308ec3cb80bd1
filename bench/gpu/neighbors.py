"""The neighbour search against torch's tiled distance matrices, all in full float32."""

from functools import partial

import numpy as np
import torch
from scipy.spatial.distance import cdist

from bench.common import report
from bench.common.checks import require
from gpusmote.backends.cuda import CudaBackend
from gpusmote.backends.records import Metric

K = 6  # SMOTE's five and the row itself
# (queries, points, columns). The first is the minority of the paper's largest set.
CASES = [
    (122_482, 122_482, 78),
    (50_000, 50_000, 3),
    (100_000, 100_000, 32),
    (20_000, 20_000, 300),
    (500, 583_250, 78),
]
SORTED_CASE = (100_000, 100_000, 32)  # also run with a first column that rises, as a time does
TILE_CELLS = (2**23, 2**26, 2**29)  # from within an L2 cache to 2 GB
CHECKED_QUERIES = 32
LEAST_SPEED_UP = 2


def by_cdist(queries, points, tile_rows):
    tiles = (torch.cdist(tile, points) for tile in queries.split(tile_rows))
    return torch.cat([tile.topk(K, largest=False).indices for tile in tiles])


def by_matmul(queries, points, tile_rows):
    """A query's own norm does not change its ranking, so one product gives the scores."""
    norms = points.square().sum(1)
    tiles = (torch.addmm(norms, tile, points.T, alpha=-2) for tile in queries.split(tile_rows))
    return torch.cat([tile.topk(K, largest=False).indices for tile in tiles])


def measure(gpu, n_queries, n_points, width, order):
    """Our time, and the name and time of torch's best."""
    backend = CudaBackend.open()
    points = np.random.default_rng(0).standard_normal((n_points, width), np.float32)
    if order == "sorted":
        points[:, 0] = np.linspace(-20, 20, n_points)
    ours = gpu.cupy.asarray(points)
    theirs = torch.from_numpy(points).to("cpu" if gpu.emulated else backend.name)
    contenders = {"gpusmote": partial(backend.nearest, ours[:n_queries], ours, K, Metric())}
    for search in (by_cdist, by_matmul):
        for rows in (max(1, cells // n_points) for cells in TILE_CELLS):
            name = f"{search.__name__.removeprefix('by_')}, {min(rows, n_queries):,} rows a tile"
            contenders[name] = partial(search, theirs[:n_queries], theirs, rows)

    checked = np.linspace(0, n_queries - 1, CHECKED_QUERIES).astype(int).tolist()
    squares = cdist(points[checked], points, "sqeuclidean")
    nearest = np.sort(np.partition(squares, K)[:, :K])

    def check(name, found):
        reached = np.take_along_axis(squares, np.array(found[checked].tolist()), axis=1)
        require(np.allclose(reached, nearest, rtol=1e-4, atol=1e-5), name, "wrong neighbours")

    times = gpu.best_times(contenders, check, repeats=5, enough=2)
    seconds = times.pop("gpusmote")
    best = min(times, key=times.get)
    return seconds, report.NOT_MEASURED if gpu.emulated else best, times[best]


def run(gpu):
    require(gpu.emulated or torch.cuda.is_available(), "torch", "this build cannot use the GPU")
    torch.set_float32_matmul_precision("highest")  # no TF32
    print(f"The {K} nearest, with torch {torch.__version__}. The target is for an H100.")
    speed_ups = []

    def rows():
        cases = [*((case, "random") for case in CASES), (SORTED_CASE, "sorted")]
        for case, order in [((40, 130, 20), "sorted")] if gpu.emulated else cases:
            ours, best, theirs = measure(gpu, *case, order)
            speed_ups.append(theirs / ours)
            times = map(report.milliseconds, (ours, theirs))
            yield *(f"{size:,}" for size in case), order, *times, best, report.ratio(theirs / ours)

    shape = ["Queries", "Points", "Columns", "Order"]
    report.print_table([*shape, "gpusmote", "torch", "torch's best", "Speed-up"], rows())
    least = np.min(speed_ups)
    verdict = report.verdict(least, at_least=LEAST_SPEED_UP)
    target = f"at least {LEAST_SPEED_UP} times"
    report.print_targets([("Least speed-up over torch", report.ratio(least), target, verdict)])
