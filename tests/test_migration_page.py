"""The differences that docs/migration.md lists, on both sides, where no other test holds them."""

import itertools
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from sklearn.base import BaseEstimator
from sklearn.cluster import KMeans
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder
from sklearn.svm import SVC

import gpusmote
from tests.catalogue import imbalanced, same_bits
from tests.samplers.reference import edges_of

imblearn = pytest.importorskip("imblearn")

from imblearn import combine, over_sampling, under_sampling  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

PEERS = {
    name: getattr(module, name)
    for module in (over_sampling, under_sampling, combine)
    for name in module.__all__
}
ENN, RENN = "EditedNearestNeighbours", "RepeatedEditedNearestNeighbours"
NCR = "NeighbourhoodCleaningRule"
SEARCHING_UNDER = ["TomekLinks", ENN, RENN, "AllKNN", NCR, "NearMiss"]
INTERPOLATING = ["SMOTE", "BorderlineSMOTE", "ADASYN", "SVMSMOTE", "KMeansSMOTE"]
LEFT_OUT = [
    "ClusterCentroids",
    "CondensedNearestNeighbour",
    "InstanceHardnessThreshold",
    "OneSidedSelection",
]
NEEDED = {
    "SMOTENC": {"categorical_features": [3]},
    "KMeansSMOTE": {
        "kmeans_estimator": KMeans(2, random_state=0),
        "cluster_balance_threshold": 0.1,
    },
}

X, y = imbalanced((100, 25))
N = len(y)
K = np.arange(N) * 7 % 23 + 2


def seeded(kind, parameters):
    sampler = kind(**NEEDED.get(kind.__name__, {}) | parameters)
    return sampler.set_params(random_state=0) if hasattr(sampler, "random_state") else sampler


def theirs(name, **parameters):
    return seeded(PEERS[name], parameters)


def ours(name, **parameters):
    return seeded(getattr(gpusmote, name), parameters)


def new(sampler, X=X, y=y):
    return sampler.fit_resample(X, y)[0][len(y) :]


def counts(sampler, X=X, y=y):
    return np.bincount(sampler.fit_resample(X, y)[1]).tolist()


def test_which_samplers_are_here():
    assert sorted(set(PEERS) - set(gpusmote.__all__)) == LEFT_OUT
    assert len(over_sampling.__all__) == 8 and len(under_sampling.__all__) == 7 + len(LEFT_OUT)


def test_a_seed_gives_other_rows():
    assert not np.allclose(new(ours("SMOTE")), new(theirs("SMOTE")))


@pytest.mark.parametrize(("name", "target"), [("ADASYN", 99), ("KMeansSMOTE", 100)])
def test_the_peer_misses_class_counts(name, target):
    assert counts(theirs(name, sampling_strategy={1: target}))[1] != target
    assert counts(ours(name, sampling_strategy={1: target}))[1] == target


def test_the_peer_truncates_integers_and_wraps_unsigned_ones():
    table, labels = np.resize([1, 2, 4, 8, 16, 32], (N, 1)), np.arange(N) < 6
    exact = new(theirs("SMOTE"), table.astype(float), labels)
    assert (new(theirs("SMOTE"), table, labels) == np.trunc(exact)).all()
    assert new(theirs("SMOTE"), table.astype(np.uint8), labels).max() > 32


def test_the_peer_gives_fractions_to_whole_floats_and_flags():
    assert (new(theirs("SMOTE"), np.c_[X, K, K % 2])[:, 4:] % 1 > 0).any(axis=0).all()


def test_the_peer_leaves_the_range():
    rows = [new(make("RandomOverSampler", shrinkage=1), np.abs(X)) for make in (theirs, ours)]
    assert rows[0].min() < 0 <= rows[1].min()


def test_the_peer_rounds_a_ratio_down():
    table, labels = imbalanced((100, 10))
    assert counts(theirs("SMOTE", sampling_strategy=0.29), table, labels) == [100, 28]


@pytest.mark.parametrize(
    "column",
    [
        K.astype(str).astype(object) + "a",
        pd.Categorical(K.astype(str).astype(object) + "a"),
        K.astype("M8[s]"),
        np.where(K % 5, K, np.nan),
    ],
    ids=["text", "categories", "times", "missing"],
)
def test_only_the_peer_s_random_samplers_take_any_column(column):
    frame = pd.DataFrame(X, columns=list("abcd")).assign(e=column)
    for name in INTERPOLATING + SEARCHING_UNDER:
        with pytest.raises((ValueError, TypeError)):
            theirs(name).fit_resample(frame, y)
    assert counts(theirs("RandomUnderSampler"), frame) == [25, 25]
    assert counts(theirs("RandomOverSampler"), frame) == [100, 100]


def test_infinity_is_copied_by_the_peer_and_by_smoten():
    table = np.c_[X, np.where(y, np.inf, K)]
    for sampler in (theirs("RandomOverSampler"), ours("SMOTEN")):
        assert np.isinf(new(sampler, table)[:, 4]).all()


def test_a_class_of_k_neighbors_rows():
    table, labels = imbalanced((100, 5))
    with pytest.raises(ValueError, match="n_neighbors"):
        theirs("SMOTE").fit_resample(table, labels)
    with pytest.warns(UserWarning, match="has 5 row"):
        parents = ours("SMOTE", sampling_strategy={1: 500}).fit(table, labels).parents()
    assert set(map(tuple, parents)) == set(itertools.permutations(np.flatnonzero(labels), 2))


def test_no_eligible_donor():
    apart = X + 100 * y[:, None]
    assert counts(theirs("BorderlineSMOTE"), apart) == [100, 25]
    with pytest.raises(RuntimeError):
        theirs("ADASYN").fit_resample(apart, y)
    for name in ("BorderlineSMOTE", "ADASYN"):
        with pytest.warns(UserWarning, match="Class 1"):
            parents = ours(name, sampling_strategy={1: 900}).fit(apart, y).parents()
        assert set(parents[:, 0]) == set(np.flatnonzero(y))


def test_ties_depend_on_the_peer_s_search_and_go_to_our_earlier_row():
    grid = np.indices((7, 7)).reshape(2, -1).T + 0.5
    table, labels = np.vstack([grid, X[:, :2] + 50]), np.arange(49 + N) < 49
    searches = [
        NearestNeighbors(n_neighbors=2, algorithm=a, leaf_size=2) for a in ("brute", "kd_tree")
    ]
    assert not same_bits(*(new(theirs("SMOTE", k_neighbors=s), table, labels) for s in searches))
    donors, partners = ours("SMOTE", k_neighbors=1).fit(table, labels).parents().T
    assert (partners == np.where(donors >= 7, donors - 7, abs(donors - 1))).all()


def test_a_duplicate_is_a_neighbour_and_the_row_itself_is_not():
    table, labels = np.vstack([X[:10], X[:10], X]), np.arange(N + 20) < 20
    (peer := theirs("SMOTE", k_neighbors=1)).fit_resample(table, labels)
    used = peer.nn_k_.kneighbors(table[:20], return_distance=False)[:, 1]  # it drops the first
    assert (used == np.arange(20)).any()
    donors, partners = ours("SMOTE", k_neighbors=1).fit(table, labels).parents().T
    assert (abs(donors - partners) == 10).all()


@pytest.mark.parametrize("name", ["SMOTE", "BorderlineSMOTE", "SMOTENC"])
def test_the_peer_reuses_its_random_numbers_for_each_class(name):
    table = np.c_[X[:, :3], K % 3]
    table, labels = np.vstack([table, table + np.array([64, 0, 0, 0])]), np.r_[y, 2 * y]
    first, second = np.split(new(theirs(name), table, labels)[:, 0], 2)
    np.testing.assert_allclose(first + 64, second)


@pytest.mark.parametrize("name", ["SMOTE", "RandomUnderSampler"])
def test_ratios_that_the_peer_refuses(name):
    assert counts(ours(name, sampling_strategy=0.1)) == [100, 25]
    with pytest.raises(ValueError, match="specified ratio"):
        theirs(name, sampling_strategy=0.1).fit_resample(X, y)
    with pytest.raises(ValueError, match="binary"):
        theirs(name, sampling_strategy=0.9).fit_resample(*imbalanced())


@pytest.mark.parametrize(
    "table", [X.reshape(N, 2, 2), K.astype(str).tolist()], ids=["3-D", "texts"]
)
def test_the_peer_needs_two_dimensions(table):
    with pytest.raises(ValueError, match=r"dim 3|2D"):
        theirs("RandomOverSampler").fit_resample(table, y)


def test_the_peer_refuses_a_generator():
    with pytest.raises(ValueError, match="random_state"):
        PEERS["SMOTE"](random_state=np.random.default_rng(0)).fit_resample(X, y)


def test_the_peer_s_fit_only_checks():
    sampler = theirs("SMOTE").fit(X, y)
    assert sampler.sampling_strategy_ == {1: 75} and not hasattr(sampler, "nn_k_")


def fitted_attributes(sampler):
    sampler.fit_resample(np.c_[X[:, :3], K % 3], y)
    return {name for name in dir(sampler) if name[0] != "_" and hasattr(sampler, name)}


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_the_page_lists_every_absent_attribute():
    page = (Path(__file__).parents[1] / "docs/migration.md").read_text()
    rows = re.findall(r"^\|(.*)\|.*\| Absent \|$", page, re.MULTILINE)
    absent = set()
    for name in set(PEERS) - set(LEFT_OUT):
        options = {"version": 3} if name == "NearMiss" else {}
        absent |= fitted_attributes(theirs(name, **options)) - fitted_attributes(
            ours(name, **options)
        )
    assert absent == set(re.findall(r"`([a-z]\w+)`", "".join(rows)))


def test_the_peer_takes_sparse_integers_beyond_floats():
    assert counts(theirs("RandomOverSampler"), sparse.csr_array(K[:, None] + 2**53)) == [100, 100]


@pytest.mark.parametrize("name", over_sampling.__all__)
def test_the_parameters_that_every_over_sampler_takes(name):
    shared = {"categorical_features", "continuous_features", "device", "n_jobs"}
    assert shared <= ours(name).get_params().keys()


def test_the_peer_draws_one_gap_for_each_row():
    rows, members = new(theirs("SMOTE", k_neighbors=1)), X[y == 1]
    nearest = members[NearestNeighbors(n_neighbors=1).fit(members).kneighbors()[1][:, 0]]
    gaps = (rows[:, None] - members) / (nearest - members)
    assert np.ptp(gaps, axis=2).min(axis=1).max() < 1e-9


def test_borderline_2_steps_uniformly_up_to_half_way():
    sampler = ours("BorderlineSMOTE", kind="borderline-2", sampling_strategy={1: 1000})
    partners, gaps = edges_of(X, new(sampler), sampler.sample_indices_[N:])
    assert stats.kstest(2 * gaps[y[partners] == 0], "uniform").pvalue > 1e-3


def test_the_peer_s_borderline_2_favours_short_steps():
    table = np.array([[0, 0], [0, 1], [0, -1], [1, 0], [0, 0.5], [90, 0], [91, 0], [92, 0.0]])
    labels = np.array([1, 1, 1, 0, 0, 0, 0, 0])
    options = {"k_neighbors": 4, "m_neighbors": 4, "sampling_strategy": {1: 3000}}
    for make, mean in [(theirs, 1 / 8), (ours, 1 / 4)]:
        rows = new(make("BorderlineSMOTE", kind="borderline-2", **options), table + 0.1, labels)
        assert rows[rows[:, 0] > 0.1, 0].mean() - 0.1 == pytest.approx(mean, abs=0.02)


def test_the_peer_s_borderline_2_refuses_sparse_input():
    with pytest.raises((ValueError, TypeError)):
        theirs("BorderlineSMOTE", kind="borderline-2").fit_resample(sparse.csr_matrix(X), y)


def test_the_peer_s_adasyn_rounds_each_donor_s_rows():
    with pytest.raises(ValueError, match="No samples will be generated"):
        theirs("ADASYN", sampling_strategy={1: 28}).fit_resample(X, y)


@pytest.mark.parametrize(("make", "n_fits"), [(theirs, 2), (ours, 1)])
def test_the_svm_is_fitted_once_for_all_classes(make, n_fits, monkeypatch):
    calls, fit = [], SVC.fit
    monkeypatch.setattr(SVC, "fit", lambda *given: calls.append(1) or fit(*given))
    make("SVMSMOTE").fit_resample(*imbalanced())
    assert len(calls) == n_fits


@pytest.mark.parametrize("named", [[], [0, 1, 2, 3]])
def test_smotenc_with_one_kind_of_column(named):
    with pytest.raises(ValueError, match="not designed"):
        theirs("SMOTENC", categorical_features=named).fit_resample(X, y)
    assert counts(ours("SMOTENC", categorical_features=named)) == [100, 100]


def test_smotenc_votes_on_a_flag_only_if_it_is_named():
    table = np.c_[X[:, :2], K % 2, K % 3]
    for named in ([3], [2, 3]):
        flags = new(sampler := ours("SMOTENC", categorical_features=named), table)[:, 2]
        assert (flags == table[sampler.sample_indices_[N:], 2]).all() == (2 not in named)


def test_constant_columns_do_not_shrink_smotenc_s_category_distance():
    table = np.c_[X[:, :3], K % 3]
    padded = np.c_[table, np.full((N, 5), 0.5)]
    assert same_bits(*(ours("SMOTENC").fit(t, y).parents()[:, :2] for t in (table, padded)))


def test_a_tied_vote_goes_to_the_nearest_voter():
    table = np.c_[X[:, :3], np.arange(N)]  # every voter has a value of its own
    nearest = ours("SMOTENC", k_neighbors=1).fit(table, y)
    assert (new(ours("SMOTENC"), table)[:, 3] == nearest.parents()[:, 1]).all()


def test_the_peer_breaks_ties_at_random_in_smotenc_and_by_order_in_smoten():
    table, labels = np.c_[X[:, :3], np.arange(N)], np.arange(N) < 6
    assert set(new(theirs("SMOTENC"), table, labels)[:, 3]) == set(range(6))
    assert set(new(theirs("SMOTEN"), table[:, 3:], labels)[:, 0]) == {0}


@pytest.mark.parametrize(
    ("name", "encoder"), [("SMOTENC", OneHotEncoder), ("SMOTEN", OrdinalEncoder)]
)
def test_votes_use_no_encoder_and_only_the_count_of_a_search(name, encoder):
    table, search = (X * 2).round(), NearestNeighbors(n_neighbors=4, algorithm="no such search")
    given = ours(name, categorical_encoder=encoder(categories="no such value"), k_neighbors=search)
    assert same_bits(new(given, table), new(ours(name, k_neighbors=3), table))


def test_the_peer_orders_most_results_by_class():
    by_class = [
        name
        for name in ["RandomUnderSampler", *SEARCHING_UNDER]
        if np.count_nonzero(np.diff(theirs(name).fit_resample(X, y)[1])) == 1
    ]
    assert by_class == ["RandomUnderSampler", ENN, RENN, "AllKNN", "NearMiss"]


def test_a_frame_s_index():
    frame, sampler = pd.DataFrame(X, index=np.arange(N) + 500), ours("RandomUnderSampler")
    kept, _ = theirs("RandomUnderSampler").fit_resample(frame, y)
    assert kept.equals(frame.loc[kept.index])
    kept, _ = sampler.fit_resample(frame, y)
    assert kept.index.equals(pd.RangeIndex(50))
    assert same_bits(frame.loc[frame.index[sampler.sample_indices_]].to_numpy(), kept.to_numpy())


def test_the_peer_lets_a_class_vanish():
    assert set(theirs(ENN, sampling_strategy="all").fit_resample(*imbalanced((50, 1)))[1]) == {0}


def test_fewer_rows_than_n_neighbors():
    with pytest.raises(ValueError, match="n_neighbors"):
        theirs("NearMiss", n_neighbors=40).fit_resample(X, y)
    found, expected = (ours("NearMiss", n_neighbors=k).fit(X, y).sample_indices_ for k in (40, 25))
    assert same_bits(found, expected)


@pytest.mark.parametrize(("name", "step"), [("SMOTEENN", "enn"), ("SMOTETomek", "tomek")])
def test_combined_samplers(name, step):
    with pytest.raises(ValueError, match="smote"):
        theirs(name, smote=theirs("ADASYN")).fit_resample(X, y)
    with pytest.raises(ValueError, match=step):
        theirs(name, **{step: theirs("AllKNN")}).fit_resample(X, y)
    (peer := theirs(name)).fit_resample(X, y)
    sampler = ours(name, smote=gpusmote.ADASYN(), **{step: ours("AllKNN")}).fit(X, y)
    assert (peer.sampling_strategy_, sampler.sampling_strategy_) == ("auto", {1: 75})
    assert sampler.smote_.random_state == 0


def test_the_metric_of_the_cleaning_rule_s_vote():
    def kept(make, metric):
        no_editing = make("TomekLinks", sampling_strategy=[])
        search = NearestNeighbors(n_neighbors=3, metric=metric)
        return make(NCR, n_neighbors=search, edited_nearest_neighbours=no_editing).fit_resample(
            X, y
        )[0]

    assert same_bits(kept(theirs, "cosine"), kept(theirs, "euclidean"))
    assert not same_bits(kept(ours, "cosine"), kept(ours, "euclidean"))


def test_the_peer_s_batches_hold_no_new_row(recwarn):
    from imblearn.tensorflow import balanced_batch_generator

    def n_real_rows(generator, steps):
        rows = np.vstack([batch for batch, _ in itertools.islice(generator, 2 * steps)])
        return np.isin(rows[:, 0], X[:, 0]).sum(), len(rows)

    found = balanced_batch_generator(X, y, sampler=ours("SMOTE"), batch_size=50, random_state=0)
    assert n_real_rows(*found) == (400, 400) and not recwarn
    batches = gpusmote.balanced_batches(ours("SMOTE"), X, y, batch_size=50, random_state=0)
    generator, steps = (batch for _ in itertools.count() for batch in batches), len(batches)
    assert n_real_rows(generator, steps) == (2 * N, 400)


@pytest.mark.parametrize("name", [*LEFT_OUT, "FunctionSampler"])
def test_the_peer_s_other_samplers_follow_ours_in_a_pipeline(name):
    table, labels = imbalanced((20, 10))
    quick = {"estimator": LogisticRegression()} if name == "InstanceHardnessThreshold" else {}
    second = seeded(PEERS.get(name, imblearn.FunctionSampler), quick)
    first = ours("SMOTE", sampling_strategy=0.8)
    piped = imblearn.pipeline.make_pipeline(first, second).fit_resample(table, labels)
    assert all(map(same_bits, piped, second.fit_resample(*first.fit_resample(table, labels))))


@pytest.mark.parametrize("library", ["cuml", "sklearn"])
@pytest.mark.parametrize(
    ("name", "parameter"),
    [("SMOTE", "k_neighbors"), ("SVMSMOTE", "svm_estimator"), ("KMeansSMOTE", "kmeans_estimator")],
)
def test_only_cuml_is_given_device_arrays(emulator, library, name, parameter):
    given = []

    class Spy(BaseEstimator):
        __module__, n_neighbors, support_ = f"{library}.spy", 2, np.arange(N)

        def fit(self, points, *_):
            given.append(points)
            return np.zeros(len(points), int)

        fit_predict = predict = fit

        def kneighbors(self, points, **_):
            return np.tile([0, 1], (len(self.fit(points)), 1))

    sampler = ours(name, categorical_features=[3], **{parameter: Spy()})
    sampler.fit(emulator.put(X), emulator.put(y))
    assert {type(points) for points in given} == {
        (emulator.xp if library == "cuml" else np).ndarray
    }
    assert {points.shape[1] for points in given} == {3}
