"""Handing arrays to estimators from other libraries, and taking their answers back."""

from typing import Any

import numpy as np

from gpusmote.backends import Array, Backend, to_host
from gpusmote.backends.arrays import is_device_array


def given_to(estimator: Any, array: Array) -> Array:
    """cuML reads device arrays. For any other estimator they are copied to the host."""
    return array if type(estimator).__module__.startswith("cuml.") else to_host(array)


def indices_from(answer: Any, backend: Backend) -> Array:
    if hasattr(answer, "to_cupy"):  # cuML set to answer in cuDF
        answer = answer.to_cupy()
    array = answer if is_device_array(answer) else np.asarray(answer)
    return backend.asarray(array).astype(np.int64)
