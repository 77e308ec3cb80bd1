"""The drop-in samplers against imbalanced-learn, in all that is not random."""

import inspect
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.cluster import KMeans
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import NearestNeighbors

import gpusmote
from tests.catalogue import imbalanced
from tests.samplers.reference import edges_of, new_rows

peer = pytest.importorskip("imblearn.over_sampling")

X, y = imbalanced((150, 40))


def their_rows(sampler, X=X, y=y, n_new=3000):
    sampler.set_params(sampling_strategy={1: int((y == 1).sum()) + n_new}, random_state=0)
    return sampler.fit_resample(X, y)[0][len(X) :]


def lines(new):
    """For each new row, the two input rows on whose line it lies."""
    rows = np.flatnonzero(y == 1)
    directions, steps = X - X[rows, None], new[:, None] - X[rows]
    units = directions / np.maximum(np.linalg.norm(directions, axis=2, keepdims=True), 1e-300)
    cosines = np.einsum("nsd,srd->nsr", steps / np.linalg.norm(steps, axis=2, keepdims=True), units)
    seeds, partners = np.divmod(np.abs(cosines).reshape(len(new), -1).argmax(axis=1), len(X))
    return [frozenset(pair) for pair in zip(rows[seeds], partners, strict=True)]


@pytest.mark.parametrize("name", peer.__all__)
def test_every_parameter_is_there_with_its_default(name):
    ours = inspect.signature(getattr(gpusmote, name)).parameters
    for parameter in inspect.signature(getattr(peer, name)).parameters.values():
        assert ours[parameter.name].kind == parameter.kind
        assert parameter.default in (ours[parameter.name].default, parameter.empty)


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("SMOTE", {}),
        ("SMOTE", {"k_neighbors": NearestNeighbors(n_neighbors=4, metric="chebyshev")}),
        ("BorderlineSMOTE", {}),
        ("BorderlineSMOTE", {"kind": "borderline-2"}),
        ("BorderlineSMOTE", {"kind": "borderline-2", "m_neighbors": 4}),
        ("ADASYN", {"n_neighbors": 3}),
        ("SVMSMOTE", {"k_neighbors": 2}),
        (
            "KMeansSMOTE",
            {"kmeans_estimator": KMeans(4, random_state=0), "cluster_balance_threshold": 0.2},
        ),
    ],
)
def test_new_rows_lie_on_the_same_edges(place, name, parameters):
    published = {"clip": False} if name == "SVMSMOTE" else {}
    ours, _ = new_rows(place, getattr(gpusmote, name)(**parameters, **published), X, y)
    assert set(lines(ours)) == set(lines(their_rows(getattr(peer, name)(**parameters))))


def test_the_same_rows_are_in_danger(place):
    X, y = imbalanced()
    ours = gpusmote.BorderlineSMOTE().fit(place.put(X), place.put(y)).in_danger_indices
    theirs = peer.BorderlineSMOTE()
    theirs.fit_resample(X, y)
    assert {label: place.get(rows).tolist() for label, rows in ours.items()} == {
        label: rows.tolist() for label, rows in theirs.in_danger_indices.items()
    }


def test_adasyn_weights_seeds_by_their_outsiders(place):
    _, donors = new_rows(place, gpusmote.ADASYN(), X, y, 20_000)
    near = NearestNeighbors(n_neighbors=5).fit(X).kneighbors(return_distance=False)
    weights = (y[near] != 1).sum(axis=1) * (y == 1)
    drawn = np.bincount(donors, minlength=len(y))
    assert not drawn[weights == 0].any()
    expected = weights[weights > 0] / weights.sum() * len(donors)
    assert stats.chisquare(drawn[weights > 0], expected).pvalue > 1e-3


@pytest.mark.parametrize("size", [30, 700])
def test_kmeans_gives_clusters_the_same_shares(place, size):
    rng = np.random.default_rng(0)
    blobs = [(0, 1.0, size), (100, 1.1, size), (200, 0.9, 2 * size), (300, 1.0, 5 * size)]
    X = np.vstack([rng.normal(centre, spread, (n, 3)) for centre, spread, n in blobs])
    y = (X[:, 0] < 250).astype(int)
    kmeans = KMeans(4, random_state=0)
    ours, _ = new_rows(place, gpusmote.KMeansSMOTE(kmeans_estimator=kmeans), X, y, 20_000)
    theirs = their_rows(peer.KMeansSMOTE(kmeans_estimator=kmeans), X, y, 20_000)
    shares = [
        np.histogram(rows[:, 0], [-50, 50, 150, 250])[0] / len(rows) for rows in (ours, theirs)
    ]
    np.testing.assert_allclose(*shares, atol=0.02)


def test_svmsmote_goes_outwards_only_from_safe_support_vectors(place):
    sampler = gpusmote.SVMSMOTE(out_step=0.25, clip=False)
    new, donors = new_rows(place, sampler, X, y)
    _, gaps = edges_of(X, new, donors)
    near = NearestNeighbors(n_neighbors=10).fit(X).kneighbors(return_distance=False)
    assert ((gaps < 0) == ((y[near] != 1).sum(axis=1) < 5)[donors]).all()
    assert -0.25 <= gaps.min() < -0.24 and set(donors) <= set(sampler.svm_estimator_.support_)
    with pytest.raises(ValueError, match="must set support_"):
        gpusmote.SVMSMOTE(svm_estimator=LogisticRegression()).fit(X, y)


def test_borderline_2_goes_at_most_half_way_to_an_outsider(place):
    new, donors = new_rows(place, gpusmote.BorderlineSMOTE(kind="borderline-2"), X, y)
    partners, gaps = edges_of(X, new, donors)
    assert 0.49 < gaps[y[partners] == 0].max() <= 0.5 and gaps[y[partners] == 1].max() > 0.95


def test_smotenc_has_the_same_edges_and_votes(place):
    mixed = np.hstack([X, np.random.default_rng(0).integers(0, 2, (len(X), 2)) * 7])
    ours, _ = new_rows(place, gpusmote.SMOTENC([4, 5]), mixed, y)
    theirs = their_rows(peer.SMOTENC([4, 5]), mixed)  # five voters and two values never tie
    found = [
        set(zip(lines(rows[:, :4]), map(tuple, rows[:, 4:]), strict=True))
        for rows in (ours, theirs)
    ]
    assert found[0] == found[1]


@pytest.mark.parametrize("n_classes", [2, 4])
def test_smoten_votes_among_the_nearest_by_value_difference(place, n_classes):
    from imblearn.metrics.pairwise import ValueDifferenceMetric

    rng = np.random.default_rng(0)
    X, y = rng.integers(0, 3, (200, 12)), rng.integers(0, n_classes, 200)
    new, donors = new_rows(place, gpusmote.SMOTEN(k_neighbors=4), X, y, 300)
    distances = ValueDifferenceMetric().fit(X, y).pairwise(X, X[y == 1])
    for row, donor in zip(new, donors, strict=True):
        voters = X[y == 1][distances[donor].argsort()[:5]]
        assert row.tolist() == [Counter(column).most_common(1)[0][0] for column in voters.T]


@pytest.mark.parametrize("name", ["BorderlineSMOTE", "ADASYN", "SVMSMOTE", "KMeansSMOTE"])
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_well_separated_classes_get_the_exact_count(place, name):
    _, y_res = place.resample(getattr(gpusmote, name)(), X + 100 * y[:, None], y)
    assert np.bincount(y_res).tolist() == [150, 150]


def test_adasyn_adds_just_three_rows(place):
    assert len(new_rows(place, gpusmote.ADASYN(), X, y, 3)[0]) == 3


def test_smotenc_invents_no_category_beside_tiny_numbers():
    levels = np.where(y == 1, np.where(X[:, 0] > 1, "b", "c"), "a")
    frame = pd.DataFrame({"tiny": X[:, 1] * 1e-9, "level": levels})
    X_res, y_res = gpusmote.SMOTENC(["level"], random_state=0).fit_resample(frame, y)
    assert set(X_res["level"][y_res == 1]) == {"b", "c"}
