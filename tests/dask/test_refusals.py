import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from gpusmote import SMOTE, FastSMOTE, LeafSMOTE
from gpusmote.core.capabilities import Reads
from tests.catalogue import samplers
from tests.dask.tables import check, cut, da, fit_resample, numbers

pytestmark = pytest.mark.usefixtures("in_this_thread")
X, y = numbers()


def changed(array, where, value):
    array = array.astype(float)
    array[where] = value
    return cut(array)


@samplers(lambda entry: entry.can.reads is Reads.TABLE)
def test_samplers_that_read_every_row_say_so(entry):
    name = type(entry.prototype).__name__
    with pytest.raises(ValueError, match=f"{name} compares the class with every row.*FastSMOTE"):
        fit_resample(entry.make(), cut(X), cut(y))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"sampler": FastSMOTE}, "must be a gpusmote sampler"),
        ({"sampler": FastSMOTE(n_bins=0)}, "n_bins must be"),
        ({"sampler": FastSMOTE(categorical_features=[7])}, "position 7"),
        ({"sampler": FastSMOTE(sampling_strategy={5: 9})}, "names class 5"),
        ({"X": X}, "X must be a Dask array, frame or series, not ndarray"),
        ({"y": list(y)}, "y must be a Dask array, frame or series, not list"),
        ({"X": cut(X[:, 0])}, "X must be 2-D or more, but is 1-D"),
        ({"X": cut(X).map_blocks(sparse.csr_matrix)}, "must be NumPy or CuPy arrays"),
        ({"X": cut(X)[:0], "y": cut(y)[:0]}, "X is empty"),
        ({"X": cut(X)[:, :0]}, "X is empty"),
        ({"y": cut(y)[1:]}, "X has 400 rows, but y has 399 labels"),
        ({"y": cut(y * 0)}, "only one class"),
        ({"y": changed(y, 399, np.nan)}, "missing labels"),
        ({"X": changed(X, (np.flatnonzero(y == 2)[-1], 3), np.inf)}, "column 3, .* class 2"),
        ({"gather_limit": "1GB"}, "gather_limit must be"),
        ({"partition_rows": 0}, "partition_rows must be"),
    ],
)
def test_bad_input(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        fit_resample(**{"sampler": FastSMOTE(), "X": cut(X), "y": cut(y), **arguments})


def test_infinity_in_rows_that_are_not_read_is_kept():
    check(FastSMOTE(random_state=0), changed(X, (150, 3), np.inf), cut(y))


@pytest.mark.parametrize(
    ("sampler", "n_bytes"),
    [
        (SMOTE(), (y > 0).sum() * 32),
        (FastSMOTE(categorical_features=[1]), (y > 0).sum() * 8),
        (FastSMOTE(sampling_strategy=lambda y: {1: 500}), len(y) * 8),
    ],
)
def test_the_limit_on_what_is_gathered(sampler, n_bytes):
    fit_resample(sampler, cut(X), cut(y), gather_limit=n_bytes)
    with pytest.raises(ValueError, match=f"about {n_bytes:,} bytes, but gather_limit"):
        fit_resample(sampler, cut(X), cut(y), gather_limit=n_bytes - 1)


def test_text_counts_towards_the_limit_by_its_length():
    text = pd.array([f"{row:01000}" for row in range(len(y))], "string[pyarrow]")
    frame = pd.DataFrame(X).assign(text=text)
    with pytest.raises(ValueError, match="gather_limit"):
        fit_resample(FastSMOTE(), cut(frame), cut(y), gather_limit=(y > 0).sum() * 900)


@pytest.mark.parametrize("method", [FastSMOTE, LeafSMOTE])
def test_input_that_changes_between_passes(method):
    passes = itertools.count()
    labels = da.from_array(y, -1).map_blocks(
        lambda block: np.where(np.arange(400) < 20 * next(passes), 0, block), meta=y[:0]
    )
    with pytest.raises(ValueError, match="Persist them first"):
        fit_resample(method(), cut(X), labels)


@pytest.mark.parametrize("which", [0, 1])
def test_rows_that_come_in_another_order_never_get_other_labels(which):
    shifts = [0]
    table = cut(np.c_[X, y]).map_blocks(lambda rows: np.roll(rows, shifts[-1], axis=0), meta=X[:0])
    results = fit_resample(FastSMOTE(), table[:, :-1], table[:, -1])
    assert len(results[which].compute()) == 3 * (y == 0).sum()
    shifts.append(1)
    with pytest.raises(ValueError, match=r"another order.*wrong labels"):
        results[which].compute()
