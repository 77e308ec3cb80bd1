"""The claims of docs/tables.md that no test of a container or a sampler holds."""

import datetime as dt
import decimal
import pickle
import sys

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone

from gpusmote import SMOTE, FastSMOTE, RandomOverSampler, RandomUnderSampler
from gpusmote.core.capabilities import Reads
from tests.catalogue import DROPPING, imbalanced, same_bits, samplers
from tests.containers import cudf_standin

pd, pa = pytest.importorskip("pandas"), pytest.importorskip("pyarrow")

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

X, y = imbalanced((80, 20))
N = len(y)
K = np.arange(N) * 7 % 23 + 2


def test_anything_with_an_array_method_gives_an_array():
    class Grid:
        def __array__(self, dtype=None, copy=None):
            return X

    found, expected = (SMOTE(random_state=0).fit_resample(given, y)[0] for given in (Grid(), X))
    assert type(found) is np.ndarray and same_bits(found, expected)


@pytest.mark.parametrize("sampler", DROPPING, ids=repr)
def test_of_the_samplers_that_drop_rows_only_the_random_one_takes_texts(sampler):
    texts, sampler = K.astype(str).tolist(), clone(sampler)
    if isinstance(sampler, RandomUnderSampler):
        assert sampler.fit_resample(texts, y)[0] == [texts[row] for row in sampler.sample_indices_]
    else:
        with pytest.raises(ValueError, match="RandomUnderSampler"):
            sampler.fit_resample(texts, y)


def test_bfloat16_is_computed_in_float32():
    torch = pytest.importorskip("torch")
    narrow = torch.tensor(X).bfloat16()
    found, wide = (SMOTE(random_state=0).fit_resample(t, y)[0] for t in (narrow, narrow.float()))
    assert found.equal(wide.bfloat16())


def test_x_and_y_each_stay_on_their_own_device(gpu):
    X_res, y_res = FastSMOTE().fit_resample(gpu.put(X), y)
    assert isinstance(X_res, gpu.xp.ndarray) and isinstance(y_res, np.ndarray)
    X_res, y_res = FastSMOTE().fit_resample(X, gpu.put(y))
    assert isinstance(X_res, np.ndarray) and isinstance(y_res, gpu.xp.ndarray)


@samplers(lambda entry: entry.name in ("FastSMOTE", "NDO", "RandomOverSampler", "SMOTE"))
def test_donors_are_drawn_uniformly(entry):
    drawn = entry.make(sampling_strategy={1: 8020}).fit(X, y).sample_indices_[N:]
    np.testing.assert_allclose(np.bincount(drawn, minlength=N), 400 * y, rtol=0.2)


def test_the_kind_of_each_column():
    columns = {
        "continuous": [K / 4, (K / 4).astype(object)],
        "integer": [K, K.astype(float), K.astype(object)],
        "time": [K.astype("M8[s]"), K.astype("m8[s]"), [dt.date(2020, 1, k) for k in K]],
        "flag": [K > 9, K % 2, K % 2 * 2.5 + 1, (K % 2).astype("M8[s]")],
        "category": [
            K.astype(str),
            (K % 2).astype(str),
            pd.Categorical(K),
            [decimal.Decimal(k) / 4 for k in K.tolist()],
            pd.to_datetime(K, unit="D").to_period("D"),
            [[k] for k in K],
            [k if k % 2 else str(k) for k in K.tolist()],
            pd.Series(list(pd.to_datetime(K, unit="D")), dtype=object),
            pd.Series([10**30 + k for k in K.tolist()]),
        ],
    }
    frame = pd.DataFrame({(k, at): c for k in columns for at, c in enumerate(columns[k])})
    sampler = SMOTE(random_state=0)
    X_res, _ = sampler.fit_resample(frame, y)
    assert sampler.column_kinds_ == {name: name[0] for name in frame}
    is_donors = (X_res == frame.iloc[sampler.sample_indices_].reset_index(drop=True)).all()
    assert is_donors.tolist() == [kind in ("flag", "category") for kind, _ in frame]


@pytest.mark.parametrize(("n_rows", "kind"), [(29, "continuous"), (30, "flag")])
def test_two_values_make_a_flag_from_30_rows_on(n_rows, kind):
    table = np.resize([0.5, 7.5], (n_rows, 1))
    assert FastSMOTE().fit(table, np.arange(n_rows) < 9).column_kinds_ == {0: kind}


@pytest.mark.parametrize("dtype", ["M8[ns]", "m8[us]"])
def test_whole_seconds_stay_whole(dtype):
    frame = pd.DataFrame({"x": X[:, 0], "time": (K * 1001).astype(dtype[:2] + "[s]").astype(dtype)})
    new = SMOTE(random_state=0).fit(frame, y).sample()[0].time
    assert (new == new.dt.floor("s")).all() and not new.isin(frame.time).all()


@samplers()
def test_categories_count_in_the_distances_of_three_samplers(entry):
    def parents(levels):
        frame = pd.DataFrame(X).assign(level=levels.astype(str))
        return entry.make().fit(frame, y).parents()

    assert np.array_equal(parents(K % 3), parents(K % 5)) != (
        entry.name in ("SMOTENC", "SMOTEN", "CrossoverSMOTE")
    )


def test_statistics_skip_missing_cells():
    holed = np.where(K[:, None] % 4, X, np.nan)
    found, expected = FastSMOTE().fit(holed, y), FastSMOTE().fit(X[K % 4 > 0], y[K % 4 > 0])
    for name in ("min_", "mode_", "max_"):
        assert same_bits(getattr(found, name)[1], getattr(expected, name)[1])


@samplers(lambda entry: not entry.mixes)
def test_a_table_of_text_gets_copies_and_a_warning(entry, recwarn):
    entry.make().fit(pd.DataFrame({"text": K.astype(str)}), y)
    assert any("copies rows" in str(found.message) for found in recwarn) != entry.can.copies


@samplers(lambda entry: entry.name != "unclipped NDO")
def test_only_the_named_methods_leave_the_range_of_the_class(entry):
    named = ("borderline-2", "LNSMOTE", "SVMSMOTE", "GeometricSMOTE")
    assert entry.can.stays_in_class_range == (entry.name not in named)


def test_an_integer_is_a_position_even_if_it_is_a_name():
    sampler = FastSMOTE(categorical_features=[0]).fit(pd.DataFrame(X[:, :2], columns=[1, 0]), y)
    assert sampler.column_kinds_ == {1: "category", 0: "continuous"}


def test_distances_use_numbers_as_they_are():
    sampler = SMOTE(random_state=0)
    by_one_column = sampler.fit(X[:, :1], y).parents()
    assert same_bits(sampler.fit(X * [1e6, 1, 1, 1], y).parents(), by_one_column)


@samplers(lambda entry: entry.name != "SMOTEN")
def test_infinity_in_another_class_is_refused_only_where_it_is_read(entry):
    frame = pd.DataFrame(X).assign(ratio=np.where(y == 0, np.inf, K))
    if entry.can.reads < Reads.TABLE and entry.name not in ("CrossoverSMOTE", "LeafSMOTE"):
        assert np.isinf(entry.make().fit_resample(frame, y)[0].ratio).sum() == 80
    else:
        with pytest.raises(ValueError, match="infinity in column 'ratio'"):
            entry.make().fit(frame, y)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (np.ma.masked_less(X, 0), "masked array"),
        (
            type("csr_matrix", (), {"__module__": "cupyx.scipy.sparse._csr"})(),
            "sparse and on a GPU",
        ),
        (pa.table({"runs": pa.RunEndEncodedArray.from_arrays([9, N], [1, 2])}), "cannot take rows"),
        (sparse.csr_array(K[:, None] + 2**53), "dense"),
    ],
)
def test_refused_containers(table, message):
    with pytest.raises(ValueError, match=message):
        RandomOverSampler().fit_resample(table, y)


@pytest.fixture
def cudf(emulator, monkeypatch):
    for name, module in cudf_standin.modules().items():
        monkeypatch.setitem(sys.modules, name, module)
    return sys.modules["cudf"]


def test_a_proxy_that_cudf_cannot_hold_is_resampled_on_the_host(cudf):
    sampler, rows = FastSMOTE(random_state=0), np.c_[X.astype(object), K.astype(str)]
    X_res, _ = sampler.fit_resample(cudf_standin.ArrayProxy(rows), y)
    assert sampler.device_ == "cpu" and (X_res == sampler.fit_resample(rows, y)[0]).all()


def test_a_cudf_fit_gives_arrow_dtypes_without_a_gpu(cudf, monkeypatch):
    saved = pickle.dumps(FastSMOTE().fit(cudf.from_pandas(pd.DataFrame({"x": K / 4, "k": K})), y))
    for name in ("cupy", "cudf", "cudf.pandas"):
        monkeypatch.setitem(sys.modules, name, None)
    assert pickle.loads(saved).sample()[0].dtypes.tolist() == ["double[pyarrow]", "int64[pyarrow]"]
