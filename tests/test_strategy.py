"""Every form of sampling_strategy, against imbalanced-learn's reading of it."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gpusmote import FastSMOTE, RandomUnderSampler
from gpusmote.core.strategy import NAMES
from tests.catalogue import imbalanced


def added(strategy, counts):
    return FastSMOTE(sampling_strategy=strategy).fit(*imbalanced(counts)).sampling_strategy_


@given(counts=st.lists(st.integers(1, 6), min_size=2, max_size=5), name=st.sampled_from(NAMES))
def test_names_match_imbalanced_learn(counts, name):
    check = pytest.importorskip("imblearn.utils").check_sampling_strategy
    assert added(name, counts) == check(name, imbalanced(counts)[1], "over-sampling")


@pytest.mark.parametrize(
    ("ratio", "expected"), [(1, 90), (0.5, 40), (0.255, 15), (0.1, 0), (0.01, 0)]
)
def test_a_float_is_the_final_ratio(ratio, expected):
    assert added(ratio, (10, 100)) == {0: expected}


def test_a_float_is_each_smaller_class_s_share_of_the_largest():
    assert added(0.29, (10, 100, 40, 28, 100)) == {0: 19, 2: 0, 3: 1, 4: 0}
    X, y = imbalanced((30, 10, 100, 35))
    _, y_res = RandomUnderSampler(sampling_strategy=0.3).fit_resample(X, y)
    assert np.bincount(y_res).tolist() == [30, 10, 33, 33]


def test_dicts_and_callables_give_final_counts():
    assert list(added({2: 9, np.int64(0): 30.0}, (20, 10, 9)).items()) == [(0, 10), (2, 0)]
    assert added(lambda y: {1: len(y)}, (20, 10)) == {1: 20}


@pytest.mark.parametrize(
    ("strategy", "message"),
    [
        ({1: 5}, "5 rows of class 1, which already has 10"),
        ({7: 50}, "names class 7, but y has only 0, 1, 2"),
        ({1: 12.5}, "whole number"),
        (lambda y: 3, "must return a dict"),
        *((bad, "sampling_strategy must be") for bad in ("majority", 0, 1.5, True, [1], None)),
    ],
)
def test_impossible_strategies(strategy, message):
    with pytest.raises(ValueError, match=message):
        added(strategy, (20, 10, 9))
