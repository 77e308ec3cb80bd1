"""Data for the Dask tests, ways to cut it, and the comparison with the call in memory."""

import datetime
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from tests.catalogue import imbalanced, same_bits

dask = pytest.importorskip("dask")
da = pytest.importorskip("dask.array")
dd = pytest.importorskip("dask.dataframe")

from gpusmote.dask import fit_resample  # noqa: E402

CUTS = [0, 0, 1, 90, 90, 200, 330, 400, 400]  # with empty partitions at both ends and within
MAJORITY_ONLY = slice(90, 200)


def numbers(dtype=np.float64):
    X, y = imbalanced((260, 90, 50), dtype=dtype)
    y[MAJORITY_ONLY] = 0
    return X, y


def mixed_table():
    """Every kind of column. Some take their kind from one cell in the majority's partition."""
    values, y = numbers()
    rng, row = np.random.default_rng(1), np.arange(len(y))

    def with_missing(column, is_missing):
        return pd.Series(column).mask(is_missing)

    X = pd.DataFrame(values, columns=list("abcd")).assign(
        single=values[:, 0].astype(np.float32),
        huge=values[:, 1] * 3e307,
        gaps=with_missing(values[:, 2], (row % 7 == 0) & (row > 300)),
        absent=with_missing(values[:, 3], y == 2),
        small=rng.integers(-100, 100, len(y), np.int8),
        large=2**62 + rng.integers(0, 300, len(y)),
        unsigned=rng.integers(0, 2**64, len(y), np.uint64),
        nullable=with_missing(pd.array(2**60 + row * 3, "Int64"), (row % 5 == 0) | (row < 90)),
        arrow=with_missing(pd.array(values[:, 0], "float64[pyarrow]"), row % 11 == 0),
        flag=row % 2,
        count=np.where(row == 150, 2, row % 2),
        truth=row % 3 == 0,
        day=pd.to_datetime(row % 300, unit="D").tz_localize("Europe/Berlin"),
        second=pd.to_datetime(row % 9 * 86_400 + (row == 151), unit="s"),
        instant=with_missing(pd.to_datetime(17 * 10**17 + row * 1001), row % 13 == 0),
        duration=pd.to_timedelta(row, unit="h"),
        text=[f"shop {i % 17}" for i in row],
        level=pd.Categorical(row // 100),
        date=pd.Series([datetime.date(2024, 1, 1 + i % 28) if i > 95 else None for i in row]),
        real=pd.Series([0.5 if i == 152 else int(i) for i in row], dtype=object),
        jumble=pd.Series(["?" if i == 153 else int(i) for i in row], dtype=object),
    )
    return X, pd.Series(np.array(["ok", "fraud", "error"])[y], name="outcome")


def cut(data, cuts=CUTS):
    """A Dask collection of exactly these partitions, with the dtypes that they have."""
    if not hasattr(data, "iloc"):
        return da.from_array(data, (tuple(np.diff(cuts)), *data.shape[1:]), asarray=False)
    return from_parts([data.iloc[start:stop] for start, stop in pairwise(cuts)])


def from_parts(parts):
    with dask.config.set({"dataframe.convert-string": False}):
        return dd.from_map(lambda part: part, parts, meta=parts[0].iloc[:0], enforce_metadata=False)


def assert_same(results, expected):
    for result, wanted in zip(results, expected, strict=True):
        assert type(result) is type(wanted)
        if isinstance(wanted, pd.DataFrame):
            pd.testing.assert_frame_equal(result, wanted, check_exact=True)
        elif isinstance(wanted, pd.Series):
            pd.testing.assert_series_equal(result, wanted, check_exact=True)
        elif wanted.dtype == object:
            assert result.tolist() == wanted.tolist()
        else:
            assert same_bits(result, wanted)


def check(sampler, X, y, **options):
    """Resample the collections, and compare with resampling what they compute to."""
    lazy = fit_resample(sampler, X, y, **{"partition_rows": 170, **options})
    expected = clone(sampler).fit_resample(X.compute(), y.compute())
    assert_same([collection.compute() for collection in lazy], expected)
    return lazy
