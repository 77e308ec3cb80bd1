"""How memory and Python's share of the work grow with a frame. Counted, never timed."""

import cProfile
import tracemalloc

import numpy as np
import pytest

from gpusmote import FastSMOTE
from tests.catalogue import imbalanced, samplers

pd, pa = pytest.importorskip("pandas"), pytest.importorskip("pyarrow")


def peak_with_levels(entry, counts, n_levels):
    X, y = imbalanced(counts, width=2)
    levels = [f"level {k:06}" for k in range(n_levels)]
    column = pd.Categorical.from_codes(np.arange(len(y)) * 271 % n_levels, levels)
    frame = pd.DataFrame(X).assign(category=column, text=column.astype(object))
    sampler = entry.make(sampling_strategy={1: 3000}, n_jobs=1)
    sampler.fit_resample(frame, y)  # pandas builds its table of the levels once
    tracemalloc.start()
    try:
        sampler.fit_resample(frame, y)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@samplers()
def test_memory_does_not_grow_with_the_levels(entry):
    few, many = (peak_with_levels(entry, (300, 60), n) for n in (10, 100_000))
    assert many < few + 2**20


@samplers(lambda entry: entry.name in ("FastSMOTE", "RandomOverSampler", "SMOTE", "SMOTENC"))
def test_nor_when_every_level_is_in_use(entry):
    few, many = (peak_with_levels(entry, (100_000, 500), n) for n in (10, 100_000))
    assert many < few + 2**20


def python_calls(library, n_rows, n_repeats):
    X, y = imbalanced((n_rows, n_rows // 4), width=1)
    k = np.arange(len(y)) % 50
    kinds = [
        X[:, 0],
        k,
        k > 9,
        pd.arrays.IntegerArray(k, k < 5),
        pd.Categorical(k),
        pd.Series(k.astype(str), dtype=object),
        pd.to_datetime(k, unit="D", utc=True),
    ]
    frame = pd.DataFrame({str(at): column for at, column in enumerate(kinds * n_repeats)})
    convert = {"pandas": "DataFrame", "polars": "from_pandas", "pyarrow": "table"}[library]
    table = getattr(pytest.importorskip(library), convert)(frame)
    labels = np.array(["no", "yes"], object)[y]
    FastSMOTE().fit_resample(table, labels)  # late imports
    with cProfile.Profile() as profile:
        FastSMOTE(n_jobs=1).fit_resample(table, labels)
    return sum(function.callcount for function in profile.getstats())


@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow"])
def test_calls_are_linear_in_the_columns_and_none_is_per_row(library):
    small = python_calls(library, 400, 2)
    assert python_calls(library, 20_000, 2) < 1.5 * small
    assert python_calls(library, 400, 20) < 10 * small


def test_the_benchmark_runs(capsys):
    for name in ("polars", "imblearn"):
        pytest.importorskip(name)
    from bench.speed import tables

    tables.main(["--small", "--repeats", "0"])
    assert "| Wide mixed frame | (200, 80) | not measured |" in capsys.readouterr().out
