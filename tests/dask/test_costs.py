"""What moves between tasks, and what is done when."""

import pickle

import numpy as np
import pandas as pd
import pytest

from gpusmote import NDO, FastSMOTE
from gpusmote.core.result import NewRows
from tests.catalogue import imbalanced
from tests.dask.tables import cut, fit_resample, numbers

pytestmark = pytest.mark.usefixtures("in_this_thread")


def largest_result(sampler, X, y):
    """The pickled size of the largest value that a task of the fit gives."""
    from dask.callbacks import Callback

    sizes = []

    def measure(key, result, *_):
        if "gpusmote" in str(key):
            sizes.append(len(pickle.dumps(result)))

    cuts = np.linspace(0, len(y), 3, dtype=int)
    with Callback(posttask=measure):
        fit_resample(sampler, cut(X, cuts), cut(y, cuts))
    return max(sizes)


@pytest.mark.parametrize("container", [np.asarray, pd.DataFrame])
def test_fast_smote_moves_only_donor_columns_and_masks(container):
    size, overhead = 20_000, 25_000
    X, y = imbalanced((size + 1, size), width=20)
    assert largest_result(NDO(), container(X), y) > X[y == 1].nbytes
    assert largest_result(FastSMOTE(), container(X), y) < overhead
    X[::3, 5:7] = np.nan
    largest = largest_result(FastSMOTE(categorical_features=[9]), container(X), y)
    assert 0 < largest - size * (8 + 2) < overhead


def test_a_wide_class_is_not_gathered_through_its_extremes():
    X, y = imbalanced((401, 400), width=2000)
    assert largest_result(FastSMOTE(), X, y) < X[y == 1].nbytes / 10


def test_the_graph_holds_the_fit_once():
    X, y = map(cut, numbers())
    X_res, y_res = fit_resample(NDO(), X, y, partition_rows=10)
    tasks = dict(X_res.dask) | dict(y_res.dask)
    holders = [key for key, task in tasks.items() if b"NewRows" in pickle.dumps(task)]
    assert len(holders) == 1 and X_res.npartitions > 40


def test_rows_are_made_only_when_asked_for(monkeypatch):
    written, write = [], NewRows.write
    monkeypatch.setattr(NewRows, "write", lambda *a: written.append(a[1:]) or write(*a))
    sampler = FastSMOTE(sampling_strategy={1: 10**12})
    X_res, y_res = fit_resample(sampler, *map(cut, numbers()), partition_rows=10**11)
    assert X_res.shape[0] == y_res.shape[0] > 10**12
    X_res, y_res = fit_resample(FastSMOTE(), *map(cut, numbers()), partition_rows=100)
    y_res.compute()
    assert not written and not hasattr(sampler, "sampling_strategy_")
    X_res[510:520].compute()
    assert written == [(slice(100, 200),)]


def test_new_partitions_are_not_tiny_by_default():
    X_res, _ = fit_resample(FastSMOTE(sampling_strategy={1: 10**7}), *map(cut, numbers()))
    assert max(X_res.chunks[0]) == 2**24 // 32
