"""Fits made on a GPU, loaded where there is none."""

import pickle
import sys

import numpy as np
import pytest

from tests.catalogue import imbalanced, same_bits, samplers


@samplers()
@pytest.mark.parametrize("dtype", [np.float32, np.int16])
def test_a_device_fit_loads_without_cupy(gpu, entry, dtype, monkeypatch):
    X, y = imbalanced()
    sampler = entry.make().fit(gpu.put((X * 100).astype(dtype)), gpu.put(y))
    X_new, y_new = map(gpu.get, sampler.sample())
    saved = pickle.dumps(sampler)
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "cupy", None)
        loaded = pickle.loads(saved)
        X_host, y_host = loaded.sample()
    assert loaded.device_ == "cpu" and same_bits(y_host, y_new) and X_host.dtype == dtype
    tolerance = 0 if entry.can.is_bit_exact else 1 if dtype == np.int16 else 0.01
    np.testing.assert_allclose(X_host, X_new, rtol=0, atol=tolerance)
