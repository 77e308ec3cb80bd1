"""Editing: dropping the rows whose neighbours have another class, once or in several passes."""

from typing import Any

import numpy as np

from gpusmote.backends import Array
from gpusmote.core import parameters
from gpusmote.core.context import Fit, Outcome
from gpusmote.core.parameters import estimator, integer, one_of, parameter
from gpusmote.core.strategy import rows_to_keep
from gpusmote.neighbors.alike import nearest_or_alike
from gpusmote.neighbors.index import Neighbors, count_of
from gpusmote.samplers.under.base import CleaningSampler, Remaining


class Editor:
    """Passes of the rule. A row is searched again only when its list has too few kept rows left."""

    def __init__(self, remaining: Remaining, neighbors: Neighbors, kind_sel: str) -> None:
        self.remaining, self.neighbors, self.kind_sel = remaining, neighbors, kind_sel
        self.rows = remaining.xp.arange(0)  # those that have lists, ascending
        self.lists = remaining.xp.empty((0, 1), np.int64)
        self.labels: Any = None  # the classes of those rows

    def outliers(self, strategy: Any, k: int) -> Array:
        """The rows that a pass drops. The strategy names classes by their present sizes."""
        remaining, xp = self.remaining, self.remaining.xp
        k = min(k, sum(remaining.counts.values()) - 1)
        labels = list(rows_to_keep(strategy, remaining.counts))
        if labels != self.labels or hasattr(self.neighbors, "kneighbors"):
            self.labels, self.rows = labels, remaining.rows_of(labels)
            self.lists = self._search(self.rows)
        else:
            self._refresh(k)
        own, theirs = remaining.classes[self.rows], remaining.classes[self.lists[:, :k]]
        is_agreed = theirs[:, 0] == own
        for place in range(1, k):
            is_agreed &= theirs[:, place] == own
        doubtful = xp.flatnonzero(~is_agreed)
        if self.kind_sel == "mode":
            doubtful = doubtful[commonest(xp, theirs[doubtful]) != own[doubtful]]
        return self.rows[doubtful]

    def _refresh(self, k: int) -> None:
        """Leave out the rows that were dropped, and search where fewer than k then lead a list."""
        is_kept, xp = self.remaining.is_kept, self.remaining.xp
        stay = xp.flatnonzero(is_kept[self.rows])
        self.rows, self.lists = self.rows[stay], self.lists[stay]
        is_stale = ~is_kept[self.lists[:, 0]]
        for place in range(1, k):
            is_stale |= ~is_kept[self.lists[:, place]]
        stale = xp.flatnonzero(is_stale)
        is_gone = ~is_kept[lists := self.lists[stale]]
        self.lists[stale] = xp.take_along_axis(lists, xp.argsort(is_gone, 1, kind="stable"), 1)
        short = stale[(~is_gone).sum(axis=1) < k]
        found = self._search(self.rows[short])
        self.lists[short, : found.shape[1]] = found

    def _search(self, rows: Array) -> Array:
        remaining, xp = self.remaining, self.remaining.xp
        index, classes, kept = remaining.index, remaining.classes, xp.flatnonzero(remaining.is_kept)
        k = min(count_of(self.neighbors), len(kept) - 1)
        if not len(rows):
            return xp.empty((0, k), np.int64)
        if len(kept) < len(classes):
            index, classes, rows = index.of_rows(kept), classes[kept], xp.searchsorted(kept, rows)
        if hasattr(self.neighbors, "kneighbors"):
            return kept[index.nearest(rows, self.neighbors)]
        return kept[nearest_or_alike(index, classes, rows, k)]


def commonest(xp: Any, classes: Array) -> Array:
    """Of each row of the matrix. Ties go to the lowest."""
    classes = xp.sort(classes, axis=1)
    votes = xp.zeros(classes.shape, np.int32)
    for place in range(classes.shape[1]):
        votes += classes == classes[:, place, None]
    return xp.take_along_axis(classes, votes.argmax(axis=1)[:, None], 1)[:, 0]


@estimator
class EditingSampler(CleaningSampler):
    """A sampler that judges each row by its nearest neighbours.

    Parameters
    ----------
    n_neighbors : int or estimator, default=3
        An estimator's ``n_neighbors`` also counts the row itself.
    kind_sel : {"all", "mode"}, default="all"
        Whether a row needs all its neighbours to share its class, or only more than share another.
    """

    n_neighbors: Neighbors = parameter(default=3, allowed=parameters.NEIGHBORS)
    kind_sel: str = parameter(default="all", allowed=one_of("all", "mode"))


@estimator
class EditedNearestNeighbours(EditingSampler):
    """Drop each row whose nearest neighbours do not share its class.

    References
    ----------
    Wilson (1972). Asymptotic properties of nearest neighbor rules using edited data. IEEE
    Transactions on Systems, Man, and Cybernetics 2(3).

    Examples
    --------
    >>> X, y = [[0], [1], [2], [3], [10], [11], [12]], [0, 0, 0, 0, 1, 0, 1]
    >>> EditedNearestNeighbours().fit_resample(X, y)[0]
    [[0], [1], [2], [3], [10], [12]]
    """

    def _resample(self, fit: Fit) -> Outcome:
        remaining = Remaining(fit)
        remaining.drop(self._outliers(remaining))
        return remaining.outcome()

    def _outliers(self, remaining: Remaining) -> Array:
        editor = Editor(remaining, self.n_neighbors, self.kind_sel)
        return editor.outliers(self.sampling_strategy, count_of(self.n_neighbors))


@estimator
class RepeatedEditedNearestNeighbours(EditingSampler):
    """Edit until no row is dropped, or until another class falls below the rarest one's size.

    Parameters
    ----------
    max_iter : int, default=100
        The most passes.

    Attributes
    ----------
    n_iter_ : int
        The passes that ran.

    References
    ----------
    Tomek (1976). An experiment with the edited nearest-neighbor rule. IEEE Transactions on Systems,
    Man, and Cybernetics 6(6).

    Examples
    --------
    >>> X, y = [[0], [1], [2], [10], [14], [17], [18]], [0, 0, 0, 0, 0, 1, 1]
    >>> sampler = RepeatedEditedNearestNeighbours(n_neighbors=1)
    >>> sampler.fit_resample(X, y)[0], sampler.n_iter_
    ([[0], [1], [2], [17], [18]], 3)
    """

    max_iter: int = parameter(default=100, allowed=integer(1))

    def _resample(self, fit: Fit) -> Outcome:
        remaining = Remaining(fit)
        editor, rarest = Editor(remaining, self.n_neighbors, self.kind_sel), remaining.rarest()
        n_iter, is_done = 0, False
        while n_iter < self.max_iter and not is_done:
            remaining.drop(
                rows := editor.outliers(self.sampling_strategy, count_of(self.n_neighbors))
            )
            n_iter, is_done = n_iter + 1, not len(rows) or _has_new_minority(remaining, rarest)
        return remaining.outcome({"n_iter_": n_iter})


@estimator
class AllKNN(EditingSampler):
    """Edit by one neighbour, then by two, and so on up to ``n_neighbors``.

    Parameters
    ----------
    allow_minority : bool, default=False
        Whether to go on once another class has fallen below the rarest one's size.

    References
    ----------
    Tomek (1976). An experiment with the edited nearest-neighbor rule. IEEE Transactions on Systems,
    Man, and Cybernetics 6(6).

    Examples
    --------
    >>> X, y = [[0], [1], [2], [10], [14], [17], [18]], [0, 0, 0, 0, 0, 1, 1]
    >>> AllKNN(n_neighbors=2).fit_resample(X, y)[0]
    [[0], [1], [2], [17], [18]]
    """

    allow_minority: bool = parameter(default=False, allowed=parameters.BOOL)

    def _resample(self, fit: Fit) -> Outcome:
        remaining = Remaining(fit)
        editor, rarest = Editor(remaining, self.n_neighbors, self.kind_sel), remaining.rarest()
        for k in range(1, min(count_of(self.n_neighbors), fit.job.n_rows) + 1):
            remaining.drop(editor.outliers(self.sampling_strategy, k))
            if not self.allow_minority and _has_new_minority(remaining, rarest):
                break
        return remaining.outcome()


def _has_new_minority(remaining: Remaining, rarest: Any) -> bool:
    fewest = remaining.fit.job.counts[rarest]
    return any(size < fewest for label, size in remaining.counts.items() if label != rarest)
