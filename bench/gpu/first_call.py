"""What the first call of a process costs: NVRTC compiles, or CuPy's disk cache answers."""

import math
import os
import tempfile
from time import perf_counter

from bench.common import report
from bench.common.checks import check_balanced
from bench.common.datasets import Shape
from bench.gpu.device import in_a_new_process, opened
from gpusmote import FastSMOTE


def time_two_calls(cache, emulated):
    os.environ.update(CUPY_CACHE_DIR=cache, CUDA_CACHE_DISABLE="1")
    X, y = Shape(1000, 10, 0.1).generate()
    times = []
    with opened(emulated) as gpu:
        there = gpu.cupy.asarray(X), gpu.cupy.asarray(y)
        for _ in range(2):
            gpu.wait()
            start = perf_counter()
            result = FastSMOTE(random_state=0).fit_resample(*there)
            gpu.wait()
            times.append(math.nan if emulated else perf_counter() - start)
            check_balanced("FastSMOTE", X, y, [part.get() for part in result])
    return times


def run(gpu):
    def rows(cache):
        for state in ("empty", "filled"):
            times = in_a_new_process(time_two_calls, cache, gpu.emulated)
            yield state, *map(report.milliseconds, times)

    print("FastSMOTE on a tiny device array, in a new process.")
    with tempfile.TemporaryDirectory() as cache:
        report.print_table(["CuPy's disk cache", "First call", "Second call"], rows(cache))
