"""RandomUnderSampler's draw is uniform, and the same wherever the table is cut."""

from collections import Counter
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from gpusmote import RandomUnderSampler
from gpusmote.containers import open_labels
from gpusmote.core.job import Job
from gpusmote.samplers.under import random
from tests.catalogue import imbalanced, same_bits


@pytest.fixture(scope="module", autouse=True)
def small_blocks():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(random, "BLOCK_RANKS", 4)
        yield


@pytest.mark.parametrize(
    ("strategy", "counts"),
    [
        ("auto", [25, 25, 25]),
        ("majority", [25, 40, 25]),
        ("not majority", [120, 25, 25]),
        ({0: 77, 2: 1}, [77, 40, 1]),
        (lambda y: {1: 40}, [120, 40, 25]),
    ],
)
def test_class_counts_and_order(place, strategy, counts):
    X, y = imbalanced()
    sampler = RandomUnderSampler(sampling_strategy=strategy, random_state=0)
    X_res, y_res = place.resample(sampler, X, y)
    kept = place.get(sampler.sample_indices_)
    assert np.bincount(y_res).tolist() == counts and (np.diff(kept) > 0).all()
    assert same_bits(X_res, X[kept]) and same_bits(X_res, sampler.fit_resample(X, y)[0])


@pytest.mark.parametrize(("ratio", "n_kept"), [(0.5, 80), (0.3, 120), (1e-320, 120), (0.7, 57)])
def test_a_ratio_is_the_least_that_is_left(ratio, n_kept):
    _, y_res = RandomUnderSampler(sampling_strategy=ratio).fit_resample(*imbalanced((120, 40)))
    assert np.bincount(y_res).tolist() == [n_kept, 40]


@pytest.mark.parametrize("replacement", [False, True])
def test_every_pair_of_rows_is_as_likely(replacement):
    labels, drawn = open_labels(np.repeat([0, 1], [10, 2]), 1), Counter()
    for seed in range(1500):
        sampler = RandomUnderSampler(random_state=seed, replacement=replacement)
        selection = random.Selection(Job.of(sampler, labels.counts))
        drawn[tuple(selection.rows(labels, {})[:2])] += 1
    weights = np.array([1 if first == second else 2 for first, second in drawn])
    assert len(drawn) == (55 if replacement else 45)
    assert stats.chisquare(list(drawn.values()), 1500 * weights / weights.sum()).pvalue > 1e-3


@given(cuts=st.sets(st.integers(1, 184), max_size=6), replacement=st.booleans())
def test_chunks_keep_the_rows_of_the_whole(cuts, replacement):
    X, y = imbalanced()
    sampler = RandomUnderSampler(random_state=1, replacement=replacement).fit(X, y)
    selection, kept = random.Selection(Job.of(sampler, open_labels(y, 1).counts)), []
    for start, stop in pairwise([0, *sorted(cuts), len(y)]):
        labels, before = open_labels(y[start:stop], 1), Counter(y[:start].tolist())
        rows = start + selection.rows(labels, before)
        assert selection.n_kept_in(labels.counts, before) == len(rows)
        kept += rows.tolist()
    assert kept == sampler.sample_indices_.tolist()


def test_a_class_may_have_billions_of_rows(monkeypatch):
    monkeypatch.setattr(random, "BLOCK_RANKS", 2**16)
    sampler = RandomUnderSampler(random_state=0)
    shares = random.Selection(Job.of(sampler, {0: 5 * 10**9, 1: 10**7})).shares[0]
    assert shares.sum() == 10**7 and shares[:-1].var() == pytest.approx(shares.mean(), rel=0.03)


def test_cells_may_be_anything():
    X = pd.DataFrame({"list": [[n] for n in range(9)], "infinite": np.inf, "complex": 1j})
    sampler = RandomUnderSampler(random_state=0)
    X_res, _ = sampler.fit_resample(X, np.arange(9) < 2)
    pd.testing.assert_frame_equal(X_res, X.iloc[sampler.sample_indices_].reset_index(drop=True))
