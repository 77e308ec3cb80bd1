"""Plain references for the samplers' tests."""

import numpy as np
from scipy.spatial.distance import cdist


def neighbours(points, k, farthest=False):
    """Each point's k nearest others, by brute force."""
    distances = cdist(points, points) * (-1 if farthest else 1)
    np.fill_diagonal(distances, np.inf)
    return distances.argsort(kind="stable")[:, :k]


def neighbours_in_class(X, y, label, k, **options):
    """Input row -> the set of its neighbours in the class, as input rows."""
    rows = np.flatnonzero(y == label)
    return dict(zip(rows, map(set, rows[neighbours(X[rows], k, **options)]), strict=True))


def new_rows(place, sampler, X, y, n_new=3000, label=1):
    """Many new rows of one class, and their donors."""
    sampler.set_params(sampling_strategy={label: int((y == label).sum()) + n_new})
    if sampler.random_state is None:
        sampler.set_params(random_state=0)
    X_res, _ = place.resample(sampler, X, y)
    return X_res[len(X) :], place.get(sampler.sample_indices_)[len(X) :]


def edges_of(X, new, donors):
    """The partner and gap of each new row: the input row on the line from its donor through it."""
    steps, directions = new - X[donors], X - X[donors, None]
    lengths = np.maximum((directions**2).sum(axis=2), 1e-300)
    gaps = np.einsum("nd,nrd->nr", steps, directions) / lengths
    misses = np.linalg.norm(steps[:, None] - gaps[..., None] * directions, axis=2)
    partners = misses.argmin(axis=1)
    assert misses.min(axis=1).max() < 1e-9, "a new row lies on no edge"
    return partners, gaps[np.arange(len(new)), partners]


def partner_sets(donors, partners):
    return {donor: set(partners[donors == donor]) for donor in np.unique(donors)}
