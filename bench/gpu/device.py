"""The GPU that a job runs on. An emulated one gets small data, and never yields a time."""

import math
import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, nullcontext

from bench.common.timing import best_times
from gpusmote.backends.cuda import CudaBackend


class Gpu:
    def __init__(self, emulated):
        self.emulated = emulated
        self.cupy = CudaBackend.open().xp

    def sized(self, shape):
        return shape.small() if self.emulated else shape

    def wait(self):
        self.cupy.cuda.runtime.deviceSynchronize()

    def best_times(self, contenders, check, repeats=10, enough=math.inf):
        """Wall times, so that they include the host's part."""
        return best_times(contenders, check, 0 if self.emulated else repeats, self.wait, enough)


@contextmanager
def opened(emulated):
    context = nullcontext()
    if emulated:
        from tests.emulator import emulated_cupy

        context = emulated_cupy()
    with context:
        yield Gpu(emulated)


def in_a_new_process(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()
