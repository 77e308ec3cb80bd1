"""Numbers are synthesised and the rest is the donor's, under every sampler."""

import numpy as np
import pytest

from tests.catalogue import imbalanced, same_bits, samplers

pd = pytest.importorskip("pandas")

takes_from_donors = samplers(lambda entry: not entry.can.votes)
X, y = imbalanced((300, 60))
N = len(y)
RANK = np.where(y == 1, np.cumsum(y == 1), np.cumsum(y == 0))  # a row's number in its class
MANY = {1: 3060}


def new_rows(entry, table):
    """3,000 new rows of the minority, and their donors."""
    sampler = entry.make(sampling_strategy=MANY)
    X_res, _ = sampler.fit_resample(table, y)
    return X_res[N:], sampler.sample_indices_[N:]


def with_numbers(**columns):
    return pd.DataFrame({"a": X[:, 0], "b": X[:, 1], **columns})


@samplers()
@pytest.mark.parametrize("dtype", ["int64", "uint8", "bool", "boolean", "Int8"])
def test_a_flag_of_half_ones_stays_so(entry, dtype):
    twins = imbalanced((150, 30))[0][:, 0]  # each value once with 0 and once with 1
    first = (RANK - 1) // 2 + 150 * y
    frame = pd.DataFrame({"a": twins[first] * 100, "flag": pd.array(RANK % 2).astype(dtype)})
    new, donors = new_rows(entry, frame)
    assert new.flag.dtype == dtype and set(new.flag) <= {0, 1}
    if not entry.mixes:
        assert new.flag.tolist() == frame.flag[donors].tolist()
    assert 0.35 < new.flag.mean() < 0.65


@samplers()
def test_integers_have_the_mean_that_floats_would(place, entry):
    table = np.column_stack([4 + RANK % 2, (X[:, 0] * 10).round()])
    sampler = entry.make(sampling_strategy=MANY, continuous_features="all")
    as_floats, as_integers = (
        place.resample(sampler, table.astype(dtype), y)[0][N:, 0] for dtype in (float, np.int32)
    )
    assert {4, 5} <= set(as_integers) and (abs(as_integers - as_floats) < 1).all()
    assert as_integers.mean() == pytest.approx(as_floats.mean(), abs=0.03)


@samplers()
def test_small_integers_do_not_wrap(place, entry):
    table = np.column_stack([100 + RANK % 11, RANK % 7, 255 - RANK % 5]).astype(np.uint8)
    X_res, _ = place.resample(entry.make(), table, y)
    slack = 0 if entry.can.stays_in_class_range else 40
    assert same_bits(X_res[:N], table)
    assert (X_res.min(axis=0) >= np.array([100, 0, 251]) - slack).all()
    assert (X_res.max(axis=0) <= np.array([110, 6, 255]) + slack).all()


@samplers()
@pytest.mark.parametrize("dtype", [np.int64, np.uint64])
def test_integers_at_their_limits(place, entry, dtype):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    rows = [[low + k % 9, high - k % 9, high if k % 2 else low] for k in RANK.tolist()]
    table = np.array(rows, dtype)
    X_res, _ = place.resample(entry.make(), table, y)
    slack = 8 if entry.can.stays_in_class_range else 60
    assert same_bits(X_res[:N], table) and len(set(X_res[N:, 1])) > 1
    assert int(X_res[:, 0].max()) <= low + slack and int(X_res[:, 1].min()) >= high - slack


@samplers()
@pytest.mark.parametrize("dtype", [np.float16, np.bool_, np.int8])
def test_narrow_arrays_are_the_same_in_every_place(place, entry, dtype):
    table = X > 0 if dtype == np.bool_ else (X * 20).astype(dtype)
    X_res, _ = place.resample(entry.make(), table, y)
    assert same_bits(X_res[:N], table) and len(X_res) == 600 and np.isfinite(X_res).all()
    if entry.can.is_bit_exact:
        assert same_bits(X_res, entry.make().fit_resample(table, y)[0])


@samplers()
@pytest.mark.parametrize("dtype", [bool, np.uint8, float])
def test_dummies_keep_exactly_one_level(entry, dtype):
    dummies = pd.get_dummies(RANK % 4, prefix="level", dtype=dtype)
    named = list(dummies) if dtype is np.uint8 else "auto"
    X_res, _ = entry.make(categorical_features=named).fit_resample(with_numbers(**dummies), y)
    levels = X_res[list(dummies)]
    assert ((levels == 1).sum(axis=1) == 1).all() and (levels.sum(axis=1) == 1).all()


@samplers()
def test_large_integers_beside_floats(entry):
    ids = 2**60 + RANK * 3 + 1
    X_res, _ = entry.make().fit_resample(with_numbers(id=ids), y)
    slack = 0 if entry.can.stays_in_class_range else 400
    assert same_bits(X_res.id[:N].to_numpy(), ids) and X_res.id[N:].nunique() > 1
    assert X_res.id[N:].between(2**60 + 4 - slack, 2**60 + 181 + slack).all()


@samplers()
def test_only_combinations_of_the_class_appear(entry):
    text = {name: [f"{name}{k}" for k in RANK % 7 + 10 * y] for name in ("carrier", "to", "origin")}
    frame = with_numbers(**text)
    new, donors = new_rows(entry, frame)
    for name in text:
        assert set(new[name]) <= set(frame[name][y == 1])
        assert entry.mixes or new[name].tolist() == frame[name][donors].tolist()


@samplers()
def test_missing_cells_are_the_donors(entry):
    present = pd.Series(RANK % 4 != 0)
    full = pd.DataFrame(
        {
            "nan": X[:, 2],
            "none": pd.Series([f"t{k % 3}" for k in RANK], dtype=object),
            "na": pd.array(RANK, "Int64"),
            "nat": pd.to_datetime(RANK, unit="h"),
        }
    )
    frame = with_numbers(**full.where(present, axis=0), empty=np.nan, nothing=None)
    frame.loc[~present, "none"] = None
    new, donors = new_rows(entry, frame)
    assert new.dtypes.equals(frame.dtypes) and new[["empty", "nothing"]].isna().all(axis=None)
    assert entry.mixes or np.array_equal(new.isna(), frame.isna().iloc[donors])
    assert (new[list(full)].isna().sum(axis=1) % 4 == 0).all()
    if entry.name in ("FastSMOTE", "RandomOverSampler"):  # the others weigh rows unequally
        np.testing.assert_allclose(new[list(full)].isna().mean(), 0.25, atol=0.04)


@samplers()
def test_extension_dtypes_come_back_valid(entry):
    pytest.importorskip("pyarrow")
    frame = with_numbers(
        nullable=pd.array(RANK, "Int64"),
        flag=pd.array(RANK % 2 == 0, "boolean"),
        arrow=pd.array(RANK, "int64[pyarrow]"),
        zoned=pd.to_datetime(RANK * 97, unit="m", utc=True).tz_convert("Asia/Kolkata"),
        category=pd.Categorical(RANK % 3 * 10),
    )
    new, _ = new_rows(entry, frame)
    assert new.dtypes.equals(frame.dtypes) and new.notna().all(axis=None)
    assert set(new.category) <= {0, 10, 20}
    for name in ("nullable", "arrow", "zoned") if entry.can.stays_in_class_range else ():
        assert new[name].between(frame[name][y == 1].min(), frame[name][y == 1].max()).all()


@samplers()
def test_a_table_with_no_numeric_column(entry):
    frame = pd.DataFrame({"text": [f"t{k % 5}" for k in RANK], "flag": RANK % 2 == 0})
    new, donors = new_rows(entry, frame)
    assert len(new) == 3000 and new.dtypes.equals(frame.dtypes)
    assert entry.mixes or np.array_equal(new, frame.iloc[donors])


@samplers()
@pytest.mark.parametrize("zone", [None, "Europe/Berlin", "America/Sao_Paulo"])
@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow"])
def test_midnights_stay_midnights_as_clocks_change(entry, zone, library):
    module = pytest.importorskip(library)
    days = pd.Timestamp("2018-01-01") + pd.to_timedelta(RANK % 61 * 6, unit="D")
    frame = with_numbers(day=days.tz_localize(zone, nonexistent="shift_forward"))
    convert = {"pandas": "DataFrame", "polars": "from_pandas", "pyarrow": "table"}[library]
    X_res, _ = entry.make(sampling_strategy=MANY).fit_resample(getattr(module, convert)(frame), y)
    new = (X_res if library == "pandas" else X_res.to_pandas()).day[N:]
    local = new.dt.tz_localize(None).dt.normalize()
    assert (new == local.dt.tz_localize(zone, nonexistent="shift_forward")).all()
