"""From what size SMOTE on host data gains by a GPU, copies included. It sets ``GPU_WORK``."""

import math
from functools import partial
from time import perf_counter

import numpy as np

from bench.common import report
from bench.common.checks import check_balanced
from bench.common.datasets import Shape
from bench.gpu.device import in_a_new_process
from gpusmote import SMOTE
from gpusmote.core.fit import GPU_WORK

COLUMNS = [(8, np.float32), (78, np.float32), (78, np.float64)]
MINORITY_ROWS = [1000 * 2**power for power in range(9)]
MINORITY_SHARE = 0.25
SLOWEST = 2.5  # seconds; twice the rows would take four times as long


def table(minority_rows, width, dtype):
    return Shape(round(minority_rows / MINORITY_SHARE), width, MINORITY_SHARE).generate(dtype)


def resample(device, X, y):
    return SMOTE(random_state=0, device=device).fit_resample(X, y)


def first_call_seconds():
    """For a process that has yet to import CuPy, start CUDA and load the kernels."""
    X, y = table(MINORITY_ROWS[0], *COLUMNS[0])
    start = perf_counter()
    resample("cuda", X, y)
    return perf_counter() - start


def measure(gpu, minority_rows, width, dtype):
    """Seconds on the CPU, and on the GPU."""
    X, y = table(minority_rows, width, dtype)
    contenders = {device: partial(resample, device, X, y) for device in ("cpu", "cuda")}
    times = gpu.best_times(
        contenders, lambda name, result: check_balanced(name, X, y, result), repeats=3, enough=0.5
    )
    return times["cpu"], times["cuda"]


def first_gain(times, start_up):
    """Of size -> (CPU seconds, GPU seconds), the least size from which the GPU stays ahead."""
    found = None
    for size, (cpu, cuda) in reversed(times.items()):
        if not cuda + start_up < cpu:
            break
        found = size
    return found


def described(minority_rows, width):
    """With the work as ``gpusmote.core.fit.backend_of`` counts it."""
    if minority_rows is None:
        return "none found"
    return f"{minority_rows:,} rows, work {minority_rows**2 * (width + 16):.1e}"


def run(gpu):
    start_up = math.nan
    if not gpu.emulated:
        first_call_seconds()  # fills CuPy's disk cache
        start_up = in_a_new_process(first_call_seconds)
    print(f"SMOTE on NumPy arrays with {MINORITY_SHARE:.0%} minority rows.")
    print(
        f"A process's first call on the GPU, with kernels cached: {report.milliseconds(start_up)}."
    )
    crossovers = []

    def rows():
        for width, dtype in COLUMNS:
            times = {}
            for size in [20] if gpu.emulated else MINORITY_ROWS:
                times[size] = measure(gpu, size, width, dtype)
                yield width, dtype.__name__, f"{size:,}", *map(report.milliseconds, times[size])
                if first_gain(times, start_up) or max(times[size]) > SLOWEST:
                    break
            gains = (described(first_gain(times, cost), width) for cost in (0, start_up))
            crossovers.append((width, dtype.__name__, *gains))

    report.print_table(["Columns", "Type", "Minority rows", "CPU", "GPU"], rows())
    print(
        f"Where the GPU gets ahead. GPU_WORK, now {GPU_WORK:.1e}, should be near the last column."
    )
    report.print_table(["Columns", "Type", "With CUDA started", "In a first call"], crossovers)
