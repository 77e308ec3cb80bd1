"""Uniform random arrays, for the plain CuPy baselines. The values are NumPy's, not CuPy's."""

import numpy as np

from .array import store


class Generator:
    def __init__(self, seed):
        self._generator = np.random.default_rng(seed)

    def random(self, size, dtype=np.float64):
        return store(self._generator.random(size, dtype))


def default_rng(seed=None):
    return Generator(seed)
