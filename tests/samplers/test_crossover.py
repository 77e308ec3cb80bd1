"""CrossoverSMOTE's rows: real cells from two near rows, in whole groups."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from scipy.spatial.distance import cdist

from gpusmote import CrossoverSMOTE
from tests.catalogue import imbalanced, same_bits


def crossed(place, X, y, **parameters):
    """Which cells of the new rows are not their donors', and each row's two parents."""
    sampler = CrossoverSMOTE(random_state=0, **parameters)
    new = place.resample(sampler, X, y)[0][len(X) :]
    donors, partners = place.get(sampler.parents()).T
    assert ((new == X[donors]) | (new == X[partners])).all() and (y[partners] == y[donors]).all()
    return new != X[donors], donors, partners


@pytest.mark.parametrize("width", [40, 300])
def test_columns_cross_three_times_in_ten_and_independently(place, width):
    X, y = np.random.default_rng(0).normal(size=(4200, width)), np.arange(4200) < 200
    is_crossed, donors, _ = crossed(place, X, y)
    np.testing.assert_allclose(is_crossed.mean(axis=0), 0.3, atol=0.05)
    assert np.quantile(abs(np.corrcoef(is_crossed.T)[np.triu_indices(width, 1)]), 0.99) < 0.1
    assert stats.chisquare(np.bincount(donors)).pvalue > 1e-3


@pytest.mark.parametrize("width", [2, 3])
def test_a_narrow_table_gets_no_copies(place, width):
    is_crossed, *_ = crossed(place, *imbalanced((500, 60), width))
    assert is_crossed.any(axis=1).all() and not is_crossed.all(axis=1).any()


def test_partners_are_near_by_rank_and_lean_to_the_typical(place):
    X, y = imbalanced((3000, 600), width=3)
    _, donors, partners = crossed(place, X, y)
    ranks = stats.rankdata(X, axis=0)
    usual = cdist(ranks[y == 1], ranks[y == 1]).mean()
    assert np.linalg.norm(ranks[donors] - ranks[partners], axis=1).mean() < 0.5 * usual
    assert X[partners].mean() > X[donors].mean() + 0.1  # the class lies above the others
    _, *same = crossed(place, np.exp(5 * X) + 1e3 * np.arange(3), y)
    assert np.array_equal(same, [donors, partners])


def test_named_groups_stay_together(place):
    X, y = imbalanced((600, 100), width=6)
    is_crossed, *_ = crossed(place, X, y, keep_together=[[0, 5], [-1, 2]])
    assert (is_crossed[:, [2, 5]] == is_crossed[:, :1]).all()
    assert (is_crossed[:, 0] != is_crossed[:, 1]).any()


def loans(n_rows=1500):
    rng = np.random.default_rng(0)
    amount, state = rng.integers(1000, 40_000, n_rows), rng.integers(0, 12, n_rows)
    columns = {
        "amount": amount,
        "state": pd.Categorical(state),
        "age": rng.integers(18, 80, n_rows),
        "balance": amount * rng.random(n_rows),
        "state_name": [f"state {code}" for code in state],
        "account": 2**62 + rng.permutation(n_rows),
        "opened": pd.to_datetime(rng.integers(10**18, 2 * 10**18, n_rows), utc=True),
    }
    return pd.DataFrame(columns), np.arange(n_rows) % 10 == 0


def test_a_mixed_table_keeps_its_rules_and_every_digit():
    X, y = loans()
    sampler = CrossoverSMOTE(keep_together=[["age", "opened"]], random_state=0)
    new = sampler.fit_resample(X, y)[0][len(X) :]
    groups = [["amount", "balance"], ["state", "state_name"], ["age", "opened"]]
    assert sampler.linked_columns_ == groups and new.dtypes.equals(X.dtypes)
    for group in [*groups, ["account"]]:
        assert len(new.merge(X.loc[y, group].drop_duplicates())) == len(new)
    assert len(new.merge(X)) < 0.05 * len(new)


@pytest.mark.parametrize("groups", [["amount", "age"], [["amount", "agee"]], [[0, 99]]])
def test_bad_groups_are_named(groups):
    with pytest.raises(ValueError, match="keep_together"):
        CrossoverSMOTE(keep_together=groups).fit(*loans())


def test_one_group_is_said_to_give_copies():
    X, y = imbalanced()
    with pytest.warns(UserWarning, match="copies whole rows"):
        CrossoverSMOTE(keep_together=[range(4)]).fit(X, y)
    assert CrossoverSMOTE(sampling_strategy={}).fit(X, y).linked_columns_ == []


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_categories_too_rare_for_the_sample_stay_one_hot(container):
    rng, y = np.random.default_rng(0), np.arange(6000) % 3 == 0
    levels = rng.zipf(1.3, (2, 6000)) % 300
    X = np.hstack([*np.eye(300, dtype=np.float32)[levels], rng.random((6000, 2), np.float32)])
    X_res, _ = CrossoverSMOTE(random_state=0).fit_resample(container(X), y)
    new = sparse.csr_array(X_res)[6000:].toarray()
    assert (new[:, :600].reshape(-1, 2, 300).sum(axis=2) == 1).all()
    assert same_bits(new, CrossoverSMOTE(random_state=0).fit(X, y).sample()[0])


def test_bins(place):
    values = np.random.default_rng(0).integers(0, 9, (3000, 5)).astype(np.float32)
    edges = np.sort(values[:7], axis=0)
    values[::11, 1] = np.nan
    expected = [
        e.searchsorted(c) + e.searchsorted(c, "right")
        for c, e in zip(values.T, edges.T, strict=True)
    ]
    found = place.get(place.backend.bins(place.put(values), place.put(edges)))
    assert (found == np.where(np.isnan(values), 15, np.transpose(expected))).all()
