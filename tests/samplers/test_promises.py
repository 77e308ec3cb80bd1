"""What every sampler promises, wherever it runs."""

import pickle
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.catalogue import SAMPLERS, imbalanced, same_bits, samplers
from tests.places import force_threads

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@samplers()
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_originals_then_exact_counts_in_class_order(place, entry, dtype):
    X, y = imbalanced((25, 120, 40), dtype=dtype)
    there = place.put(X.copy()), place.put(y.copy())
    sampler = entry.make()
    X_res, y_res = map(place.get, sampler.fit_resample(*there))
    assert same_bits(X_res[: len(X)], X) and same_bits(place.get(there[0]), X)
    assert y_res.tolist() == [*y, *[0] * 95, *[2] * 80]
    assert sampler.sampling_strategy_ == {0: 95, 2: 80}
    assert np.isfinite(X_res).all()
    indices = place.get(sampler.sample_indices_)
    assert (indices[: len(X)] == np.arange(len(X))).all() and (y[indices] == y_res).all()


@samplers(lambda entry: entry.can.stays_in_class_range)
def test_new_values_stay_in_the_class_range(place, entry):
    X, y = imbalanced((400, 30, 20), dtype=np.float32)
    X_res, y_res = place.resample(entry.make(), X, y)
    for label in (1, 2):
        assert (X_res[y_res == label].min(axis=0) == X[y == label].min(axis=0)).all()
        assert (X_res[y_res == label].max(axis=0) == X[y == label].max(axis=0)).all()


@samplers()
def test_any_slice_or_batching_gives_the_same_rows(place, entry):
    X, y = imbalanced(width=5)
    sampler = entry.make()
    X_res, y_res = (part[len(X) :] for part in place.resample(sampler, X, y))
    for start, stop in [(0, None), (3, 4), (77, 91), (170, 999), (5, 5), (999, None)]:
        X_new, y_new = map(place.get, sampler.sample(start, stop))
        assert same_bits(X_new, X_res[start:stop]) and same_bits(y_new, y_res[start:stop])
    batches = [place.get(X_new) for X_new, _ in sampler.iter_samples(33)]
    assert [len(batch) for batch in batches] == [33] * 5 + [10]
    assert same_bits(np.concatenate(batches), X_res)


@samplers()
def test_memory_order_does_not_change_the_rows(place, entry):
    X, y = imbalanced(width=6, dtype=np.float32)
    expected, _ = place.resample(entry.make(), X, y)
    fortran, _ = entry.make().fit_resample(place.put(np.asfortranarray(X)), place.put(y))
    assert fortran.flags.f_contiguous and same_bits(place.get(fortran), expected)
    view = place.put(np.repeat(X[::-1], 2, axis=1))[::-1, ::2]
    assert same_bits(place.get(entry.make().fit_resample(view, place.put(y))[0]), expected)


@samplers()
def test_threads_and_block_size_do_not_change_the_rows(entry, monkeypatch):
    X, y = imbalanced((700, 150, 90), width=7, dtype=np.float32)
    expected, _ = entry.make(n_jobs=1).fit_resample(X, y)
    threads_used = force_threads(monkeypatch, block_cells=200)
    assert same_bits(entry.make(n_jobs=3).fit_resample(X, y)[0], expected)
    assert max(threads_used) == 3


@samplers()
@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int32])
def test_cpu_and_gpu_agree(gpu, entry, dtype):
    X, y = imbalanced(width=9)
    X = (X * 1000).astype(dtype)
    on_cpu, on_gpu = entry.make().fit_resample(X, y)[0], gpu.resample(entry.make(), X, y)[0]
    if entry.can.is_bit_exact:
        assert same_bits(on_gpu, on_cpu)
    else:
        np.testing.assert_allclose(on_gpu, on_cpu, atol=1 if dtype == np.int32 else 0.02)


@samplers()
def test_seeds(entry):
    X, y = imbalanced()

    def rows(random_state):
        return entry.make(random_state=random_state).fit_resample(X, y)[0]

    assert same_bits(rows(1), rows(1)) and not same_bits(rows(1), rows(2))
    assert not same_bits(rows(None), rows(None))
    for make in (np.random.RandomState, np.random.default_rng):
        shared = make(5)
        assert same_bits(rows(shared), rows(make(5))) and not same_bits(rows(shared), rows(make(5)))


@samplers()
def test_shifted_classes_get_different_patterns(entry):
    X, y = imbalanced((200, 40))
    X, y = np.vstack([X, X[y == 1] + 64]), np.concatenate([y, np.full(40, 2)])
    sampler = entry.make().fit(X, y)
    first, second = np.split(sampler.sample()[0], 2)
    assert np.isclose(first, second - 64).all(axis=1).mean() < 0.2


@samplers()
def test_a_fit_is_independent_of_its_input(place, entry):
    X, y = map(place.put, imbalanced())
    sampler = entry.make().fit(X, y)
    before = [place.get(part) for part in sampler.sample()]
    X[...], y[...] = 0, 0
    for loaded in (sampler, pickle.loads(pickle.dumps(sampler))):
        assert all(map(same_bits, map(place.get, loaded.sample()), before))


@samplers()
@pytest.mark.parametrize("size", [1, 2, 3, 5])
def test_tiny_classes_and_constant_columns(place, entry, size):
    X, y = imbalanced((40, size))
    X[:, 1] = 0.1
    X_res, y_res = place.resample(entry.make(), X, y)
    assert Counter(y_res.tolist()) == {0: 40, 1: 40}
    assert np.isfinite(X_res).all() and (X_res[:, 1] == 0.1).all()
    if size == 1:
        assert (X_res[y_res == 1] == X[y == 1]).all()


@samplers()
def test_a_class_of_identical_rows(place, entry):
    X, y = imbalanced((60, 20))
    X[y == 1] = [0.1, -3, 0, 1e6]
    X_res, y_res = place.resample(entry.make(), X, y)
    assert (X_res[y_res == 1] == [0.1, -3, 0, 1e6]).all() and len(y_res) == 120


@samplers()
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_values_near_the_float_limits(place, entry, dtype):
    limits = np.finfo(dtype)
    X, y = imbalanced((90, 30), dtype=dtype)
    X[:, 0] = np.where(X[:, 0] > 0.5, limits.max, limits.min)
    X[:, 1] = X[:, 1] / np.abs(X[:, 1]).max() * limits.max
    X[:, 2] *= limits.tiny * 2**30
    X_res, y_res = place.resample(entry.make(), X, y)
    assert np.isfinite(X_res).all() and len(y_res) == 180
    assert len(np.unique(X_res[120:, 1])) > 3


@samplers()
def test_nothing_to_add(place, entry):
    X, y = imbalanced((30, 30))
    sampler = entry.make()
    X_res, y_res = place.resample(sampler, X, y)
    assert same_bits(X_res, X) and same_bits(y_res, y)
    assert sampler.sample()[0].shape == (0, 4) and not list(sampler.iter_samples())


@settings(max_examples=60)
@given(
    entry=st.sampled_from(SAMPLERS),
    counts=st.lists(st.integers(1, 70), min_size=2, max_size=5),
    width=st.sampled_from([1, 2, 3, 9, 70]),
    dtype=st.sampled_from([np.float16, np.float32, np.float64, np.int8, np.int64]),
    missing_share=st.sampled_from([0, 0.2, 0.9]),
    cut=st.integers(0, 150),
    seed=st.integers(0, 2**16),
)
def test_promises_on_random_problems(place, entry, counts, width, dtype, missing_share, cut, seed):
    X, y = imbalanced(counts, width, seed=seed)
    X = (X * 9).astype(dtype, order="CF"[seed % 2])
    if X.dtype.kind == "f":
        X[np.random.default_rng(seed).random(X.shape) < missing_share] = np.nan
    sampler = entry.make(random_state=seed)
    X_res, y_res = place.resample(sampler, X, y)
    assert same_bits(X_res[: len(X)], X)
    assert np.bincount(y_res).tolist() == [max(counts)] * len(counts)
    is_as_donors = np.isnan(X_res) == np.isnan(X)[place.get(sampler.sample_indices_)]
    assert entry.name == "CrossoverSMOTE" or is_as_donors.all()
    pieces = [place.get(sampler.sample(*ends)[0]) for ends in [(0, cut), (cut, None)]]
    np.testing.assert_array_equal(np.concatenate(pieces), X_res[len(X) :])
    for label in range(len(counts) if entry.can.stays_in_class_range else 0):
        for reduce in (np.fmin.reduce, np.fmax.reduce):
            np.testing.assert_array_equal(reduce(X_res[y_res == label]), reduce(X[y == label]))
