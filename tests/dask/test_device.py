"""CuPy chunks. Dask cannot join the emulator's arrays, so partitions are fetched one by one."""

import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest

from gpusmote import SMOTE, FastSMOTE, LeafSMOTE
from tests.catalogue import imbalanced
from tests.dask.tables import assert_same, cut, dask, fit_resample, numbers
from tests.emulator import ledger

pytestmark = pytest.mark.usefixtures("in_this_thread")


def on(place, collection):
    meta = place.put(np.empty((0,) * collection.ndim, collection.dtype))
    return collection.map_blocks(place.put, meta=meta, name=f"device-{collection.name}")


def fetched(place, collection):
    parts = dask.compute(*collection.to_delayed().ravel())
    return np.concatenate([place.get(part) for part in parts])


def pickling_scheduler(graph, keys, **_):
    """Every result is pickled, as between workers that each have a GPU."""

    def send(key, result, _graph, state, _worker):
        state["cache"][key] = pickle.loads(pickle.dumps(result))

    return dask.get(graph, keys, callbacks=[(None, None, None, send, None)])


@pytest.mark.parametrize("dtype", [np.float32, np.int64])
@pytest.mark.parametrize("method", [FastSMOTE, SMOTE, LeafSMOTE])
def test_device_chunks_give_the_rows_of_a_device_array(gpu, method, dtype):
    X, y = numbers()
    X = (X * 50).astype(dtype)
    if dtype == np.float32:
        X[300::3, 0] = np.nan
    else:
        X[:, 0] += 2**62
    sampler = method(random_state=0, categorical_features=[2])
    with dask.config.set(scheduler=pickling_scheduler):
        lazy = fit_resample(sampler, on(gpu, cut(X)), on(gpu, cut(y)), partition_rows=170)
        assert_same(map(partial(fetched, gpu), lazy), gpu.resample(sampler, X, y))


def test_host_chunks_may_be_computed_on_the_device(gpu):
    X, y = numbers(np.float32)
    X[300::3, 0] = np.nan
    lazy = fit_resample(FastSMOTE(random_state=0, device="cuda"), cut(X), cut(y))
    assert_same(dask.compute(*lazy), FastSMOTE(random_state=0, device="cpu").fit_resample(X, y))


def test_fast_smote_brings_only_summaries_to_the_host(emulator):
    traffic = []
    for size in (500, 2000):
        X, y = imbalanced((2 * size, size))
        X[::3, 0] = np.nan
        X, y = (on(emulator, cut(data, [0, size, 3 * size])) for data in (X, y))
        ledger.reset()
        X_res, y_res = fit_resample(FastSMOTE(categorical_features=[2]), X, y)
        dask.compute(*X_res.to_delayed().ravel(), *y_res.to_delayed())
        traffic.append(ledger.bytes_to_host)
    assert traffic[0] == traffic[1]


@pytest.mark.gpu
@pytest.mark.parametrize("method", [FastSMOTE, SMOTE])
def test_dask_cudf(method):
    cudf, dask_cudf = pytest.importorskip("cudf"), pytest.importorskip("dask_cudf")
    X, y = numbers()
    frame = pd.DataFrame(X, columns=list("abcd")).assign(text=[f"{i % 7}" for i in range(400)], y=y)
    frame = cudf.from_pandas(frame.assign(a=frame.a.mask(frame.b > 1)))
    lazy, sampler = dask_cudf.from_cudf(frame, npartitions=5), method(random_state=0)
    results = dask.compute(*fit_resample(sampler, lazy.drop(columns="y"), lazy.y))
    expected = sampler.fit_resample(frame.drop(columns="y"), frame.y)
    assert_same([r.to_pandas() for r in results], [e.to_pandas() for e in expected])
