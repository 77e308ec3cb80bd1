"""The neighbourhood cleaning rule: editing, and clearing the ground around misjudged rare rows."""

from typing import Any

from sklearn.base import clone

from gpusmote._utils import estimators
from gpusmote.backends import Array
from gpusmote.containers.wrappers import unwrap
from gpusmote.core import parameters
from gpusmote.core.context import Fit, Outcome
from gpusmote.core.parameters import (
    NONE,
    estimator,
    has_methods,
    number,
    parameter,
)
from gpusmote.neighbors.index import Neighbors
from gpusmote.samplers.under.base import CleaningSampler, Remaining
from gpusmote.samplers.under.editing import EditedNearestNeighbours, commonest


@estimator
class NeighbourhoodCleaningRule(CleaningSampler):
    """Edit the large classes, and drop the neighbours that outvote a row of the rarest one.

    Parameters
    ----------
    edited_nearest_neighbours : sampler or None, default=None
        What does the editing. None means ``EditedNearestNeighbours(kind_sel="mode")``, with this
        sampler's strategy and neighbours.
    n_neighbors : int or estimator, default=3
        A classifier, such as ``KNeighborsClassifier``, also casts the vote.
    threshold_cleaning : float, default=0.5
        A class loses the neighbours of rare rows only if it is larger than this times the rarest.

    Attributes
    ----------
    classes_to_clean_ : list
        The classes that passed the threshold, sorted.

    References
    ----------
    Laurikkala (2001). Improving identification of difficult small classes by balancing class
    distribution. Artificial Intelligence in Medicine in Europe, LNCS 2101.

    Examples
    --------
    >>> X, y = [[0], [1], [2], [3], [10], [11], [13], [16]], [0, 0, 0, 0, 0, 1, 0, 0]
    >>> NeighbourhoodCleaningRule().fit_resample(X, y)[0]
    [[0], [1], [2], [3], [11]]
    """

    edited_nearest_neighbours: Any = parameter(
        default=None, allowed=NONE | has_methods("fit_resample")
    )
    n_neighbors: Neighbors = parameter(default=3, allowed=parameters.NEIGHBORS)
    threshold_cleaning: float = parameter(default=0.5, allowed=number(0))

    def _resample(self, fit: Fit) -> Outcome:
        remaining, counts = Remaining(fit), fit.job.counts
        rarest = remaining.rarest()
        least = counts[rarest] * self.threshold_cleaning
        cleaned = [label for label in fit.job.strategy if counts[label] > least]
        voters = self._wrong_voters(remaining, remaining.rows_of([rarest])).ravel()
        voters = voters[remaining.is_among(cleaned)[voters]]
        remaining.drop(remaining.xp.concatenate([self._edited_out(remaining), voters]))
        return remaining.outcome({"classes_to_clean_": cleaned})

    def _wrong_voters(self, remaining: Remaining, rows: Array) -> Array:
        """The neighbours of those of these rows that a vote gives another class."""
        xp, classes, neighbors = remaining.xp, remaining.classes, self.n_neighbors
        if hasattr(neighbors, "predict"):
            backend, points = remaining.fit.backend, remaining.index.points
            estimators.call(voter := clone(neighbors), "fit", points, classes)
            voted = estimators.indices_from(
                estimators.call(voter, "predict", points[rows]), backend
            )
            _, found = estimators.call(
                voter, "kneighbors", points[rows], n_neighbors=voter.n_neighbors + 1
            )
            return backend.without(estimators.indices_from(found, backend), rows)[
                voted != classes[rows]
            ]
        lists = remaining.index.nearest(rows, neighbors)
        # As in imbalanced-learn, the row itself votes, in place of its farthest neighbour.
        voters = xp.hstack([rows[:, None], lists[:, :-1]])
        return lists[commonest(xp, classes[voters]) != classes[rows]]

    def _edited_out(self, remaining: Remaining) -> Array:
        if self.edited_nearest_neighbours is None:
            return EditedNearestNeighbours(
                sampling_strategy=self.sampling_strategy,
                n_neighbors=self.n_neighbors,
                kind_sel="mode",
            )._outliers(remaining)
        editor, (table, labels, _) = clone(self.edited_nearest_neighbours), remaining.fit.chunk
        with table.home.activate():
            editor.fit_resample(table.container(), labels.rows.container())
        is_dropped = remaining.is_kept.copy()
        is_dropped[remaining.fit.backend.asarray(unwrap(editor.sample_indices_, "rows")[0])] = False
        return remaining.xp.flatnonzero(is_dropped)
