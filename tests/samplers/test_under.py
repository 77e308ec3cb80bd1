"""What every sampler that drops rows must do, and the rows that each keeps."""

import inspect
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.base import clone
from sklearn.neighbors import KNeighborsClassifier, NearestNeighbors

import gpusmote
from tests.catalogue import DROPPING, imbalanced, same_bits

peer = pytest.importorskip("imblearn.under_sampling")

from imblearn import combine  # noqa: E402
from imblearn.ensemble import BalancedBaggingClassifier  # noqa: E402
from imblearn.utils.estimator_checks import parametrize_with_checks  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore:.*(lists only|larger than the number)")

ENN, RENN = "EditedNearestNeighbours", "RepeatedEditedNearestNeighbours"
NCR = "NeighbourhoodCleaningRule"
MANHATTAN = NearestNeighbors(n_neighbors=4, metric="manhattan")
RULES = [
    ("TomekLinks", {}),
    ("TomekLinks", {"sampling_strategy": "all"}),
    (ENN, {}),
    (ENN, {"sampling_strategy": "all", "kind_sel": "mode", "n_neighbors": 4}),
    (ENN, {"sampling_strategy": [1], "n_neighbors": 1}),
    (RENN, {}),
    (RENN, {"sampling_strategy": "majority", "kind_sel": "mode"}),
    (RENN, {"max_iter": 2, "n_neighbors": 2}),
    ("AllKNN", {}),
    ("AllKNN", {"allow_minority": True, "n_neighbors": 5, "kind_sel": "mode"}),
    (NCR, {}),
    (NCR, {"threshold_cleaning": 2, "n_neighbors": 4}),
    ("NearMiss", {}),
    ("NearMiss", {"version": 2, "sampling_strategy": {0: 70}}),
    ("NearMiss", {"version": 3, "sampling_strategy": "not majority"}),
    ("NearMiss", {"version": 3, "n_neighbors_ver3": 1}),
]
INJECTED = [
    (ENN, {"n_neighbors": MANHATTAN}),
    (RENN, {"n_neighbors": MANHATTAN}),
    (NCR, {"n_neighbors": NearestNeighbors(n_neighbors=3)}),
    *(("NearMiss", {"version": v, "n_neighbors": MANHATTAN}) for v in (1, 2)),
    ("NearMiss", {"version": 3, "n_neighbors_ver3": MANHATTAN}),
]

every_sampler = pytest.mark.parametrize("sampler", DROPPING, ids=repr)


def assert_keeps_the_peer_s_rows(name, parameters, X, y, put=np.asarray, get=np.asarray):
    theirs = getattr(peer, name)(**parameters)
    theirs.fit_resample(np.c_[X], y)
    # Its RepeatedEditedNearestNeighbours permutes these, but they name the right rows.
    kept, ours = np.sort(theirs.sample_indices_), getattr(gpusmote, name)(**parameters)
    if len(set(y[kept])) < len(set(y)):
        with pytest.raises(ValueError, match="would drop all"):
            ours.fit(put(X), put(y))
        return
    X_res, y_res = map(get, ours.fit_resample(put(X), put(y)))
    assert get(ours.sample_indices_).tolist() == kept.tolist()
    assert same_bits(X_res, X[kept]) and same_bits(y_res, y[kept])
    assert ours.sampling_strategy_ == theirs.sampling_strategy_
    assert getattr(ours, "n_iter_", 0) == getattr(theirs, "n_iter_", 0)
    assert getattr(ours, "classes_to_clean_", []) == sorted(
        getattr(theirs, "classes_to_clean_", [])
    )


@pytest.mark.parametrize(("name", "parameters"), RULES + INJECTED)
def test_the_peer_s_rows_are_kept(place, name, parameters):
    X, y = imbalanced((120, 70, 25))
    assert_keeps_the_peer_s_rows(name, parameters, X + 0.4 * y[:, None], y, place.put, place.get)


def test_the_cleaning_rule_takes_a_voter_and_an_editor():
    voter, editor = KNeighborsClassifier(4, metric="manhattan"), peer.TomekLinks()
    parameters = {"n_neighbors": voter, "edited_nearest_neighbours": editor}
    assert_keeps_the_peer_s_rows(NCR, parameters, *imbalanced())


@settings(max_examples=60)
@given(
    rule=st.sampled_from(RULES),
    counts=st.lists(st.sampled_from([12, 30, 31, 80]), min_size=1, max_size=3),
    width=st.integers(2, 6),
    seed=st.integers(0, 99),
)
def test_the_peer_s_rows_for_any_class_sizes(rule, counts, width, seed):
    X, y = imbalanced((80, *counts), width, seed=seed)
    assert_keeps_the_peer_s_rows(*rule, X + y[:, None], y)


@pytest.mark.parametrize("width", [3, 36])
@pytest.mark.parametrize(("name", "parameters"), [RULES[at] for at in (1, 3, 7, 8, 10, 12)])
def test_the_peer_s_rows_where_shortcuts_are_taken(name, parameters, width):
    X, y = imbalanced((4600, 250), width)
    assert_keeps_the_peer_s_rows(name, parameters, X if width == 3 else X - y[:, None] / 2, y)


def test_near_miss_is_right_when_its_sample_misleads():
    X, y = imbalanced((4600, 400), 3)
    far = np.flatnonzero(y == 0)[np.arange(4600) % 32 > 0]
    X[far] += 9
    assert_keeps_the_peer_s_rows("NearMiss", {}, X, y)


@every_sampler
def test_every_parameter_is_there_with_its_default(sampler):
    name = type(sampler).__name__
    ours, theirs = inspect.signature(type(sampler)), getattr(peer, name, None)
    for parameter in inspect.signature(theirs or getattr(combine, name)).parameters.values():
        assert ours.parameters[parameter.name].default == parameter.default
    assert sampler._sampling_type == (theirs or getattr(combine, name))._sampling_type


@parametrize_with_checks(
    [*DROPPING, gpusmote.Chain(gpusmote.TomekLinks(), gpusmote.SMOTE(random_state=0))]
)
def test_imbalanced_learn_checks(estimator, check):
    check(estimator)


@every_sampler
def test_in_balanced_bagging(sampler):
    X, y = imbalanced((120, 60))
    bagging = BalancedBaggingClassifier(sampler=sampler, n_estimators=2, random_state=0)
    assert bagging.fit(X, y).score(X, y) > 0.7


@every_sampler
def test_host_data_may_be_computed_on_a_device(emulator, sampler):
    X, y = imbalanced((120, 60))
    expected, _ = (sampler := clone(sampler)).fit_resample(X, y)
    if "device" in sampler.get_params():
        sampler.set_params(device="cuda")
    np.testing.assert_allclose(sampler.fit_resample(X, emulator.put(y))[0], expected, rtol=1e-12)


def containers():
    polars, arrow = pytest.importorskip("polars"), pytest.importorskip("pyarrow")
    yield np.asfortranarray, np.asarray
    yield pytest.importorskip("torch").tensor, np.asarray
    yield np.ndarray.tolist, np.array
    yield sparse.csc_matrix, lambda X: X.toarray()
    yield pd.DataFrame, np.asarray
    yield polars.DataFrame, np.asarray
    yield lambda X: arrow.table(list(X.T), list("abcd")), np.asarray


@every_sampler
def test_every_container_keeps_the_same_rows(sampler):
    X, y = imbalanced((120, 60))
    expected, labels = clone(sampler).fit_resample(X, y)
    for wrap, unwrap in containers():
        X_res, y_res = clone(sampler).fit_resample(wrap(X), np.array(["a", "b"])[y])
        assert type(X_res) is type(wrap(X)) and ((y_res == "b") == labels).all()
        np.testing.assert_allclose(unwrap(X_res), expected, rtol=1e-12)


@pytest.mark.parametrize(("name", "parameters"), RULES[::3])
def test_rows_of_mostly_zeros(name, parameters):
    X, y = imbalanced((120, 70, 25))
    wide = sparse.hstack([X + y[:, None], sparse.csr_array((len(y), 60))], format="csr")
    sampler = getattr(gpusmote, name)(**parameters)
    expected = clone(sampler).fit(X + y[:, None], y).sample_indices_
    assert sampler.fit(wide, y).sample_indices_.tolist() == expected.tolist()


@pytest.mark.parametrize("name", ["TomekLinks", ENN, RENN, "AllKNN", NCR, "NearMiss"])
def test_mixed_columns_follow_the_column_rule(name):
    values, y = imbalanced((120, 60))
    seconds = np.random.default_rng(0).integers(0, 10**8, len(y))
    X = pd.DataFrame(values, columns=list("abcd")).assign(
        a=np.where(np.arange(180) % 9, values[:, 0], np.nan),
        text=[f"shop {n % 7}" for n in seconds],
        code=seconds % 1000,
        time=pd.to_datetime(seconds, unit="s"),
    )
    numbers = X[list("abcd")]
    times = seconds / seconds.std() * numbers.std(ddof=0).median()
    theirs = getattr(peer, name)()
    theirs.fit_resample(np.c_[numbers.fillna(numbers.mean()), times], y)
    X_res, _ = getattr(gpusmote, name)(categorical_features=["code"]).fit_resample(X, y)
    expected = X.iloc[np.sort(theirs.sample_indices_)].reset_index(drop=True)
    pd.testing.assert_frame_equal(X_res, expected, check_exact=True)


@every_sampler
def test_a_pickle_holds_no_training_row(sampler):
    X, y = imbalanced((120, 60))
    (sampler := clone(sampler)).fit_resample(X, y)
    saved = pickle.dumps(sampler)
    assert not any(cell.tobytes() in saved for cell in X.ravel())
    assert pickle.loads(saved).sample_indices_.tolist() == sampler.sample_indices_.tolist()


@pytest.mark.parametrize(
    ("sampler", "message"),
    [
        (gpusmote.EditedNearestNeighbours(sampling_strategy="all"), r"all 1 row\(s\) of class 2"),
        (gpusmote.EditedNearestNeighbours(n_neighbors=10**6), "would drop all 50"),
        (gpusmote.TomekLinks(sampling_strategy={0: 5}), "a list of classes"),
        (gpusmote.TomekLinks(sampling_strategy=[7]), "names class 7"),
        (gpusmote.TomekLinks(categorical_features=[0, 1, 2, 3]), "no numeric column"),
        (gpusmote.NearMiss(sampling_strategy={0: 0}), "nor empty a class"),
        (gpusmote.NearMiss(sampling_strategy="minority"), "'majority'"),
        (gpusmote.RandomUnderSampler(sampling_strategy={0: 51}), "which has 50"),
        (gpusmote.SMOTEENN(smote=gpusmote.TomekLinks()), "gpusmote over-sampler"),
        (gpusmote.SMOTETomek(tomek=peer.TomekLinks()), "gpusmote cleaning method"),
    ],
)
def test_refusals(sampler, message):
    with pytest.raises(ValueError, match=message):
        sampler.fit_resample(*imbalanced((50, 20, 1)))


def test_near_miss_3_says_when_it_lists_too_few():
    X, y = imbalanced((100, 30))
    with pytest.warns(UserWarning, match="lists only .* cannot keep 90"):
        gpusmote.NearMiss(version=3, sampling_strategy={0: 90}).fit(X, y)


def test_near_miss_gives_ties_to_the_earlier_row(place):
    X, y = np.array([[5.0], [2], [-2], [2], [0], [0]]), np.array([0, 0, 0, 0, 1, 1])
    sampler = gpusmote.NearMiss().fit(place.put(X), place.put(y))
    assert place.get(sampler.sample_indices_).tolist() == [1, 2, 4, 5]
