"""SMOTER and MLSMOTE, against their definitions, and the promises that they share."""

import pickle

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from gpusmote import (
    ADASYN,
    MLSMOTE,
    SMOTE,
    SMOTENC,
    SMOTER,
    CrossoverSMOTE,
    LeafSMOTE,
    RandomOverSampler,
    balanced_batches,
)
from gpusmote.core.capabilities import Reads
from tests.catalogue import same_bits, samplers
from tests.emulator import ledger
from tests.places import force_threads

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

WEIGHTS = np.array([1.0, -2.0, 0.5])


def heavy_tailed(n_rows=300, seed=0):
    """The target is linear in the columns, and has both tails."""
    X = np.random.default_rng(seed).standard_t(2, (n_rows, 3))
    return X, X @ WEIGHTS


def tagged(n_rows=300, seed=0):
    """Labels that overlap. No row has the last."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 3))
    return X, (X[:, [0, 1, 2, 0, 1]] + rng.normal(size=(n_rows, 5)) > [0, 0.3, 1.9, 2, 99]) * 1


def tails(y):
    first, third = np.percentile(y, [25, 75])
    return y < first - 1.5 * (third - first), y > third + 1.5 * (third - first)


both = pytest.mark.parametrize(
    ("kind", "data"), [(SMOTER, heavy_tailed), (MLSMOTE, tagged)], ids=["SMOTER", "MLSMOTE"]
)


@pytest.mark.parametrize("seed", range(3))
def test_smoter_by_its_definition(place, seed):
    X, y = heavy_tailed(seed=seed)
    y = y + np.sin(X[:, 0])
    sampler = SMOTER(k_neighbors=3, random_state=seed)
    X_res, y_res = place.resample(sampler, X, y)
    assert same_bits(X_res[:300], X) and same_bits(y_res[:300], y)
    lower, upper = tails(y)
    assert list(sampler.ranges_.values()) == [(y[t].min(), y[t].max()) for t in (lower, upper)]
    assert len(y_res) == 2 * np.sum(~lower & ~upper)
    added = np.array(list(sampler.sampling_strategy_.values()))
    assert added[0] == pytest.approx(added.sum() * lower.sum() / np.sum(lower | upper), abs=1)

    for row, target, pair in zip(
        X_res[300:], y_res[300:], place.get(sampler.parents()), strict=True
    ):
        own = np.flatnonzero(lower if lower[pair[0]] else upper)
        assert pair[0] in own and pair[1] in own[cdist(X[pair[:1]], X[own])[0].argsort()[1:4]]
        distances = cdist([row], X[pair])[0]
        assert target == pytest.approx(np.average(y[pair], weights=distances[::-1]))


@samplers()
def test_every_over_sampler_can_make_the_rows(entry):
    X, y = heavy_tailed()
    sampler = SMOTER(entry.make())
    X_res, y_res = sampler.fit_resample(X, y)
    classes, donors = np.select(tails(y), [1, 2]), sampler.sample_indices_[300:]
    added = enumerate(sampler.sampling_strategy_.values(), 1)
    totals = {label: np.sum(classes == label) + n_new for label, n_new in added}
    assert same_bits(X_res, entry.make(sampling_strategy=totals).fit_resample(X, classes)[0])
    low, high = np.array(list(sampler.ranges_.values()))[classes[donors] - 1].T
    assert ((low <= y_res[300:]) & (y_res[300:] <= high)).all()
    assert not entry.can.copies or same_bits(y_res[300:], y[donors])


def test_the_target_follows_several_steps_and_steps_to_other_rows():
    X, y = heavy_tailed()
    sampler = SMOTER(LeafSMOTE(clip=False), ranges=[(4, None)], random_state=0).fit(X, y)
    X_new, y_new = sampler.sample()
    is_free = (X[:, 0].min() < X_new).all(axis=1) & (X_new < X.max(axis=0)).all(axis=1)
    expected = (X_new @ WEIGHTS).clip(*sampler.ranges_["range 0"])
    assert np.isclose(y_new, expected)[is_free].mean() > 0.9  # the rest had a cell clipped


@pytest.mark.parametrize("dtype", [np.int16, np.uint64, np.float32])
def test_whole_targets_stay_whole_and_keep_their_mean(place, dtype):
    y = np.r_[np.zeros(4000), 10, 13].astype(dtype)
    X = np.c_[y + np.float64(0.5)]
    X_res, y_res = place.resample(SMOTER(random_state=0), X, y)
    errors = y_res[4002:] - (X_res[4002:, 0] - 0.5)
    assert y_res.dtype == dtype and set(y_res[4002:]) == {10, 11, 12, 13}
    assert abs(errors).max() < 1 and abs(errors.mean()) < 0.02


def test_a_target_on_a_whisker_is_common():
    y = np.array([-3.0, 0, 0, 0, 1, 2, 2, 2, 5, 5.5, -3.5, 1, 1])
    assert SMOTER().fit(np.c_[y], y).ranges_ == {
        "lower tail": (-3.5, -3.5),
        "upper tail": (5.5, 5.5),
    }


@pytest.mark.parametrize(
    ("options", "ranges"),
    [
        ({"ranges": [(90, None), (40, 45), (200, 300)]}, None),
        ({"ranges": [(90, 99), (40, 45), (-9, -1)]}, {"range 1": (40, 45), "range 2": (90, 99)}),
        ({"relevance": lambda y: (y >= 90) | (y < 3)}, {"range 0": (0, 2), "range 1": (90, 99)}),
        ({"relevance": lambda y: y / 100, "threshold": 0.8}, {"range 0": (80, 99)}),
    ],
)
def test_given_ranges(place, options, ranges):
    y = np.random.default_rng(0).permutation(100)
    sampler, X = SMOTER(sampling_strategy=0.5, **options), np.c_[y / 3]
    if ranges is None:
        with pytest.raises(ValueError, match="do not overlap"):
            place.resample(sampler, X, y)
        return
    y_res = place.resample(sampler, X, y)[1]
    is_rare = np.any([(low <= y_res) & (y_res <= high) for low, high in ranges.values()], axis=0)
    assert sampler.ranges_ == ranges and is_rare[100:].all()
    assert is_rare.sum() == np.sum(~is_rare) // 2


def test_a_range_includes_its_ends_in_the_target_s_own_precision():
    y = np.float32([0] * 7 + [0.7, 0.8, 1.1])
    assert SMOTER(ranges=[(0.7, 1.1)]).fit(np.c_[y], y).ranges_ == {"range 0": (y[7], y[9])}


def mlsmote_rows(X, Y, k):
    """For each rare label: each row that has it, with its neighbours and the labels they vote."""
    counts = Y.sum(axis=0)
    ratios = {label: counts.max() / counts[label] for label in np.flatnonzero(counts)}
    for label, ratio in ratios.items():
        if ratio > np.mean(list(ratios.values())):
            bag = np.flatnonzero(Y[:, label])
            near = bag[cdist(X[bag], X[bag]).argsort(axis=1)[:, : k + 1]]
            yield label, {own[0]: (own[1:], Y[own].sum(axis=0) > (k + 1) / 2) for own in near}


@pytest.mark.parametrize("k", [2, 5])
def test_mlsmote_by_its_definition(place, k):
    X, Y = tagged(seed=k)
    sampler, bags = MLSMOTE(k_neighbors=k, random_state=0), dict(mlsmote_rows(X, Y, k))
    X_res, Y_res = place.resample(sampler, X, Y)
    assert same_bits(X_res[:300], X) and same_bits(Y_res[:300], Y) and list(bags) == [2, 3]
    made_for = [label for label, bag in bags.items() for _ in bag]
    parents = place.get(sampler.parents())
    new = zip(made_for, X_res[300:], Y_res[300:], parents, strict=True)
    for label, row, labels, (donor, partner) in new:
        neighbors, voted = bags[label][donor]
        assert partner in neighbors and (labels == voted).all()
        assert cdist([row], X[[donor, partner]]).sum() == pytest.approx(cdist(X, X)[donor, partner])
    assert (Y_res[300:] != Y[parents[:, 0]]).any()


@samplers(lambda entry: entry.can.reads < Reads.TABLE)
def test_every_sampler_that_stays_in_a_class_takes_labels(entry):
    X, Y = tagged()
    sampler = MLSMOTE(entry.make(), sampling_strategy={3: 200})
    X_res, Y_res = sampler.fit_resample(X, Y)
    assert Y_res[:, 3].sum() == 200 and Y_res[300:, 3].all()
    alone = entry.make(sampling_strategy={1: 200}).fit_resample(X, Y[:, 3])[0]
    assert X_res.shape == alone.shape
    np.testing.assert_allclose(X_res[300:].mean(axis=0), alone[300:].mean(axis=0), atol=0.5)


@both
def test_plain_copies(kind, data):
    (X, y), sampler = data(), kind(RandomOverSampler())
    X_res, y_res = sampler.fit_resample(X, y)
    rows = sampler.sample_indices_
    assert len(rows) > 300 and same_bits(X_res, X[rows]) and same_bits(y_res, y[rows])
    assert set(sampler.column_kinds_.values()) == {"copied"}


def test_a_ratio_of_the_commonest_label_and_labels_by_name():
    X, Y = tagged()
    frame = pytest.importorskip("pandas").DataFrame(Y, columns=list("abcde"))
    added = MLSMOTE(sampling_strategy=0.5).fit(X, frame).sampling_strategy_
    assert added == {name: frame.sum().max() // 2 - frame[name].sum() for name in "cd"}
    even = np.eye(2, dtype=bool)[np.arange(300) % 2]
    assert all(map(same_bits, MLSMOTE().fit_resample(X, even), (X, even)))


def test_many_small_labels_are_not_taken_for_a_continuous_target():
    Y = np.c_[np.eye(150)[np.arange(300) % 150, :30], np.ones(300)]
    with pytest.warns(UserWarning, match="^Class 0 has 2 row"):
        MLSMOTE().fit(tagged()[0], Y)


def _frames(library, dtype=None):
    def wrap(y):
        module, columns = pytest.importorskip(library), dict(zip("abcde", y.T, strict=False))
        if library == "pyarrow":
            return module.table(columns) if y.ndim == 2 else module.array(y)
        made = module.DataFrame(columns) if y.ndim == 2 else module.Series(y).rename("price")
        return dtype(made) if dtype else made

    return wrap


@both
@pytest.mark.parametrize(
    "wrap",
    [
        np.ndarray.tolist,
        lambda y: y.reshape(len(y), -1),
        lambda y: pytest.importorskip("torch").tensor(y),
        _frames("pandas"),
        _frames("pandas", lambda y: y.convert_dtypes()),
        _frames("pandas", lambda y: y.convert_dtypes(dtype_backend="pyarrow")),
        _frames("polars"),
        _frames("pyarrow"),
    ],
    ids=["list", "matrix", "torch", "pandas", "nullable", "pandas-arrow", "polars", "arrow"],
)
def test_targets_keep_their_container(kind, data, wrap):
    X, y = data()
    y = y if kind is SMOTER else y > 0
    expected, sampler = kind(random_state=0).fit_resample(X, y)[1], kind(random_state=0)
    found = sampler.fit_resample(X, wrap(y))[1]
    assert type(found) is type(wrap(y)) and len(sampler.sample(3, 3)[1]) == 0
    assert (
        found.equals(wrap(expected))
        if hasattr(found, "equals")
        else np.array_equal(found, wrap(expected))
    )


@pytest.mark.parametrize("form", [sparse.csr_array, sparse.csc_matrix, sparse.lil_matrix])
@pytest.mark.parametrize("inner", [None, RandomOverSampler()])
def test_sparse_labels_and_rows(form, inner):
    X, Y = tagged()
    sampler = MLSMOTE(inner, random_state=0)
    X_res, Y_res = clone(sampler).fit_resample(X, Y)
    X_found, Y_found = sampler.fit_resample(form(X), form(Y))
    assert type(Y_found) is form and same_bits(Y_found.toarray(), Y_res)
    np.testing.assert_allclose(X_found.toarray(), X_res)
    assert sampler.sample(0, 0)[1].shape == (0, 5)


@both
def test_the_column_rule(kind, data):
    X, y = data()
    frame = pytest.importorskip("pandas").DataFrame(
        {"x": X[:, 0], "count": (X[:, 1] * 9).astype(int), "name": np.arange(300).astype(str)}
    )
    frame.loc[::7, "x"] = np.nan
    sampler = kind(random_state=0)
    found, donors = sampler.fit_resample(frame, y)[0], frame.iloc[sampler.sample_indices_]
    assert found.dtypes.equals(frame.dtypes) and list(found.name) == list(donors.name)
    assert list(found.x.isna()) == list(donors.x.isna())
    voted = kind(SMOTENC(), random_state=0).fit_resample(frame, y)[0]
    assert list(voted.name) != list(found.name)


@both
@pytest.mark.parametrize("inner", [None, LeafSMOTE(), CrossoverSMOTE()], ids=repr)
def test_any_range_of_rows_in_any_place(place, kind, data, inner, monkeypatch):
    (X, y), sampler = data(), kind(inner, random_state=0)
    X_res, y_res = clone(sampler).fit_resample(X, y)
    force_threads(monkeypatch, block_cells=16)
    X_there, y_there = place.put(X.copy()), place.put(y.copy())
    sampler.fit(X_there, y_there)
    X_there[...] = y_there[...] = 0
    batches = pickle.loads(pickle.dumps(sampler)).iter_samples(37)
    for found, expected in zip(zip(*batches, strict=True), (X_res, y_res), strict=True):
        np.testing.assert_allclose(np.concatenate(list(map(place.get, found))), expected[300:])


@both
@pytest.mark.parametrize("wrap", [np.asarray, np.ndarray.tolist])
def test_batches_pair_fresh_rows_with_their_targets(kind, data, wrap):
    X, y = data()
    y = y if kind is SMOTER else X > [0, 0, 1.5]
    batches = balanced_batches(kind(), X, wrap(y), batch_size=64, random_state=0)
    epochs = [list(map(np.concatenate, zip(*batches, strict=True))) for _ in range(2)]
    for rows, targets in epochs:
        assert len(rows) == len(kind().fit_resample(X, y)[1])
        is_right = (
            np.isclose(rows @ WEIGHTS, targets)
            if kind is SMOTER
            else (rows[:, 2] > 1.5) == targets[:, 2]
        )
        assert is_right.all()
    assert set(epochs[0][0][:, 0]) & set(epochs[1][0][:, 0]) == set(X[:, 0])


@both
def test_the_metric_reaches_the_default_sampler(kind, data):
    samplers = kind(metric="cosine"), kind(SMOTE(metric="cosine")), kind()
    own, given, plain = (s.set_params(random_state=0).fit(*data()).parents() for s in samplers)
    assert same_bits(own, given) and not same_bits(own, plain)


@both
def test_device_data_stays_on_the_device(gpu, kind, data):
    X, y = data(20_000)
    there, sampler = (gpu.put(X), gpu.put(y)), kind(RandomOverSampler(), random_state=0)
    ledger.reset()
    y_res = sampler.fit_resample(*there)[1]
    assert ledger.bytes_to_host < 20_000
    assert same_bits(gpu.get(y_res), sampler.fit_resample(there[0], y)[1])


@both
def test_a_pickle_holds_no_training_rows(kind, data):
    (X, y), sampler = data(), kind(random_state=0)
    sampler.fit_resample(X, y)
    saved = pickle.dumps(sampler)
    values = np.r_[X.ravel(), y] if kind is SMOTER else X.ravel()
    assert not any(
        v.astype(order).tobytes() in saved for v in values[:, None] for order in ("<f8", ">f8")
    )
    assert same_bits(pickle.loads(saved).sample_indices_, sampler.sample_indices_)
    with pytest.raises(NotFittedError):
        pickle.loads(saved).sample()


STEADY = np.arange(300.0)


@pytest.mark.parametrize(
    ("sampler", "y", "message"),
    [
        (SMOTER(), STEADY, "no rare range: no target lies beyond the box-plot whiskers"),
        (SMOTER(), STEADY * 0, "no rare range"),
        (SMOTER(ranges=[(400, None)]), STEADY, "no target lies in the given.*0 to 299"),
        (SMOTER(ranges=[(None, None)]), STEADY, "every target lies"),
        (SMOTER(ranges=(1, 2)), STEADY, "list of .low, high. pairs"),
        (SMOTER(ranges=[(2, 1)]), STEADY, "list of .low, high. pairs"),
        (SMOTER(ranges=[(1, 2)], relevance=abs), STEADY, "not both"),
        (SMOTER(threshold=0.8), STEADY, "only to a relevance function"),
        (SMOTER(relevance=np.mean), STEADY, "one number for each target"),
        (SMOTER(), np.r_[STEADY[1:], np.nan], "missing or infinite"),
        (SMOTER(), np.r_[1:300, 2**60], "beyond 2"),
        (SMOTER(), STEADY.astype(str), "must hold numbers"),
        (SMOTER(), STEADY + 1j, "must hold numbers"),
        (SMOTER(), STEADY.astype("m8[s]"), "must hold numbers"),
        (SMOTER(), np.c_[STEADY, STEADY], "one dense column"),
        (SMOTER(), np.exp(STEADY[:50]), "300 rows, but y has 50"),
        (SMOTER(SMOTE(), k_neighbors=3), STEADY, "Set it on SMOTE"),
        (SMOTER(SMOTE(sampling_strategy=0.5)), STEADY, "Set it on SMOTER"),
        (SMOTER(SMOTER()), STEADY, "over-sampler for classes"),
        (MLSMOTE(), STEADY > 9, "two or more labels"),
        (MLSMOTE(), np.c_[STEADY, STEADY], "column of 0 and 1"),
        (MLSMOTE(), [[1], [1, 2]] * 150, "MultiLabelBinarizer"),
        (MLSMOTE(), np.zeros((300, 2)), "No row of y has any label"),
        (MLSMOTE(sampling_strategy={0: 400}), np.ones((300, 2)), "Every row has label 0"),
        (MLSMOTE(ADASYN()), tagged()[1], "does not read the whole table"),
        (SMOTE(), STEADY / 7, "SMOTER takes"),
        (RandomOverSampler(), tagged()[1], "MLSMOTE takes"),
    ],
)
def test_refusals(sampler, y, message):
    with pytest.raises(ValueError, match=message):
        sampler.fit_resample(heavy_tailed()[0], y)


@both
def test_dask_refuses_them(kind, data):
    arrays, dask = pytest.importorskip("dask.array"), pytest.importorskip("gpusmote.dask")
    with pytest.raises(ValueError, match="must have class labels"):
        dask.fit_resample(kind(), *map(arrays.from_array, data()))
