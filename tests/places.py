"""The three places where the suite runs: the CPU, the emulator and a real GPU."""

from contextlib import contextmanager, nullcontext
from functools import cache

import numpy as np

from gpusmote.backends import cpu
from gpusmote.backends.arrays import is_device_array
from gpusmote.backends.cpu import CpuBackend
from gpusmote.backends.cuda import CudaBackend
from tests.emulator import emulated_cupy


@cache
def has_gpu():
    return CudaBackend.works()


class Place:
    def __init__(self, name):
        self.name = name
        self.backend = CpuBackend() if name == "cpu" else CudaBackend.open()
        self.xp = self.backend.xp

    def put(self, array):
        """A host array in this place, in the same memory order."""
        array = np.asarray(array)
        is_fortran = array.flags.f_contiguous and not array.flags.c_contiguous
        return self.xp.asarray(array, order="F" if is_fortran else "C")

    def get(self, array):
        """A result on the host, once it is known to lie in this place."""
        assert is_device_array(array) == (self.name != "cpu")
        return array if self.name == "cpu" else array.get()

    def resample(self, sampler, X, y):
        X_res, y_res = sampler.fit_resample(self.put(X), self.put(y))
        return self.get(X_res), self.get(y_res)


@contextmanager
def entered(name):
    with emulated_cupy() if name == "emulated" else nullcontext():
        yield Place(name)


def force_threads(monkeypatch, block_cells):
    """Share even tiny blocks among CPU threads. The list gets the threads that each job uses."""
    used, run = [], cpu.run_on_threads

    def counted(task, items, n_threads):
        used.append(min(n_threads, len(items)))
        run(task, items, n_threads)

    monkeypatch.setattr(cpu, "run_on_threads", counted)
    monkeypatch.setattr(cpu, "BLOCK_CELLS", block_cells)
    monkeypatch.setattr(cpu, "CELLS_PER_THREAD", 1)
    monkeypatch.setattr(cpu, "CELLS_PER_ITEM", 0)
    return used
