"""However the data is stored and cut, the rows are those of the call in memory."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest

from gpusmote import NDO, SMOTE, SMOTENC, FastSMOTE, LeafSMOTE
from gpusmote.core.capabilities import Reads
from gpusmote.core.context import Outcome
from tests.catalogue import samplers
from tests.dask.tables import (
    assert_same,
    check,
    cut,
    da,
    dask,
    dd,
    fit_resample,
    from_parts,
    mixed_table,
    numbers,
)

pytestmark = pytest.mark.usefixtures("in_this_thread")
both_routes = pytest.mark.parametrize(
    "sampler", [FastSMOTE(random_state=0), NDO(random_state=0)], ids=["merged", "gathered"]
)


@samplers(lambda entry: entry.can.reads < Reads.TABLE)
def test_every_kind_of_column(entry):
    check(entry.make(), *map(cut, mixed_table()))


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "i1", "i8", "u8", "?", "M8[s]", "O", "U8"])
@pytest.mark.filterwarnings("ignore:X has no numeric column")
def test_arrays(dtype):
    X, y = numbers()
    X = np.abs(X * 20).astype(int)
    X[:, 1] %= 2
    X[:, 2] = X[:, 2] % 2 + (np.arange(len(y)) == 150) * 2
    X = X.astype(dtype)
    if X.dtype.kind == "f":
        X[300::3, 3] = np.nan
    elif dtype in ("i8", "u8"):
        X[:, 3] += 2**62
    check(FastSMOTE(random_state=0, categorical_features=[0], n_bins=7), cut(X), cut(y))


@pytest.mark.parametrize("n_rivals", [0, 9, 5000])
def test_leaf_smote_finds_its_rivals(n_rivals):
    check(LeafSMOTE(random_state=0, n_rivals=n_rivals), *map(cut, numbers(np.float32)))


def test_more_partitions_than_one_task_merges():
    X, y = numbers(np.float32)
    X[::9, 1] = np.nan
    sampler = FastSMOTE(random_state=0, categorical_features=[2])
    check(sampler, *(cut(data, range(0, 401, 5)) for data in (X, y)))


@both_routes
def test_x_and_y_may_be_cut_differently_and_be_of_different_kinds(sampler):
    X, y = numbers()
    X_res, y_res = check(sampler, da.from_array(X, (70, 3)), cut(pd.Series(y)))
    assert X_res.chunks[0] == tuple(y_res.map_partitions(len).compute())
    check(sampler, cut(pd.DataFrame(X)), da.from_array(np.eye(3, dtype=int)[y], (33, 2)))


@both_routes
def test_parquet_whose_partitions_the_optimiser_joins(sampler, tmp_path):
    X, y = mixed_table()
    frame = X[["a", "b", "gaps", "text", "large", "instant"]].assign(y=y)
    dd.from_pandas(frame, 8).to_parquet(tmp_path)
    frame = dd.read_parquet(tmp_path)
    X, y = frame.drop(columns="y"), frame.y
    assert X.optimize().npartitions != y.optimize().npartitions
    X_res, y_res = check(sampler, X, y)
    assert X_res.assign(y=y_res).groupby("y").a.count().compute().nunique() == 1
    check(sampler, frame[["a", "b"]].to_dask_array(), y)


def test_the_result_is_an_ordinary_frame():
    X, y = numbers()
    X, y = pd.DataFrame(X, columns=list("abcd")), pd.Series(y)
    X_all, y_all = FastSMOTE(random_state=0).fit_resample(X, y)
    X_res, y_res = fit_resample(FastSMOTE(random_state=0), cut(X), cut(y), partition_rows=170)
    other, _ = fit_resample(FastSMOTE(random_state=1), cut(X), cut(y), partition_rows=170)
    derived = X_res.to_dask_array(), X_res.loc[395:600], X_res.persist()[y_res == 2].b
    expected = X_all.to_numpy(), X_all.loc[395:600], X_all[y_all == 2].b
    assert_same([collection.compute() for collection in derived], expected)
    assert (X_res.a != other.a).sum().compute() == len(X_all) - len(X)


@pytest.mark.parametrize("sampler", [FastSMOTE(random_state=0), SMOTENC(random_state=0)])
def test_partitions_that_differ_in_dtype(sampler):
    X, y = mixed_table()
    X = X[["small", "second", "text"]]
    later = X[200:].astype({"small": float, "second": "M8[ns]"})
    check(sampler, from_parts([X[:200], later]), cut(y))


@pytest.mark.parametrize(
    "strategy", ["minority", "all", {2: 1000}, {}, lambda y: {1: 2 * Counter(y)[1]}]
)
@pytest.mark.parametrize("method", [FastSMOTE, LeafSMOTE])
def test_strategies(method, strategy):
    check(method(random_state=0, sampling_strategy=strategy), *map(cut, numbers()))


@pytest.mark.parametrize("make", [np.random.RandomState, np.random.default_rng])
def test_a_generator_is_drawn_from_once_as_in_memory(make):
    X, y = numbers()
    ours, theirs = FastSMOTE(random_state=make(0)), FastSMOTE(random_state=make(0))
    for _ in range(2):
        assert_same(dask.compute(*fit_resample(ours, cut(X), cut(y))), theirs.fit_resample(X, y))


def test_a_warning_reaches_the_caller_once():
    X, y = numbers()
    y[0] = 3
    with pytest.warns(UserWarning, match="Class 3 has 1 row") as caught:
        dask.compute(*fit_resample(SMOTE(), cut(X), cut(y)))
    assert [warning.filename for warning in caught] == [__file__]


class Midway(FastSMOTE):
    """Reads the class's rows, which its parent does not."""

    def _resample(self, fit):
        (plan,) = super()._resample(fit).plans
        plan.anchors[:, 0] = np.median(fit.values, axis=0)
        return Outcome([plan])


def test_a_subclass_gets_its_own_rows_or_a_refusal():
    X, y = map(cut, numbers())
    X_res, _ = check(Midway(random_state=0), X, y)
    assert (X_res != check(FastSMOTE(random_state=0), X, y)[0]).any().compute()
    doubled = type("Doubled", (FastSMOTE,), {"fit_resample": lambda self, X, y: (2 * X, y)})
    with pytest.raises(ValueError, match="Doubled overrides fit_resample"):
        fit_resample(doubled(), X, y)


@both_routes
def test_labels_that_sort_otherwise_in_one_partition(sampler):
    X, y = numbers()
    y = np.array([2, 10, 3], object)[y]
    y[-30:] = "late"
    check(sampler, cut(X), cut(y))
