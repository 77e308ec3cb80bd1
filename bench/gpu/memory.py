"""Peak device memory of fit_resample, against what the library promises."""

import gc
import math

import gpusmote
from bench.common import report
from bench.common.checks import check_balanced
from bench.common.datasets import SHAPES
from bench.scale.memory import HEADER, SAMPLERS, memory_row


def measure(gpu, shape, name, X, y):
    pool = gpu.cupy.get_default_memory_pool()
    gc.collect()
    pool.free_all_blocks()
    before = pool.total_bytes()
    result = getattr(gpusmote, name)(random_state=0).fit_resample(X, y)
    # CuPy's pool keeps freed blocks, so its size is its highest mark. The emulator's does not.
    peak = math.nan if gpu.emulated else pool.total_bytes() - before
    check_balanced(name, X, y, result, bounded=name != "NDO")
    return memory_row(shape, name, X, y, result, peak)


def run(gpu):
    def rows():
        for shape in map(gpu.sized, SHAPES):
            X, y = map(gpu.cupy.asarray, shape.generate())
            for name in SAMPLERS:
                yield measure(gpu, shape, name, X, y)

    print("Peak is what CuPy's emptied pool takes from the driver during the call.")
    report.print_table(HEADER, rows())
