"""Every form of y."""

import datetime as dt

import numpy as np
import pytest

from gpusmote import FastSMOTE
from tests.catalogue import imbalanced, same_bits, samplers

pd, pa = pytest.importorskip("pandas"), pytest.importorskip("pyarrow")

X, y = imbalanced((30, 12, 9))
Y_RES = np.concatenate([y, [1] * 18, [2] * 21])
WORDS = np.array(["ant", "bee", "cat"])


def polars():
    return pytest.importorskip("polars")


def picked(*labels):
    return lambda codes: [labels[code] for code in codes]


# Each turns the codes 0, 1 and 2 into labels that sort in that order.
FORMS = {
    "list": np.ndarray.tolist,
    "floats": lambda codes: codes - 1.0,
    "big-endian": lambda codes: codes.astype(">i2"),
    "uint64": lambda codes: codes.astype(np.uint64) + np.uint64(2**64 - 3),
    "text": lambda codes: WORDS[codes],
    "bytes": lambda codes: WORDS.astype("S")[codes],
    "new strings": lambda codes: WORDS.astype("T")[codes],
    "objects": lambda codes: WORDS.astype(object)[codes],
    "times": lambda codes: codes.astype("M8[ns]"),
    "dates": picked(*(dt.date(2020, month, 1) for month in (1, 2, 3))),
    "mixed": picked(1, 2, "1"),
    "tuples": picked((0, "a"), (0, "b"), (1, "a")),
    "column": lambda codes: codes[:, None],
    "one-hot": lambda codes: np.eye(3, dtype=np.int8)[codes],
    "one-hot list": lambda codes: np.eye(3)[codes].tolist(),
    "one-hot frame": lambda codes: pd.DataFrame(np.eye(3, dtype=bool)[codes], columns=WORDS),
    "series": lambda codes: pd.Series(WORDS[codes], name=("a", 1)),
    "nullable": lambda codes: pd.Series(codes, dtype="Int8"),
    "arrow series": lambda codes: pd.Series(codes, dtype="int8[pyarrow]"),
    "sparse": lambda codes: pd.Series(codes, dtype="Sparse[int8]"),
    "zoned": lambda codes: pd.Series(pd.to_datetime(codes, unit="D", utc=True)),
    "category": lambda codes: pd.Series(pd.Categorical(WORDS[codes], ["elk", *WORDS[::-1]])),
    "categorical": lambda codes: pd.Categorical(WORDS[codes], WORDS),
    "index": lambda codes: pd.Index(WORDS[codes], name="kind"),
    "frame": lambda codes: pd.DataFrame({"kind": WORDS[codes]}),
    "polars": lambda codes: polars().Series("kind", WORDS[codes]),
    "polars enum": lambda codes: polars().Series(WORDS[codes], dtype=polars().Enum(WORDS)),
    "polars category": lambda codes: polars().Series(WORDS[codes], dtype=polars().Categorical),
    "polars frame": lambda codes: polars().DataFrame({"kind": codes}),
    "arrow": lambda codes: pa.array(WORDS[codes]),
    "dictionary": lambda codes: pa.chunked_array(
        [pa.array(WORDS[part]).dictionary_encode() for part in np.array_split(codes, 3)]
    ),
    "arrow table": lambda codes: pa.table({"kind": codes}),
    "torch": lambda codes: pytest.importorskip("torch").tensor(codes),
}


def described(labels):
    if isinstance(labels, list):
        return repr(labels)
    if isinstance(labels, pa.Array | pa.ChunkedArray):
        return labels.type, labels.to_pylist()
    facts = [str(getattr(labels, name, None)) for name in ("dtypes", "dtype", "name", "schema")]
    return type(labels), facts, np.asarray(labels).tolist()


@samplers()
def test_the_form_of_the_labels_does_not_change_the_rows(entry):
    expected, _ = entry.make().fit_resample(X, y)
    for form in ("list", "text", "series", "frame", "one-hot"):
        X_res, y_res = entry.make().fit_resample(X, FORMS[form](y))
        assert same_bits(X_res, expected) and described(y_res) == described(FORMS[form](Y_RES))


@pytest.mark.parametrize("form", FORMS)
def test_labels_come_back_in_their_form(form):
    given, sampler = FORMS[form](y), FastSMOTE(random_state=0)
    X_res, y_res = sampler.fit_resample(X, given)
    assert described(y_res) == described(FORMS[form](Y_RES))
    assert described(given) == described(FORMS[form](y))
    assert described(sampler.sample(10, 30)[1]) == described(FORMS[form](Y_RES[61:81]))
    assert len(sampler.sample(4, 4)[1]) == 0
    again = FastSMOTE(
        random_state=0, sampling_strategy=dict.fromkeys(sampler.sampling_strategy_, 30)
    )
    assert same_bits(again.fit_resample(X, given)[0], X_res)
    assert same_bits(X_res, FastSMOTE(random_state=0).fit_resample(X, y)[0])
    balanced = FORMS[form](np.arange(51) % 3)
    assert described(FastSMOTE().fit_resample(X, balanced)[1]) == described(balanced)


@pytest.mark.parametrize("dtype", [np.bool_, np.float16, np.int64])
def test_one_hot_labels_in_every_place(place, dtype):
    _, y_res = place.resample(FastSMOTE(), X, np.eye(3, dtype=dtype)[y])
    assert same_bits(y_res, np.eye(3, dtype=dtype)[Y_RES])


@pytest.mark.skipif(
    np.lib.NumpyVersion(np.__version__) < "2.2.0", reason="its times and pandas' hash differently"
)
def test_classes_are_named_by_their_own_values():
    days = np.array(["2020-01-01", "2020-01-02", "2020-01-03"], "M8[ns]")
    for labels, key in [(days[y], days[1]), (pd.Series(days[y]), pd.Timestamp(days[1]))]:
        assert len(FastSMOTE(sampling_strategy={key: 13}).fit_resample(X, labels)[1]) == 52


@pytest.mark.parametrize(
    "wrap",
    [
        list,
        pd.Series,
        pd.Categorical,
        pd.array,
        pa.array,
        lambda values: pa.array(values).dictionary_encode(),
        lambda values: polars().Series(values),
    ],
)
@pytest.mark.parametrize("labels", [(1, 2, None), ("a", "b", None), (1.0, 2.0, np.nan)])
def test_missing_labels_are_refused(wrap, labels):
    with pytest.raises(ValueError, match="missing labels"):
        FastSMOTE().fit_resample(X, wrap(picked(*labels)(y)))


@pytest.mark.parametrize("wrap", [np.array, pd.DataFrame, np.ndarray.tolist])
def test_several_labels_a_row_are_refused(wrap):
    with pytest.raises(ValueError, match="Multilabel"):
        FastSMOTE().fit_resample(X, wrap((X > 0).astype(int)))


def test_odd_labels():
    times = picked(np.datetime64("2020"), np.datetime64("2021"), np.datetime64("NaT"))(y)
    with pytest.raises(ValueError, match="missing labels"):
        FastSMOTE().fit_resample(X, times)
    with pytest.raises(ValueError, match="no columns"):
        FastSMOTE().fit_resample(X, pd.DataFrame(index=y))
    with pytest.raises(ValueError, match="which values of y are equal"):
        FastSMOTE().fit_resample(X, [{"kind": code} for code in y])
    _, pairs = FastSMOTE().fit_resample(X, pd.MultiIndex.from_arrays([y, y]))
    assert pairs.tolist() == [(code, code) for code in Y_RES]
