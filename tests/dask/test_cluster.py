"""A real cluster: a scheduler and two worker processes, on the loopback interface."""

import os

import numpy as np
import pandas as pd
import pytest

from bench.scale import cluster
from gpusmote import SMOTE, SMOTENC, FastSMOTE, LeafSMOTE
from tests.dask.tables import assert_same, check, cut, dask, fit_resample, mixed_table, numbers

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def client():
    with (
        dask.config.set({"distributed.scheduler.work-stealing": False}),  # tasks stay where put
        cluster.local_client(n_workers=2, memory_limit=0) as client,
    ):
        yield client


pytestmark = pytest.mark.usefixtures("client")


@pytest.mark.parametrize("method", [FastSMOTE, LeafSMOTE])
def test_empty_partitions_and_partitions_with_no_minority_row(method):
    check(method(random_state=0), *map(cut, mixed_table()))


@pytest.mark.parametrize("method", [FastSMOTE, SMOTE])
def test_unknown_chunk_sizes(method):
    X, y = map(cut, numbers())
    is_kept = X[:, 0] > -1
    assert np.isnan(X[is_kept].shape[0])
    X_res, y_res = check(method(random_state=0), X[is_kept], y[is_kept])
    assert X_res.chunks[0] == y_res.chunks[0] and X_res.shape[0] == len(y_res.compute())


@pytest.mark.parametrize("method", [FastSMOTE, SMOTENC])
def test_unknown_categories(method):
    X, y = mixed_table()
    X = cut(X[["a", "b"]].assign(town=[f"town {(400 - row) // 45}" for row in range(400)]))
    X, y = X.astype({"town": "category"}), cut(y).astype("category")
    assert not X.town.cat.known and not y.cat.known
    check(method(random_state=0), X, y)


def test_errors_and_warnings_come_back_from_the_workers():
    X, y = numbers()
    y[0] = 3
    with pytest.warns(UserWarning, match="Class 3 has 1 row"):
        fit_resample(SMOTE(), cut(X), cut(y))
    X[0] = np.inf
    with pytest.raises(ValueError, match="infinity in column 0"):
        fit_resample(FastSMOTE(), cut(X), cut(y))


def test_the_benchmark(client):
    name, shape, *_ = cluster.measure(client, cluster.SMALL, "FastSMOTE", "frame")
    assert (name, shape) == ("FastSMOTE", "2,000 x 4, frame")


def die_at(part, visit, folder):
    """End this worker's process on one visit, counted in files so that it happens once."""
    visits = len(os.listdir(folder)) + 1
    (folder / str(visits)).touch()
    if visits == visit:
        os._exit(1)
    return part


def test_a_worker_killed_during_the_fit(tmp_path):
    X, y = numbers()
    X[::5, 1] = np.nan
    lazy = cut(X)
    fatal = lazy[200:330].map_blocks(die_at, 2, tmp_path, meta=lazy._meta)  # the histogram's pass
    lazy = dask.array.concatenate([lazy[:200], fatal, lazy[330:]])
    results = fit_resample(FastSMOTE(random_state=0), lazy, cut(y))
    assert len(os.listdir(tmp_path)) > 2
    assert_same(dask.compute(*results), FastSMOTE(random_state=0).fit_resample(X, y))


def test_the_worker_that_holds_an_unseeded_fit_is_killed_while_rows_are_made(client, tmp_path):
    X, y = numbers()
    np.random.seed(0)
    expected = SMOTE().fit_resample(pd.DataFrame(X), pd.Series(y))
    np.random.seed(0)
    X_res, y_res = fit_resample(SMOTE(), cut(pd.DataFrame(X)), cut(pd.Series(y)), partition_rows=50)

    (holder,) = (who for key, who in client.who_has().items() if "gpusmote-fit" in str(key) and who)
    assert len(holder) == 1
    first_new = X_res.partitions[5].map_partitions(die_at, 1, tmp_path, meta=X_res._meta)
    client.compute(first_new, workers=list(holder), allow_other_workers=True).result()
    assert len(os.listdir(tmp_path)) == 2 and holder[0] not in client.nthreads()
    assert_same(dask.compute(X_res, y_res), expected)
