"""metric="cosine", against scikit-learn's cosine distances."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.metrics.pairwise import cosine_distances
from sklearn.preprocessing import normalize

from gpusmote import SMOTE, FarthestSMOTE, LeafSMOTE
from tests.catalogue import DROPPING, imbalanced, same_bits, samplers

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

X, y = imbalanced(width=8)
UNIT = normalize(X)
STRETCHED = X * np.random.default_rng(0).lognormal(0, 2, (len(y), 1))
with_metric = samplers(lambda entry: hasattr(entry.prototype, "metric"))


def term_weights():
    """Like TF-IDF: some terms occur once, and so are flags, and some rows are empty."""
    rng = np.random.default_rng(0)
    rows = rng.random((len(y), 200)) * (rng.random((len(y), 200)) < np.geomspace(0.3, 0.003, 200))
    rows[::17] = 0
    return normalize(rows)


def assert_partners_are_nearest(sampler, reference, parents, sign=1):
    distances = sign * cosine_distances(reference)
    distances[y[:, None] != y] = np.inf
    np.fill_diagonal(distances, np.inf)
    donors, partners = parents.T
    limits = np.sort(distances, axis=1)[:, sampler.k_neighbors - 1]
    assert (distances[donors, partners] <= limits[donors] + 1e-6).all()


@pytest.mark.parametrize(("kind", "sign"), [(SMOTE, 1), (FarthestSMOTE, -1), (LeafSMOTE, 1)])
def test_neighbours_go_by_angle(place, kind, sign):
    rows = STRETCHED.copy()
    rows[:, 0] = 2  # a constant column changes angles, though not distances
    sampler = kind(metric="cosine", k_neighbors=3).fit(place.put(rows), place.put(y))
    assert_partners_are_nearest(sampler, rows, place.get(sampler.parents())[:, :2], sign)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_zero_rows_are_at_a_right_angle_to_all_others(form):
    rows = term_weights() * np.arange(1, len(y) + 1)[:, None]
    sampler = SMOTE(metric="cosine", k_neighbors=2).fit(form(rows), y)
    assert_partners_are_nearest(sampler, rows, sampler.parents())


@pytest.mark.parametrize("scale", [1e-30, 1e37])
def test_extreme_magnitudes(scale):
    sampler = SMOTE(metric="cosine").fit((X * scale).astype(np.float32), y)
    assert_partners_are_nearest(sampler, X, sampler.parents())


def test_times_do_not_count_and_large_integers_keep_their_origin():
    rows = (X * 2**45).astype(np.int64)
    frame = pd.DataFrame(rows).assign(day=pd.date_range("2024", periods=len(y), unit="ns"))
    sampler = SMOTE(metric="cosine").fit(frame, y)
    assert_partners_are_nearest(sampler, X, sampler.parents())


def test_other_rows_are_plain_interpolations():
    sampler = SMOTE(metric="cosine").fit(STRETCHED, y)
    donors, partners = STRETCHED[sampler.parents().T]
    gaps = (sampler.sample()[0] - donors) / (partners - donors)
    assert np.ptp(gaps, axis=1).max() < 1e-6 and gaps.min() >= 0 and gaps.max() < 1


@with_metric
def test_unit_rows_stay_so_and_zero_rows_too(place, entry):
    rows = UNIT.astype(np.float32)
    rows[::31] = 0
    sampler = entry.make(metric="cosine")
    X_res = place.resample(sampler, rows, y)[0]
    expected = np.linalg.norm(rows, axis=1)[place.get(sampler.sample_indices_)]
    np.testing.assert_allclose(np.linalg.norm(X_res, axis=1), expected, atol=1e-6)
    assert len(np.unique(X_res, axis=0)) > 1.3 * len(rows)
    assert same_bits(place.get(sampler.sample(5, 6)[0]), X_res[len(y) + 5 :][:1])


@samplers(lambda entry: hasattr(entry.prototype, "metric") and entry.can.sparse)
def test_sparse_unit_rows_stay_so(entry):
    rows, sampler = term_weights(), entry.make(metric="cosine")
    X_res = sampler.fit_resample(sparse.csr_matrix(rows), y)[0].toarray()
    expected = np.linalg.norm(rows, axis=1)[sampler.sample_indices_]
    np.testing.assert_allclose(np.linalg.norm(X_res, axis=1), expected, atol=1e-12)


@pytest.mark.parametrize("kind", [SMOTE, LeafSMOTE])
@pytest.mark.parametrize(("dtype", "error"), [(np.float16, 2e-3), (np.float64, 1e-12)])
def test_unit_rows_beside_other_columns_and_with_missing_cells(kind, dtype, error):
    rows, row = UNIT.astype(dtype), np.arange(len(y))
    rows[::9, 2] = np.nan
    frame = pd.DataFrame(rows).assign(flag=row % 2 == 0, count=row % 3, shop="a")
    sampler = kind(metric="cosine")
    found = sampler.fit_resample(frame, y)[0].iloc[:, :8].to_numpy(float)
    donors = rows[sampler.sample_indices_].astype(float)
    assert (np.isnan(found) == np.isnan(donors)).all()
    np.testing.assert_allclose(np.nansum(found**2, 1), np.nansum(donors**2, 1), atol=error)


@pytest.mark.parametrize("sampler", [s for s in DROPPING if hasattr(s, "metric")], ids=repr)
def test_samplers_that_drop_rows_ignore_lengths(sampler):
    cosine = clone(sampler).set_params(metric="cosine").fit(STRETCHED, y)
    if hasattr(cosine, "samplers_"):
        assert [step.metric for step in cosine.samplers_] == ["cosine", "cosine"]
    else:
        assert same_bits(cosine.sample_indices_, clone(sampler).fit(UNIT, y).sample_indices_)
