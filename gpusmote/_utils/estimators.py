"""Handing arrays to estimators from other libraries, and taking their answers back."""

import threading
from concurrent.futures import Future, wait
from functools import partial
from typing import Any

import numpy as np
from sklearn import config_context, get_config

from gpusmote._utils.progress import progress
from gpusmote.backends import Array, Backend, to_host
from gpusmote.backends.arrays import is_device_array

WAIT_SECONDS = 0.2


def call(estimator: Any, method: str, *arrays: Array, **options: Any) -> Any:
    """Native code hears no Ctrl-C, so it gets a thread that can be left behind.

    cuML reads device arrays, and stays on this thread, which has the caller's device and stream.
    """
    if type(estimator).__module__.startswith("cuml."):
        return getattr(estimator, method)(*arrays, **options)
    work, config = (
        partial(getattr(estimator, method), *map(to_host, arrays), **options),
        get_config(),
    )
    answer: Future[Any] = Future()

    def run() -> None:
        try:
            with config_context(**config):  # which each thread has its own of
                answer.set_result(work())
        except BaseException as error:
            answer.set_exception(error)

    threading.Thread(target=run, name="gpusmote-estimator", daemon=True).start()
    with progress(f"waiting for {type(estimator).__name__}") as report:
        while not wait([answer], WAIT_SECONDS).done:
            report(0)
    return answer.result()


def indices_from(answer: Any, backend: Backend) -> Array:
    return array_from(answer, backend).astype(np.int64)


def array_from(answer: Any, backend: Backend) -> Array:
    if hasattr(answer, "to_cupy"):  # cuML set to answer in cuDF
        answer = answer.to_cupy()
    array = answer if is_device_array(answer) else np.asarray(answer)
    return backend.asarray(array)
