"""pandas, polars and Arrow: every kind of column comes back as it went in."""

import datetime as dt
import decimal
import pickle

import narwhals as nw
import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from gpusmote import FastSMOTE
from tests.catalogue import SAMPLERS, imbalanced, samplers

pd, pa = pytest.importorskip("pandas"), pytest.importorskip("pyarrow")

X, y = imbalanced((40, 16))
N = len(y)
K = np.arange(N) * 7 % 23 + 2
GAPS = np.arange(N) % 5 == 0
TEXT = [f"t{k % 4}" for k in K]
DATES = [dt.date(2020, 1, k) for k in K.tolist()]
MOMENTS = [dt.datetime(2020, 3, k, k % 24, 0, 0, k) for k in K.tolist()]
SPANS = [dt.timedelta(seconds=k) for k in K.tolist()]
CLOCKS = [dt.time(k % 24) for k in K.tolist()]
DECIMALS = [decimal.Decimal(k) / 4 for k in K.tolist()]
LISTS = [[k % 3, 1] for k in K.tolist()]
RECORDS = [{"k": k % 3} for k in K.tolist()]


def with_missing(values):
    values = values.tolist() if isinstance(values, np.ndarray) else values
    return [None if gap else value for gap, value in zip(GAPS, values, strict=True)]


ARROW = {
    "float16": pa.array(K.astype(np.float16), mask=GAPS),
    "float32": pa.array(with_missing(K / 3), pa.float32()),
    "nan and null": pa.array(with_missing(np.where(K % 3, K, np.nan))),
    "int8": pa.array(with_missing(K), pa.int8()),
    "uint64": pa.array(with_missing([2**64 - k for k in K.tolist()]), pa.uint64()),
    "no integer": pa.array([None] * N, pa.int32()),
    "null": pa.nulls(N),
    "bool": pa.array(with_missing(K % 2 == 0)),
    "string": pa.array(with_missing(TEXT)),
    "string_view": pa.array(with_missing(TEXT), pa.string_view()),
    "binary": pa.array(with_missing([text.encode() for text in TEXT])),
    "dictionary": pa.array(with_missing(TEXT)).dictionary_encode(),
    "int dictionary": pa.array(with_missing(K)).dictionary_encode(),
    "date32": pa.array(with_missing(DATES)),
    "date64": pa.array(with_missing(DATES), pa.date64()),
    "seconds": pa.array(with_missing(K * 999), pa.timestamp("s")),
    "zoned": pa.array(with_missing(MOMENTS), pa.timestamp("us", "Europe/Paris")),
    "offset": pa.array(with_missing(K * 86_400_000 - 7_200_000), pa.timestamp("ms", "+02:00")),
    "no time": pa.array([None] * N, pa.timestamp("ns", "UTC")),
    "duration": pa.array(with_missing(SPANS)),
    "time": pa.array(with_missing(CLOCKS)),
    "decimal": pa.array(with_missing(DECIMALS)),
    "list": pa.array(with_missing(LISTS)),
    "fixed list": pa.array(LISTS, pa.list_(pa.int64(), 2)),
    "struct": pa.array(with_missing(RECORDS)),
    "map": pa.array(
        with_missing([list(r.items()) for r in RECORDS]), pa.map_(pa.string(), pa.int8())
    ),
    "uuid": pa.array(with_missing([bytes([k] * 16) for k in K]), pa.uuid()),
}
PANDAS = {
    "float16": pd.Series(K / 4, dtype="float16"),
    "big-endian": pd.Series(K.astype(">i4")),
    "complex": pd.Series(K * 1j),
    "Float32": pd.Series(with_missing(K / 3), dtype="Float32"),
    "UInt64": pd.Series(with_missing([2**64 - k for k in K.tolist()]), dtype="UInt64"),
    "no Int8": pd.Series([None] * N, dtype="Int8"),
    "boolean": pd.Series(with_missing(K % 2 == 0), dtype="boolean"),
    "str": pd.Series(with_missing(TEXT)),
    "string": pd.Series(with_missing(TEXT), dtype="string[python]"),
    "ordered": pd.Series(pd.Categorical(with_missing(TEXT), ["t3", "t9", "t2", "t1", "t0"], True)),
    "sparse float": pd.Series(with_missing(K / 3), dtype=pd.SparseDtype(float)),
    "sparse zero": pd.Series(with_missing(K % 3 / 2), dtype=pd.SparseDtype("float32", 0)),
    "sparse int": pd.Series(K % 4, dtype=pd.SparseDtype("int8", 0)),
    "sparse bool": pd.Series(K % 2 == 0, dtype=pd.SparseDtype(bool)),
    "sparse time": pd.Series(
        pd.arrays.SparseArray(pd.to_datetime(with_missing(MOMENTS)).to_numpy())
    ),
    "time": pd.Series(with_missing(MOMENTS)),
    "zoned": pd.Series(with_missing(MOMENTS)).dt.tz_localize("Asia/Tokyo"),
    "no time": pd.Series([None] * N, dtype="M8[ns]"),
    "duration": pd.Series(with_missing(SPANS)),
    "period": pd.Series(with_missing(MOMENTS)).dt.to_period("D"),
    "interval": pd.Series(pd.arrays.IntervalArray.from_arrays(K, K + 1)),
    **{
        f"object {name}": pd.Series(with_missing(values), dtype=object)
        for name, values in {
            "int": K,
            "huge": [10**30 + k for k in K.tolist()],
            "float": K / 3,
            "beyond floats": [10**400 if k % 2 else 0.5 for k in K],
            "bool": K % 2 == 0,
            "date": DATES,
            "moment": MOMENTS,
            "span": SPANS,
            "stamp": list(pd.to_datetime(MOMENTS)),
            "numpy span": list(K.astype("m8[s]")),
            "decimal": DECIMALS,
            "list": LISTS,
            "dict": RECORDS,
            "array": list(np.array(LISTS)),
            "mixed": [k if k % 2 else str(k) for k in K.tolist()],
        }.items()
    },
}


def as_arrow(table):
    return table.to_arrow() if hasattr(table, "to_arrow") else table


def cells(table):
    """Each column's cells as text, in which NaN equals NaN and differs from None."""
    if isinstance(table, pd.DataFrame):
        return [list(map(repr, column.tolist())) for _, column in table.items()]
    return [list(map(repr, column.to_pylist())) for column in as_arrow(table).columns]


def types(table):
    return table.dtypes.tolist() if isinstance(table, pd.DataFrame) else table.schema


FAST = next(entry for entry in SAMPLERS if entry.name == "FastSMOTE")


def check_round_trip(entry, table):
    before = cells(table)
    sampler = entry.make()
    X_res, _ = sampler.fit_resample(table, y)
    assert type(X_res) is type(table) and types(X_res) == types(table) and len(X_res) == 80
    assert cells(table) == before
    after = cells(X_res)
    assert [column[:N] for column in after] == before

    missing = {"None", "nan", "<NA>", "NaT"}
    for old, new in zip(before, after, strict=True):
        for (donor, *others), cell in zip(sampler.parents(), new[N:], strict=True):
            if entry.name == "CrossoverSMOTE":
                assert cell in (old[donor], old[others[0]])
            elif {cell, old[donor]} & missing:
                assert cell == old[donor]

    loaded = pickle.loads(pickle.dumps(sampler.fit(table, y)))
    for start, stop in [(0, 24), (5, 6), (3, 3)]:
        part, _ = loaded.sample(start, stop)
        assert types(part) == types(table)
        assert cells(part) == [column[N + start : N + stop] for column in after]
    same, _ = entry.make(sampling_strategy={1: 16}).fit_resample(table, y)
    assert types(same) == types(table) and cells(same) == before


def usable(entry, names):
    unknown = ("float16",) * (not hasattr(nw, "Float16"))  # to an old narwhals
    no_vote = ("list", "struct", "map", "uuid", "dict", "array", *unknown)
    return [name for name in names if not (entry.can.votes and name.endswith(no_vote))]


def arrow_table(names):
    return pa.table({"x": X[:, 0], **{name: ARROW[name] for name in names}})


def arrow_frame(names):
    columns = {name: pd.arrays.ArrowExtensionArray(ARROW[name]) for name in names}
    return pd.DataFrame({"x": X[:, 0], **{k: v for k, v in columns.items() if k != "string_view"}})


def in_pieces(names):
    table = arrow_table(names)
    return pa.concat_tables([table, table[:0], table])[N - 9 : 2 * N - 9]


def polars_frame(names):
    pl = pytest.importorskip("polars")
    frame = pl.from_arrow(arrow_table(name for name in names if name not in ("uuid", "offset")))
    return frame.with_columns(
        enum=pl.Series(with_missing(TEXT), dtype=pl.Enum(["t3", "t2", "t1", "t0"])),
    )


FROM_ARROW = {
    "table": arrow_table,
    "batch": lambda names: arrow_table(names).to_batches()[0],
    "pieces": in_pieces,
    "pandas": arrow_frame,
    "polars": polars_frame,
}


@pytest.mark.parametrize("name", ARROW)
@pytest.mark.parametrize("container", FROM_ARROW)
def test_each_arrow_type(container, name):
    check_round_trip(FAST, FROM_ARROW[container]([name]))


@pytest.mark.parametrize("name", PANDAS)
@pytest.mark.parametrize("alone", [True, False])
def test_each_pandas_type(name, alone):
    frame = PANDAS[name].to_frame(name)
    check_round_trip(FAST, frame if alone else frame.assign(x=X[:, 0]))


@samplers()
@pytest.mark.parametrize("container", ["pieces", "polars", "pandas"])
def test_all_types_together(entry, container):
    if container == "pandas":
        check_round_trip(
            entry, pd.DataFrame({name: PANDAS[name] for name in usable(entry, PANDAS)})
        )
    else:
        check_round_trip(entry, FROM_ARROW[container](usable(entry, ARROW)))


@samplers(lambda entry: entry.can.votes)
@pytest.mark.parametrize("container", ["table", "pandas", "polars"])
def test_votes_need_values_that_can_be_compared(entry, container):
    with pytest.raises(ValueError, match="which values of column 'list' are equal"):
        entry.make().fit_resample(FROM_ARROW[container](["list"]), y)


@given(
    entry=st.sampled_from(SAMPLERS),
    names=st.lists(st.sampled_from(list(PANDAS)), min_size=1, max_size=4, unique=True),
    order=st.permutations(range(N)),
)
def test_random_frames(entry, names, order):
    assume("big-endian" not in names)  # pandas itself cannot reorder such a frame
    frame = pd.DataFrame({name: PANDAS[name] for name in usable(entry, names)} | {0: K, 1: TEXT})
    check_round_trip(entry, frame.iloc[order])


@samplers()
def test_the_library_does_not_change_the_rows(entry):
    names = ["float32", "int8", "uint64", "bool", "string", "dictionary", "zoned", "duration"]
    table = arrow_table(names)
    expected = cells(entry.make().fit_resample(table, y)[0])
    nullable = {pa.int8(): pd.Int8Dtype(), pa.uint64(): pd.UInt64Dtype()}
    for frame in (table.to_pandas(types_mapper=nullable.get), arrow_frame(names)):
        X_res, _ = entry.make().fit_resample(frame, y)
        assert cells(pa.Table.from_pandas(X_res).cast(table.schema)) == expected
    frame = pytest.importorskip("polars").from_arrow(table)
    assert cells(entry.make().fit_resample(frame, y)[0]) == expected


@pytest.mark.parametrize(
    "header",
    [
        pd.Index(["a", "a", "b"], name="features"),
        pd.Index([2, None, (1, 2)]),
        pd.MultiIndex.from_tuples([("a", 1), ("a", 2), ("b", 1)], names=["p", "q"]),
        pd.date_range("2020", periods=3),
    ],
)
@pytest.mark.parametrize("third", [X[:, 2], TEXT])
def test_any_header_is_kept_and_any_index_reset(header, third):
    plain = pd.DataFrame({0: X[:, 0], 1: X[:, 1], 2: third})
    index = pd.MultiIndex.from_arrays([K, TEXT])
    frame = plain.set_axis(header, axis=1).set_axis(index)
    X_res, y_res = FastSMOTE(random_state=0).fit_resample(frame, pd.Series(y, index[::-1]))
    expected = FastSMOTE(random_state=0).fit_resample(plain, y)[0].set_axis(header, axis=1)
    pd.testing.assert_frame_equal(X_res, expected)
    assert X_res.index.equals(pd.RangeIndex(80)) and y_res.index.equals(X_res.index)


class Survey(pd.DataFrame):
    _metadata = ("source",)

    def __init__(self, *args, source=None, **kwargs):
        super().__init__(*args, **kwargs)
        self.source = source

    @property
    def _constructor(self):
        return Survey


@pytest.mark.parametrize("second", [X[:, 1], TEXT])
def test_subclasses_and_attrs(second):
    frame = Survey({"a": X[:, 0], "b": second}, source="post")
    frame.attrs["units"] = ["m"]
    sampler = FastSMOTE().fit(frame, y)
    frame.attrs["units"].append("changed later")
    sampler.sample()[0].attrs["units"].append("changed in an output")
    X_new, _ = sampler.sample()
    assert type(X_new) is Survey and X_new.source == "post" and X_new.attrs == {"units": ["m"]}


def test_arrow_metadata_and_repeated_names():
    fields = [pa.field("a", pa.float64(), nullable=False), pa.field("a", pa.string())]
    table = pa.table([X[:, 0], TEXT], schema=pa.schema(fields, {"source": "post"}))
    assert FastSMOTE().fit_resample(table, y)[0].schema.equals(table.schema, check_metadata=True)


def test_polars_types_that_arrow_lacks():
    pl = pytest.importorskip("polars")
    objects = pl.Series(RECORDS, dtype=pl.Object)
    frame = pl.DataFrame({"x": X[:, 0], "wide": pl.Series(K).cast(pl.Int128), "object": objects})
    sampler = FastSMOTE()
    X_res, _ = sampler.fit_resample(frame, y)
    assert X_res.schema == frame.schema
    assert X_res["wide"].to_list() == K[sampler.sample_indices_].tolist()
    assert X_res["object"].to_list() == [RECORDS[row] for row in sampler.sample_indices_]


@samplers()
@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow"])
def test_a_fit_is_independent_of_the_memory_that_the_frame_shares(entry, library):
    module = pytest.importorskip(library)
    arrays = {"x": X[:, 0].copy(), "k": K.copy(), "flag": K % 2, "time": K.astype("M8[us]")}
    options = {"copy": False} if library == "pandas" else {}
    frame = (pa.table if library == "pyarrow" else module.DataFrame)(arrays, **options)
    sampler = entry.make().fit(frame, y)
    before = cells(sampler.sample()[0])
    for array in arrays.values():
        array.view(np.uint8)[:] = 0
    assert cells(sampler.sample()[0]) == before


def test_changing_the_output_leaves_the_input_alone():
    frame = pd.DataFrame({name: PANDAS[name] for name in ("Float32", "str", "zoned", "float16")})
    before = cells(frame)
    X_res, _ = FastSMOTE().fit_resample(frame, y)
    X_res.iloc[:] = np.nan
    assert cells(frame) == before


def test_polars_keeps_an_empty_name():
    frame = pytest.importorskip("polars").DataFrame({"": K, "x": X[:, 0]})
    assert FastSMOTE().fit_resample(frame, y)[0].columns == ["", "x"]


@samplers()
def test_zoned_times_stay_within_the_calendar(entry):
    ends = np.where(K % 2, "2000-01-01", "9999-12-30").astype("M8[us]")
    ends = pd.DatetimeIndex(ends).tz_localize("Asia/Tokyo")
    sampler = entry.make(sampling_strategy={1: 300})
    X_res, _ = sampler.fit_resample(pd.DataFrame({"x": X[:, 0], "until": ends}), y)
    assert X_res.until.dt.year.between(1, 9999).all()


def test_a_type_that_arrow_cannot_take_from_is_refused():
    table = pa.table({"views": pa.array([["a"]] * N, pa.list_(pa.string_view()))})
    with pytest.raises(ValueError, match="cannot take rows of type list"):
        FastSMOTE().fit_resample(table, y)


def test_lazy_frames_are_refused():
    with pytest.raises(ValueError, match="collect"):
        FastSMOTE().fit_resample(polars_frame([]).lazy(), y)
