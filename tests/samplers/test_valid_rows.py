"""Under default settings, new rows are ones that the table could have had."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from gpusmote import NDO, SMOTE, SMOTENC, LeafSMOTE, RandomOverSampler
from tests.catalogue import imbalanced, same_bits, samplers

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
VALUES, y = imbalanced((240, 60))
N = len(y)


def encoded_table():
    """What a ColumnTransformer gives: amounts, counts with a blank, a term, and scaled dummies."""
    rng = np.random.default_rng(1)
    dummies = np.eye(4)[rng.integers(4, size=N)]
    amounts = np.where(rng.random(N) < 0.8, 0, rng.lognormal(5, 1, N))
    counts, terms = np.r_[np.nan, rng.poisson(3, N - 1)], rng.choice([36, 60], N)
    return np.c_[VALUES[:, 0], amounts, counts, terms, dummies / dummies.std(axis=0)]


@samplers(lambda entry: entry.prototype.get_params().get("clip", True))
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_kinds_and_ranges_are_kept(place, entry, dtype):
    X = encoded_table().astype(dtype)
    X_res, _ = place.resample(entry.make(), X, y)
    new, real = X_res[N:], X[y == 1] if entry.can.stays_in_class_range else X
    assert not (new < np.nanmin(real, axis=0)).any() and not (new > np.nanmax(real, axis=0)).any()
    assert not (new[:, 2] % 1 > 0).any() and set(new[:, 3]) == {36, 60}
    assert ((new[:, 4:] > 0).sum(axis=1) == 1).all() and np.isin(new[:, 4:], X[:, 4:]).all()
    if entry.can.sparse and place.name == "cpu":
        from_sparse, _ = entry.make().fit_resample(sparse.csr_array(X), y)
        np.testing.assert_allclose(from_sparse.toarray(), X_res, rtol=1e-5, atol=1e-6)


@samplers()
def test_whole_floats_give_the_rows_of_integers(entry):
    integers = (VALUES * 20).astype(np.int64)
    expected, _ = entry.make().fit_resample(integers, y)
    assert (entry.make().fit_resample(integers.astype(float), y)[0] == expected).all()


@pytest.mark.parametrize("container", [np.asarray, pd.DataFrame, sparse.csr_array])
def test_the_whole_column_decides(container):
    X = np.tile(encoded_table(), (30, 1))
    kinds = ["continuous", "continuous", "integer", *["flag"] * 5]
    assert SMOTE().fit(container(X), np.tile(y, 30)).column_kinds_ == dict(enumerate(kinds))
    X[4321, 2:4] = 2.5, 48
    found = SMOTE().fit(container(X), np.tile(y, 30)).column_kinds_
    assert (found[2], found[3]) == ("continuous", "integer")


def test_two_values_in_a_few_rows_may_be_an_accident():
    frame = pd.DataFrame({"term": [36.0, 60] * 5, "dummy": [0.0, 1] * 5, "text": list("ab") * 5})
    frame["day"] = pd.date_range("2024-01-01", periods=10)
    kinds = NDO().fit(frame, np.arange(10) < 4).column_kinds_
    assert kinds == {"term": "integer", "dummy": "flag", "text": "category", "day": "time"}


def test_continuous_features_opts_out():
    X = encoded_table()
    new = SMOTE(continuous_features=[2], random_state=0).fit(X, y).sample()[0]
    assert (new[:, 2] % 1 > 0).any() and set(new[:, 3]) == {36, 60}
    assert set(SMOTE(continuous_features="all").fit(X, y).column_kinds_.values()) == {"continuous"}
    with pytest.raises(ValueError, match="both name column 2"):
        SMOTE(continuous_features=[2], categorical_features=[2]).fit(X, y)
    with pytest.raises(ValueError, match="'text', which does not hold numbers"):
        SMOTE(continuous_features=["text"]).fit(pd.DataFrame(X).assign(text="a"), y)


@samplers(lambda entry: "clip" in entry.prototype.get_params() and not entry.can.copies)
def test_clipping_changes_only_the_values_that_leave_the_range(place, entry):
    X = np.abs(VALUES) ** 3
    free, clipped = (place.resample(entry.make(clip=c), X, y)[0][N:] for c in (False, True))
    real = X[y == 1] if entry.make(clip=True).capabilities.stays_in_class_range else X
    assert same_bits(clipped, free.clip(real.min(axis=0), real.max(axis=0)))
    assert (free != clipped).any()


@pytest.mark.parametrize("dropped", [0, 1])
@pytest.mark.parametrize("dtype", [float, "category"])
def test_a_vote_keeps_a_one_hot_group(dtype, dropped):
    levels = np.random.default_rng(0).integers(5, size=N)
    frame = pd.DataFrame(np.c_[VALUES, np.eye(5)[levels][:, dropped:]])
    dummies = list(frame)[4:]
    sampler = SMOTENC(dummies, random_state=0)
    new = sampler.fit(frame.astype(dict.fromkeys(dummies, dtype)), y).sample()[0][dummies]
    winners = sampler.parents()[:, 2]
    assert (new.to_numpy(float) == frame.loc[winners, dummies].to_numpy()).all()
    assert (levels[winners] != levels[sampler.parents()[:, 0]]).any()


@pytest.mark.parametrize("kind", [float, np.float32])
def test_every_ratio_in_hundredths_gives_its_count(kind):
    X, labels = imbalanced((100, 1))
    for count in range(1, 101):
        sampler = RandomOverSampler(sampling_strategy=kind(count / 100)).fit(X, labels)
        assert sampler.sampling_strategy_ == {1: count - 1}
    assert sampler.set_params(sampling_strategy=0.299).fit(X, labels).sampling_strategy_ == {1: 28}


@samplers()
def test_parents(place, entry):
    X, labels = imbalanced((120, 1, 40, 25))
    sampler = entry.make().fit(place.put(X), place.put(labels))
    parents = place.get(sampler.parents())
    assert (parents[:, 0] == place.get(sampler.sample_indices_)[len(X) :]).all()
    assert same_bits(place.get(sampler.parents(100, 130)), parents[100:130])
    assert parents.min() >= -1 and parents.max() < len(X)


@samplers(lambda entry: entry.name in ("SMOTE", "borderline-2", "SMOTERSB", "SVMSMOTE"))
def test_a_new_row_lies_on_the_line_through_its_parents(place, entry):
    X, labels = imbalanced()
    sampler = entry.make(**{"clip": False} if entry.name == "SVMSMOTE" else {})
    new = place.resample(sampler, X, labels)[0][len(X) :]
    donors, partners = X[place.get(sampler.parents()).T]
    gaps = (new - donors) / (partners - donors)
    np.testing.assert_allclose(gaps, gaps[:, :1].repeat(4, axis=1), atol=1e-6)


def test_leaf_smote_s_last_parent_is_of_another_class():
    parents = LeafSMOTE().fit(VALUES, y).parents()
    assert (y[parents] == [1, 1, 1, 0]).all()
