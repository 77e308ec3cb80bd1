"""imbalanced-learn at its best. Its default search is a tree on one core, up to 15 columns."""

import math
from time import perf_counter

from scipy.sparse import issparse
from sklearn.base import clone
from sklearn.neighbors import NearestNeighbors

MOST_TREE_COLUMNS = 15  # on more, scikit-learn already uses brute force, on all cores
MOST_TRIAL_ROWS = 50_000
NEIGHBOR_COUNTS = ("k_neighbors", "m_neighbors", "n_neighbors")
KEEP_THEIR_SEARCH = ("SMOTEN", "SMOTENC", "NeighbourhoodCleaningRule")  # an estimator changes it
SEARCHES = ({"algorithm": "kd_tree", "n_jobs": -1}, {"algorithm": "brute"})


def _with_search(sampler, search):
    from imblearn.over_sampling import SMOTE
    from imblearn.under_sampling import EditedNearestNeighbours

    name, parameters = type(sampler).__name__, sampler.get_params()
    if name == "SMOTEENN":
        steps = {
            "smote": SMOTE(random_state=sampler.random_state),
            "enn": EditedNearestNeighbours(sampling_strategy="all"),
        }
        return clone(sampler).set_params(**{k: _with_search(s, search) for k, s in steps.items()})
    itself = name != "NearMiss"  # the others find each row among its own neighbours
    estimators = {
        count: NearestNeighbors(n_neighbors=parameters[count] + itself, **search)
        for count in NEIGHBOR_COUNTS
        if count in parameters and name not in KEEP_THEIR_SEARCH
    }
    return clone(sampler).set_params(**estimators) if estimators else None


def _seconds(sampler, X, y):
    start = perf_counter()
    try:
        sampler.fit_resample(X, y)
    except (ValueError, RuntimeError):  # it refuses tiny or separate classes
        return math.inf
    return perf_counter() - start


def at_its_best(sampler, X, y):
    """The peer with the jobs and the search that are fastest in a trial on these rows."""
    settings = [sampler]
    if "n_jobs" in sampler.get_params():
        settings.append(clone(sampler).set_params(n_jobs=-1))
    if not issparse(X) and X.shape[1] <= MOST_TREE_COLUMNS:
        settings += filter(None, [_with_search(settings[-1], search) for search in SEARCHES])
    if len(settings) == 1:
        return sampler
    step = -(-len(y) // MOST_TRIAL_ROWS)
    if step > 1:  # brute force is quadratic, so its trial counts for more
        return min(
            settings[1:],
            key=lambda peer: _seconds(peer, X[::step], y[::step]) * step ** ("brute" in repr(peer)),
        )
    return min(settings, key=lambda peer: _seconds(peer, X, y))
