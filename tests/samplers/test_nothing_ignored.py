"""What a user passes either takes effect, or is spoken of."""

import warnings

import numpy as np
import pytest
from sklearn.compose import make_column_selector
from sklearn.neighbors import NearestNeighbors
from sklearn.svm import SVC

from gpusmote import SMOTE, SMOTEENN, SMOTEN, SMOTENC, GeometricSMOTE, NearMiss, RandomOverSampler
from gpusmote.core.parameters import IMBALANCED_LEARN_HOOKS
from tests.catalogue import OVER, imbalanced, same_bits

X, Y = imbalanced((150, 40), width=5)
X[:, 3], X[:, 4] = np.round(X[:, 3]), X[:, 4] > 0.5

OTHER_VALUES = {
    "sampling_strategy": 0.5,
    "random_state": 1,
    "categorical_features": [0],
    "continuous_features": [4],
    "k_neighbors": 3,
    "m_neighbors": 4,
    "n_neighbors": 3,
    "n_features": 1,
    "n_bins": 3,
    "n_rivals": 9,
    "keep_together": [[0, 1]],
    "metric": "cosine",
    "gap": "feature",
    "kind": "borderline-2",
    "shrinkage": 1.0,
    "svm_estimator": SVC(kernel="linear"),
    "out_step": 0.1,
    "kmeans_estimator": 3,
    "cluster_balance_threshold": 0.01,
    "density_exponent": 30,
    "selection_strategy": "majority",
    "truncation_factor": 0.0,
    "deformation_factor": 0.5,
    "threshold": 0.3,
}
CHANGE_NO_ROW = {"device", "n_jobs", "categorical_encoder"}
ALREADY_SO = {  # what these ask for holds with or without them
    (SMOTEN, "categorical_features"),
    (RandomOverSampler, "categorical_features"),
    (RandomOverSampler, "clip"),
    (OVER["crossover"], "continuous_features"),  # which here bears only on one-hot groups
}


@pytest.mark.parametrize("kind", OVER.values())
def test_every_parameter_changes_the_rows_or_warns(kind):
    several_clusters = {"cluster_balance_threshold": 0.2} if kind is OVER["kmeans"] else {}

    def outcome(**parameters):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            rows = kind(**{"random_state": 0, **several_clusters, **parameters}).fit_resample(X, Y)[
                0
            ]
        return rows.tobytes(), any("has no effect" in str(entry.message) for entry in caught)

    names = [
        n for n in kind().get_params() if n not in CHANGE_NO_ROW and (kind, n) not in ALREADY_SO
    ]
    usual, values = outcome(), OTHER_VALUES | {"clip": False}
    assert not usual[1] and not outcome(continuous_features="all")[1]
    assert [name for name in names if outcome(**{name: values[name]}) == usual] == []


def test_a_parameter_that_another_makes_idle_warns():
    with pytest.warns(UserWarning, match="k_neighbors has no effect"):
        GeometricSMOTE(selection_strategy="majority", k_neighbors=3).fit(X, Y)


@pytest.mark.parametrize("kind", [SMOTE, SMOTEENN, NearMiss])
def test_a_hook_of_imbalanced_learn_is_refused_even_from_a_mixin(kind):
    for hook in IMBALANCED_LEARN_HOOKS:
        mine = type("Mine", (type("Mixin", (), {hook: print}), kind), {})
        with pytest.raises(ValueError, match=f"Mine defines {hook}"):
            mine().fit_resample(X, Y)


def test_every_private_method_of_the_peer_s_samplers_is_known():
    peer = pytest.importorskip("imblearn.over_sampling")
    bases = {base for name in peer.__all__ for base in getattr(peer, name).__mro__}
    methods = {
        name
        for base in bases
        if base.__module__.startswith("imblearn.")
        for name, value in vars(base).items()
        if callable(value) and name.startswith("_") and not name.endswith("__")
    }
    assert methods - {"_more_tags"} <= set(IMBALANCED_LEARN_HOOKS)


@pytest.mark.parametrize("kind", [SMOTENC, SMOTEN])
def test_a_vote_refuses_a_metric_that_it_cannot_use(kind):
    def rows(neighbors):
        sampler = kind(categorical_features=[3], k_neighbors=neighbors, random_state=0)
        return sampler.fit_resample(X, Y)[0]

    assert same_bits(rows(NearestNeighbors(n_neighbors=4)), rows(3))
    for options in {"metric": "cosine"}, {"p": 1}, {"metric_params": {"w": np.arange(5)}}:
        with pytest.raises(ValueError, match="cannot use the metric"):
            rows(NearestNeighbors(**options))


def test_smotenc_without_categories_uses_the_metric():
    options = {"k_neighbors": NearestNeighbors(metric="cosine"), "random_state": 0}
    assert same_bits(*(kind(**options).fit_resample(X, Y)[0] for kind in (SMOTENC, SMOTE)))


@pytest.mark.parametrize("names", [list("abcde"), [4, 3, 2, 1, 0]])
def test_a_function_chooses_columns(names):
    frame = pytest.importorskip("pandas").DataFrame(X, columns=names).astype({names[3]: int})
    whole = make_column_selector(dtype_include="integer")
    kinds = SMOTENC(whole, continuous_features=lambda X: [4]).fit(frame, Y).column_kinds_
    assert list(kinds.values()) == ["continuous"] * 3 + ["category", "continuous"]
    with pytest.raises(ValueError, match="must return a list"):
        SMOTENC(lambda X: "d").fit(frame, Y)


def test_dask_asks_for_the_columns_themselves():
    arrays, dask = pytest.importorskip("dask.array"), pytest.importorskip("gpusmote.dask")
    with pytest.raises(ValueError, match="Give the columns themselves"):
        dask.fit_resample(SMOTENC(lambda X: [3]), *map(arrays.from_array, (X, Y)))
