"""cuDF frames: a stand-in under the emulator, and the real library where there is a GPU."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
from sklearn.base import clone

from gpusmote import MLSMOTE, SMOTER, FastSMOTE, ResampledClassifier
from tests.catalogue import DROPPING, imbalanced, same_bits, samplers
from tests.emulator import ledger

pd, pa = pytest.importorskip("pandas"), pytest.importorskip("pyarrow")

from tests.containers import cudf_standin  # noqa: E402


@pytest.fixture
def cudf(gpu, monkeypatch):
    if gpu.name == "cuda":
        return pytest.importorskip("cudf")
    for name, module in cudf_standin.modules().items():
        monkeypatch.setitem(sys.modules, name, module)
    return sys.modules["cudf"]


def mixed(counts=(60, 20)):
    X, y = imbalanced(counts)
    k = np.arange(len(y)) * 7 % 23
    days = pd.Timestamp("2021-01-01") + pd.to_timedelta(k * 15, unit="D")
    gappy = pd.DataFrame(
        {
            "float": X[:, 1].astype(np.float32),
            "nullable": pd.array(2**60 + k, "Int64"),
            "flag": pd.array(k % 2 == 0, "boolean"),
            "text": [f"t{n % 4}" for n in k],
            "ordered": pd.Categorical(k % 3, [2, 1, 0], ordered=True),
            "day": days.tz_localize("Europe/Berlin"),
            "arrow day": pd.array(
                days.tz_localize("Asia/Tokyo"), "timestamp[us, Asia/Tokyo][pyarrow]"
            ),
            "time": pd.to_datetime(k * 1001, unit="ms"),
            "span": pd.to_timedelta(k, unit="s"),
        }
    ).where(pd.Series(np.arange(len(y)) % 5 > 0), axis=0)
    frame = gappy.assign(x=X[:, 0], small=k.astype(np.int8), bool=k > 9)
    return frame.set_axis(np.arange(len(y))[::-1]), pd.Series(np.array(["no", "yes"])[y], name="y")


def cells(series):
    """As Arrow holds them, with times as ticks and NaN as null."""
    is_pandas = isinstance(series, pd.Series)
    array = pa.array(series) if is_pandas else series.to_arrow()
    values = (array.cast(pa.int64()) if pa.types.is_temporal(array.type) else array).to_pylist()
    return [None if value != value else value for value in values]


def assert_same(frame, expected, exact=True):
    assert frame.columns.equals(expected.columns)
    for (name, got), (_, wanted) in zip(frame.items(), expected.items(), strict=True):
        if exact or name not in ("float", "x", "time"):
            assert cells(got) == cells(wanted), name
        else:
            assert cells(got) == pytest.approx(cells(wanted), abs=9 if name == "time" else 1e-4)


@samplers()
def test_the_rows_are_those_that_pandas_gets(cudf, entry):
    frame, labels = mixed()
    given, sampler = cudf.from_pandas(frame), entry.make()
    X_res, y_res = sampler.fit_resample(given, cudf.from_pandas(labels))
    X_host, y_host = entry.make().fit_resample(frame, labels)
    assert isinstance(X_res, cudf.DataFrame) and sampler.device_ == "cuda:0"
    assert [s.dtype for _, s in X_res.items()] == [s.dtype for _, s in given.items()]
    assert cells(y_res) == cells(y_host) and y_res.name == "y"
    assert_same(X_res, X_host, entry.can.is_bit_exact)
    assert_same(given, frame)
    assert len(sampler.sample(3, 3)[0]) == 0


@samplers(lambda entry: entry.name in ("FastSMOTE", "RandomOverSampler", "NDO", "SMOTE", "SMOTENC"))
def test_only_summaries_reach_the_host(cudf, gpu, entry):
    if gpu.name == "cuda":
        pytest.skip("only the emulator counts transfers")

    def traffic(counts):
        given = [cudf.from_pandas(part) for part in mixed(counts)]
        ledger.reset()
        assert len(entry.make().fit_resample(*given)[0]) == 2 * counts[0]
        return ledger.bytes_to_host

    assert traffic((1600, 600)) == pytest.approx(traffic((400, 100)), abs=200)


@samplers(lambda entry: entry.name in ("FastSMOTE", "RandomOverSampler", "SMOTE"))
def test_waits_do_not_grow_with_the_columns(cudf, gpu, entry, monkeypatch):
    if gpu.name == "cuda":
        pytest.skip("only the emulator counts waits")
    monkeypatch.setattr("gpusmote.containers.frame_summary.SCRATCH_BYTES", 1)
    frame, labels = mixed()
    frame = frame[["x", "small", "bool"]].assign(whole=frame["small"] * 1.0, flag=frame["x"] // 9)

    def waits(copies):
        wide = pd.concat([frame] * copies, axis=1, ignore_index=True)
        given = cudf.from_pandas(wide), cudf.from_pandas(labels)
        ledger.reset()
        entry.make().fit_resample(*given)
        return ledger.synchronizations

    assert waits(4) == waits(1)


def test_nothing_to_add_and_odd_headers(cudf):
    frame, labels = mixed((20, 20))
    frame.columns = pd.MultiIndex.from_product([["a"], frame.columns])
    given = cudf.from_pandas(frame), cudf.from_pandas(labels.rename(("a", "y")))
    X_res, y_res = FastSMOTE().fit_resample(*given)
    assert_same(X_res, frame)
    assert y_res.name == ("a", "y")


def test_missing_labels_are_refused(cudf):
    frame, _ = mixed()
    for name in ("text", "flag", "ordered"):
        with pytest.raises(ValueError, match="missing labels"):
            FastSMOTE().fit(cudf.from_pandas(frame), cudf.from_pandas(frame[name]))


def test_a_pickle_gives_pandas_where_there_is_no_gpu(cudf, monkeypatch):
    frame, labels = mixed()
    sampler = FastSMOTE(random_state=0).fit(cudf.from_pandas(frame), cudf.from_pandas(labels))
    expected, _ = FastSMOTE(random_state=0).fit(frame, labels).sample()
    saved = pickle.dumps(sampler)
    assert_same(pickle.loads(saved).sample()[0], expected)
    with monkeypatch.context() as patch:
        for name in ("cupy", "cudf", "cudf.pandas"):
            patch.setitem(sys.modules, name, None)
        X_new, y_new = pickle.loads(saved).sample()
    assert isinstance(X_new, pd.DataFrame) and y_new.tolist() == ["yes"] * 40
    assert_same(X_new, expected)
    assert str(X_new.day.dt.tz) == "Europe/Berlin"


def test_proxies_are_unwrapped_and_wrapped_again(cudf, gpu):
    if gpu.name == "cuda":
        pytest.skip("the real proxies need a process of their own")
    frame, labels = mixed()
    stale_text = cudf_standin.ArrayProxy(labels.to_numpy(object))  # which no GPU can hold
    X_res, y_res = FastSMOTE(random_state=0).fit_resample(
        cudf_standin.Proxy(cudf.from_pandas(frame)), stale_text
    )
    X_host, y_host = FastSMOTE(random_state=0).fit_resample(frame, labels)
    assert_same(X_res.as_gpu_object(), X_host)
    assert y_res.tolist() == y_host.tolist()

    X, y = imbalanced()
    sampler = FastSMOTE(random_state=0)
    X_res, _ = sampler.fit_resample(cudf_standin.ArrayProxy(gpu.put(X)), y)
    assert sampler.device_ == "cuda:0"
    assert same_bits(X_res.as_cpu_object(), FastSMOTE(random_state=0).fit_resample(X, y)[0])


@pytest.mark.gpu
def test_real_proxies():
    pytest.importorskip("cudf")
    code = """
import cudf.pandas
cudf.pandas.install()
import pandas as pd, gpusmote
frame = pd.DataFrame({"x": range(10), "text": list("abcdefghij")})
sampler = gpusmote.FastSMOTE()
X_res, y_res = sampler.fit_resample(frame, pd.Series([0] * 7 + [1] * 3))
assert cudf.pandas.is_proxy_object(X_res) and sampler.device_ == "cuda:0" and y_res.sum() == 7
"""
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.gpu
def test_cuml_gets_device_data():
    cudf, cuml = pytest.importorskip("cudf"), pytest.importorskip("cuml")
    X, y = imbalanced((900, 60), dtype=np.float32)
    frame, labels = cudf.DataFrame(X), cudf.Series(y)
    model = ResampledClassifier(FastSMOTE(random_state=0), cuml.LogisticRegression())
    predicted = model.fit(frame, labels, cudf.Series(np.ones(len(y), np.float32))).predict(frame)
    assert isinstance(predicted, cudf.Series) and predicted.to_numpy()[y == 1].mean() > 0.6


def test_a_stream_that_would_race_with_cudf_is_refused(gpu, cudf):
    X, y = map(cudf.from_pandas, mixed())
    with gpu.xp.cuda.Stream(non_blocking=True), pytest.raises(ValueError, match="non-blocking"):
        FastSMOTE().fit_resample(X, y)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("sampler", DROPPING, ids=repr)
def test_dropping_rows_keeps_those_that_pandas_does(cudf, sampler):
    X, y = mixed()
    X = X.drop(columns=["nullable", "small"])  # they would decide all distances, and tie
    expected, _ = clone(sampler).fit_resample(X, y)
    X_res, _ = clone(sampler).fit_resample(cudf.from_pandas(X), cudf.from_pandas(y))
    assert_same(X_res, expected, exact=not sampler.capabilities.adds_rows)


@pytest.mark.parametrize("kind", [SMOTER, MLSMOTE])
def test_continuous_targets_and_label_matrices(cudf, kind):
    X = pd.DataFrame(np.random.default_rng(0).standard_t(2, (200, 3)), columns=list("abc"))
    y = X.a.rename("price") if kind is SMOTER else X > [0, 1, 2]
    found = kind(random_state=0).fit_resample(cudf.from_pandas(X), cudf.from_pandas(y))[1]
    expected = kind(random_state=0).fit_resample(X, y)[1]
    pairs = [(found, expected)] if kind is SMOTER else [(s, expected[n]) for n, s in found.items()]
    for column, wanted in pairs:
        np.testing.assert_allclose(column.to_pandas().astype(float), wanted.astype(float))
