"""SMOTE and the paper's other methods, each against its definition."""

import warnings

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.spatial.distance import cdist, pdist

import gpusmote
from gpusmote.backends.cpu import CpuBackend
from gpusmote.neighbors.index import NeighborIndex
from gpusmote.samplers.over import kmeans
from tests.catalogue import imbalanced, same_bits, samplers
from tests.samplers.reference import (
    edges_of,
    neighbours,
    neighbours_in_class,
    new_rows,
    partner_sets,
)

X, y = imbalanced((150, 40))


def test_smote_draws_edges_and_gaps_uniformly(place):
    new, donors = new_rows(place, gpusmote.SMOTE(), X, y)
    partners, gaps = edges_of(X, new, donors)
    assert partner_sets(donors, partners) == neighbours_in_class(X, y, 1, 5)
    assert stats.kstest(gaps, "uniform").pvalue > 1e-3
    assert stats.chisquare(np.unique(donors * 1000 + partners, return_counts=True)[1]).pvalue > 1e-3


def test_a_gap_per_feature_fills_the_box(place):
    new, donors = new_rows(place, gpusmote.SMOTE(k_neighbors=1, gap="feature"), X, y)
    nearest = neighbours_in_class(X, y, 1, 1)
    gaps = (new - X[donors]) / (X[[min(nearest[donor]) for donor in donors]] - X[donors])
    assert stats.kstest(gaps.ravel(), "uniform").pvalue > 1e-3
    assert np.abs(np.corrcoef(gaps.T) - np.eye(4)).max() < 0.07


def test_only_the_seeds_that_are_used_are_searched(monkeypatch):
    many = gpusmote.SMOTE(random_state=0).fit(X, y).sample(0, 3)[0]
    asked, search = [], CpuBackend.nearest

    def counted(self, queries, *rest):
        asked.append(len(queries))
        return search(self, queries, *rest)

    monkeypatch.setattr(CpuBackend, "nearest", counted)
    few = gpusmote.SMOTE(sampling_strategy={1: 43}, random_state=0).fit(X, y).sample()[0]
    assert same_bits(few, many) and asked == [3]


def test_missing_cells_count_as_the_mean_and_a_partners_gap_keeps_the_donors_value(place):
    X = np.array([[0, 0], [1, 10], [0.9, np.nan], [5, 5.2], *[[9, 9]] * 6])
    new, donors = new_rows(place, gpusmote.SMOTE(k_neighbors=1), X, np.arange(10) < 4, 200, True)
    assert (new[donors == 0, 1] == 0).all() and 0.8 < new[donors == 0, 0].max() < 0.9
    assert (np.isnan(new[:, 1]) == (donors == 2)).all() and new[donors == 2, 0].max() > 4


def test_flags_count_in_distances(place):
    X = np.array([[0, 0, 0], [1, 1, 1], [1, 0, 0], [0, 1, 1], *[[9, 0, 0]] * 6])
    new, donors = new_rows(place, gpusmote.SMOTE(k_neighbors=1), X, np.arange(10) < 4, 200, True)
    assert set(new[donors == 0, 0]) == {0, 1} and (new[:, 1:] == X[donors, 1:]).all()


def test_times_weigh_as_much_as_a_typical_column():
    ticks = (X[:, 3] * 1e13).astype(np.int64)
    frame = pd.DataFrame(X[:, :3]).assign(time=ticks.astype("M8[ns]"))
    sampler = gpusmote.SMOTE(sampling_strategy={1: 3040}, random_state=0).fit(frame, y)
    donors = sampler.sample_indices_[len(X) :]
    partners, _ = edges_of(X[:, :3], sampler.sample()[0].iloc[:, :3].to_numpy(), donors)
    spreads = X[y == 1].std(axis=0)
    scaled = X * [1, 1, 1, np.median(spreads[:3]) / spreads[3]]
    assert partner_sets(donors, partners) == neighbours_in_class(scaled, y, 1, 5)


@samplers(lambda entry: entry.can.searches or entry.name == "LeafSMOTE")
@pytest.mark.parametrize("size", [1, 2])
def test_a_tiny_class_gives_one_warning_that_names_it(entry, size):
    X, y = imbalanced((40, size))
    if entry.name in ("borderline-2", "LNSMOTE") and size == 2:
        X[y == 1] = [
            [0, 0, 0, 0],
            [9, 9, 9, 9],
        ]  # their partners may be any rows, but no seed is fit
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        entry.make().fit(X, np.array(["common", "rare"])[y])
    (warning,) = caught
    assert str(warning.message).startswith(f"Class 'rare' has {size} row")
    assert warning.filename == __file__


def test_host_data_goes_to_a_gpu_only_for_a_long_search(gpu, monkeypatch):
    wide, y = imbalanced(width=8)
    assert gpusmote.SMOTE().fit(wide, y).device_ == "cpu"
    monkeypatch.setattr("gpusmote.core.fit.GPU_WORK", 1000)
    assert gpusmote.SMOTE().fit(wide, y).device_ == "cuda:0"


def test_farthest(place):
    new, donors = new_rows(place, gpusmote.FarthestSMOTE(), X, y)
    expected = neighbours_in_class(X, y, 1, 5, farthest=True)
    assert partner_sets(donors, edges_of(X, new, donors)[0]) == expected


def test_smotesf_searches_the_telling_columns(place):
    shifted = X * [50, 1, 50, 1] + y[:, None] * [-40, 3, -40, 3]
    new, donors = new_rows(place, gpusmote.SMOTESF(), shifted, y)
    expected = neighbours_in_class(shifted[:, [1, 3]], y, 1, 5)
    assert partner_sets(donors, edges_of(shifted, new, donors)[0]) == expected


def safe_interval(seed_level, partner_level):
    if partner_level == 0:
        return 0, 0
    ratio = seed_level / partner_level
    return (0, 1 / ratio) if ratio >= 1 else (1 - ratio, 1)


def test_safe_level_gaps(place):
    levels = y[neighbours(X, 5)].sum(axis=1)
    new, donors = new_rows(place, gpusmote.SafeLevelSMOTE(), X, y)
    assert set(donors) == set(np.flatnonzero((y == 1) & (levels > 0)))
    moved = (new != X[donors]).any(axis=1)
    in_class = neighbours_in_class(X, y, 1, 5)
    assert set(donors[~moved]) == {
        p for p in set(donors) if any(levels[q] == 0 for q in in_class[p])
    }
    partners, gaps = edges_of(X, new[moved], donors[moved])
    low, high = np.transpose(list(map(safe_interval, levels[donors[moved]], levels[partners])))
    shares = (gaps - low) / (high - low)
    assert shares.min() > 0 and shares.max() < 1 and stats.kstest(shares, "uniform").pvalue > 1e-3


def test_lnsmote_cells_lie_in_the_boxes_of_its_edges(place):
    near = neighbours(X, 6)
    levels = y[near[:, :5]].sum(axis=1)
    new, donors = new_rows(place, gpusmote.LNSMOTE(), X, y)
    assert set(donors) == set(np.flatnonzero((y == 1) & (levels > 0)))
    for p in set(donors):
        rows, inside = new[donors == p], []
        for q in near[p, :5]:
            level = levels[q] if y[q] else y[near[q][near[q] != p][:5]].sum()
            low, high = np.multiply(safe_interval(levels[p], level), 1 if y[q] else level / 5)
            gaps = (rows - X[p]) / (X[q] - X[p])
            inside.append(((gaps >= low - 1e-9) & (gaps <= high + 1e-9)).all(axis=1))
            assert high == 0 or np.ptp(gaps[inside[-1]], axis=1).max() > (high - low) / 4
        assert np.any(inside, axis=0).all() and np.any(inside, axis=1).all()


def similarity_to_others(rows, X, y):
    ranges = np.ptp(X, axis=0)
    return 1 - cdist(rows / ranges, X[y == 0] / ranges, "cityblock").min(axis=1) / X.shape[1]


def test_rough_set_keeps_the_first_dissimilar_smote_rows(place):
    apart = X + 0.7 * y[:, None]
    new, _ = new_rows(place, gpusmote.SMOTERSB(), apart, y, 200)
    candidates, _ = new_rows(place, gpusmote.SMOTE(), apart, y, 600)
    is_fit = similarity_to_others(candidates, apart, y) <= 0.9
    assert not is_fit[:200].all() and len(new) == 200
    assert set(map(bytes, new)) <= set(map(bytes, candidates[is_fit]))


def test_rough_set_says_when_it_falls_short(place):
    with pytest.warns(UserWarning, match="of 200 new rows are unlike"):
        new, _ = new_rows(place, gpusmote.SMOTERSB(), X, y, 200)
    candidates, _ = new_rows(place, gpusmote.SMOTE(), X, y, 600)
    least = np.sort(similarity_to_others(candidates, X, y))[:200]
    np.testing.assert_allclose(np.sort(similarity_to_others(new, X, y)), least)


def ball_coordinates(place, **parameters):
    """New rows in their balls: their parts along the axis and across it, in radii."""
    sampler = gpusmote.GeometricSMOTE(clip=False, k_neighbors=1, **parameters)
    new, donors = new_rows(place, sampler, X, y)
    allowed = {"minority": y == 1, "majority": y == 0, "combined": y >= 0}[
        sampler.selection_strategy
    ]
    distances = np.where(allowed, cdist(X, X), np.inf)
    np.fill_diagonal(distances, np.inf)
    axes = (X[distances.argmin(axis=1)] - X)[donors]
    radii = np.linalg.norm(axes, axis=1, keepdims=True)
    points = (new - X[donors]) / radii
    along = (points * axes / radii).sum(axis=1)
    return along, np.linalg.norm(points - along[:, None] * axes / radii, axis=1)


@pytest.mark.parametrize("strategy", ["combined", "minority", "majority"])
def test_geometric_rows_are_uniform_in_the_ball(place, strategy):
    along, across = ball_coordinates(place, selection_strategy=strategy, truncation_factor=0)
    assert stats.kstest(np.hypot(along, across) ** 4, "uniform").pvalue > 1e-3
    assert abs(along.mean()) < 0.03 and along.std() == pytest.approx(6**-0.5, rel=0.05)


@pytest.mark.parametrize(("truncation", "low", "high"), [(1, 0, 1), (0.6, -0.4, 1), (-1, -1, 0)])
def test_geometric_truncation_and_deformation(place, truncation, low, high):
    along, across = ball_coordinates(place, truncation_factor=truncation, deformation_factor=0.75)
    assert low - 1e-9 <= along.min() < low + 0.1 and high - 0.1 < along.max() <= high + 1e-9
    assert 0.24 < across.max() <= 0.25


def test_asuwo_skips_noise_and_never_bridges_the_other_class(place):
    rng = np.random.default_rng(0)
    blobs = [(0, 4), (20, 4), (10, 60), (100, 60), (100, 1), (300, 30)]
    X = np.vstack([rng.normal([centre, 0], 0.5, (n, 2)) for centre, n in blobs])
    y = np.repeat([1, 1, 0, 0, 1, 1], [n for _, n in blobs])
    new, _ = new_rows(place, gpusmote.ASUWO(), X, y)
    # The far blob has no error, and so no share. Plain SMOTE would cross from 0 to 20.
    assert set((new[:, 0] / 5).round() * 5) == {0, 20}


def test_asuwo_refuses_a_large_class():
    with pytest.raises(ValueError, match="up to 10,000 rows, but class 1 has 10,001"):
        gpusmote.ASUWO().fit(*imbalanced((20_000, 10_001)))


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("largest", [30, 150])
@pytest.mark.parametrize("kind", [gpusmote.ADASYN, gpusmote.BorderlineSMOTE, gpusmote.LNSMOTE])
def test_many_classes_share_a_search_and_get_the_same_rows(place, kind, largest, monkeypatch):
    X, y = imbalanced((largest, *range(12, 18)))
    searches, search = [], NeighborIndex._search_expected
    monkeypatch.setattr(
        NeighborIndex, "_search_expected", lambda *given: searches.append(1) or search(*given)
    )
    shared = place.resample(kind(random_state=0), X, y)[0]
    monkeypatch.setattr("gpusmote.core.context.FEW_CLASSES", 10)
    assert same_bits(shared, place.resample(kind(random_state=0), X, y)[0])
    assert len(searches) == 1 + (kind is gpusmote.LNSMOTE)


@pytest.mark.parametrize(("n_rows", "error"), [(2, 1e-12), (7, 1e-12), (256, 1e-12), (900, 0.01)])
def test_a_cluster_s_mean_distance(place, n_rows, error):
    points = np.random.default_rng(0).normal(size=(n_rows, 3))
    found = kmeans._mean_distance(place.backend, place.put(points))
    assert found == pytest.approx(pdist(points).mean(), rel=error)
