"""Which columns CrossoverSMOTE keeps together."""

import tracemalloc

import numpy as np
import pytest
from scipy.stats import spearmanr

from gpusmote import CrossoverSMOTE
from gpusmote.samplers.over.crossover import links

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

N = 2000


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def linked(*columns, categories=()):
    X = np.column_stack(columns).astype(np.float64)
    y = np.arange(len(X)) % 2
    options = {"sampling_strategy": {1: len(X)}, "categorical_features": list(categories)}
    return CrossoverSMOTE(**options).fit(X, y).linked_columns_


def blanked(values, where):
    return np.where(where, np.nan, values)


@pytest.mark.parametrize("noise", [0.1, 0.6, 0.9, 1.1, 2])
def test_numbers_are_linked_when_spearman_is_strong(rng, noise):
    a, other = rng.normal(size=(2, N))
    b = np.round(-np.exp(a + noise * rng.normal(size=N)), 1)
    assert linked(a, other, b) == ([[0, 2]] if abs(spearmanr(a, b)[0]) > 0.7 else [])


def test_a_part_is_linked_to_its_whole_but_not_to_a_column_that_is_merely_larger(rng):
    whole = rng.uniform(50, 100, N)
    part = blanked(whole * rng.random(N), rng.random(N) < 0.2)
    assert linked(part, rng.uniform(200, 300, N), whole) == [[0, 2]]


def test_the_terms_of_each_sum_are_linked(rng):
    a, b, c, d, e, other = rng.normal(size=(6, N))
    assert linked(a, b, c, a + b - c, other, d, e, d + e / 100) == [[0, 1, 2, 3], [5, 6, 7]]


@pytest.mark.parametrize("dropped", [0, 1])
@pytest.mark.parametrize("scaled", [False, True])
def test_one_hot_groups_are_whole(rng, dropped, scaled):
    shares = 1 / np.arange(1, 41) ** 2  # so some categories are not in the sample at all
    first = np.eye(40)[rng.choice(40, N, p=shares / shares.sum())][:, dropped:]
    flags = np.hstack([first, np.eye(4)[rng.integers(4, size=N)][:, dropped:]])
    if scaled:
        flags = (flags - flags.mean(axis=0)) / (flags.std(axis=0) + 0.01)
    found, varies = linked(flags), np.flatnonzero(np.ptp(flags, axis=0))
    expected = [set(varies[varies < first.shape[1]]), set(varies[varies >= first.shape[1]])]
    assert all(any(levels <= set(group) for group in found) for levels in expected)
    assert dropped or len(found) == 2  # with one dropped, nothing need show where a group ends


def test_a_rare_flag_before_a_one_hot_group_does_not_split_it(rng):
    flags = np.eye(7)[rng.integers(7, size=N)][:, 1:]
    stranger = flags[:, 3] * (rng.random(N) < 0.01)
    assert set(linked(stranger, flags)[0]) >= set(range(1, 7))


@pytest.mark.parametrize("n_codes", [3, 50, 5000])
def test_a_code_is_linked_to_what_it_decides(rng, n_codes):
    code, other = rng.integers(n_codes, size=(2, N))
    name, price = rng.permutation(n_codes)[code], rng.random(n_codes)[code]
    assert linked(code, other, name, price, categories=[0, 1, 2]) == [[0, 2, 3]]


@pytest.mark.parametrize("n_ids", [N, 50 * N, 10**9])
def test_an_identifier_links_nothing(rng, n_ids):
    ids, kind = rng.integers(n_ids, size=N), rng.choice(3, N, p=[0.98, 0.01, 0.01])
    rare = rng.random((N, 20)) < 0.01
    assert linked(ids, kind, rng.normal(size=(N, 20)), rare, categories=[0, 1]) == []


def test_columns_that_are_missing_together_are_linked(rng):
    a, b, c, d = rng.normal(size=(4, N))
    alone, other = rng.random((2, N)) < 0.9
    assert linked(blanked(a, alone), blanked(b, other), blanked(c, alone), d) == [[0, 2]]


def test_a_column_is_linked_to_the_one_that_says_when_it_is_missing(rng):
    kind, flag = rng.integers(5, size=N), rng.random(N) < 0.3
    a, b = rng.normal(size=(2, N))
    found = linked(kind, flag, blanked(a, kind == 2), blanked(b, flag), categories=[0])
    assert found == [[0, 2], [1, 3]]


@pytest.mark.parametrize("n_rows", [2, 3, 5, 10, 30, 100, 1000])
def test_independent_columns_are_seldom_linked_however_few_the_rows(n_rows):
    def has_link(rng):
        shape = n_rows, 8
        sparse = blanked(rng.normal(size=shape), rng.random(shape) < 0.8)
        codes = blanked(rng.geometric(0.6, shape), rng.random(shape) < 0.5)
        counts, rare = rng.poisson(0.3, shape), rng.random(shape) < 0.02
        return bool(linked(codes, sparse, counts, rare, rng.random(shape), categories=range(8)))

    assert sum(has_link(np.random.default_rng(seed)) for seed in range(20)) <= 1


def test_associations_give_way_before_the_table_becomes_one_group(rng):
    columns = rng.normal(size=(N, 1)) + 0.4 * rng.normal(size=(N, 10))
    assert linked(columns, np.exp(columns[:, 0]) - 50) == [[0, 10]]


def test_rules_hold_even_if_the_table_becomes_one_group(rng):
    assert linked(np.sort(rng.random((N, 3)))) == [[0, 1, 2]]


def test_constant_empty_and_huge_columns(rng):
    a = rng.normal(size=N)
    huge = rng.uniform(-1, 1, N) * 1e308
    assert linked(a, np.zeros(N), np.full((N, 2), np.nan), -a, huge, categories=[2]) == [[0, 4]]


def test_blocks_do_not_change_the_groups(rng, monkeypatch):
    a, b = rng.random((2, N, 10))
    columns = a, a[:, :3] ** 2, b + 2, (b[:, :3] + 2) * rng.random((N, 3))
    expected = [[i, i + 10] for i in (0, 1, 2, 13, 14, 15)]
    assert linked(*columns) == expected
    monkeypatch.setattr(links, "BLOCK_CELLS", 50)
    assert linked(*columns) == expected


def test_memory_is_not_quadratic_in_the_columns(rng, monkeypatch):
    monkeypatch.setattr(links, "BLOCK_CELLS", 2**16)
    sample = rng.normal(size=(40, 4000))
    tracemalloc.start()
    linked(sample)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4000**2
