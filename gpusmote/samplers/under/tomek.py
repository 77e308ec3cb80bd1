"""Tomek links: pairs of rows of different classes, each the other's nearest."""

from gpusmote.core.context import Fit, Outcome
from gpusmote.core.parameters import estimator
from gpusmote.neighbors.alike import nearest_or_alike
from gpusmote.samplers.under.base import CleaningSampler, Remaining


@estimator
class TomekLinks(CleaningSampler):
    """Drop each row whose nearest row has another class, and has it for its own nearest.

    References
    ----------
    Tomek (1976). Two modifications of CNN. IEEE Transactions on Systems, Man, and Cybernetics
    6(11).

    Examples
    --------
    >>> X, y = [[0], [1], [5], [6], [9]], [0, 0, 0, 1, 1]
    >>> TomekLinks().fit_resample(X, y)[0]
    [[0], [1], [6], [9]]
    """

    def _resample(self, fit: Fit) -> Outcome:
        remaining, counts = Remaining(fit), fit.job.counts
        xp, index, classes = remaining.xp, remaining.index, remaining.classes
        # Every link has an end outside the largest class, so only those rows are searched from.
        largest = max(counts, key=counts.__getitem__)
        rows = remaining.rows_of(counts.keys() - {largest})
        partners = nearest_or_alike(index, classes, rows, 1)[:, 0]
        across = xp.flatnonzero(classes[partners] != classes[rows])
        rows, partners = rows[across], partners[across]
        if len(rows):
            mutual = xp.flatnonzero(index.nearest(partners, 1)[:, 0] == rows)
            ends = xp.concatenate([rows[mutual], partners[mutual]])
            remaining.drop(ends[remaining.is_among(fit.job.strategy)[ends]])
        return remaining.outcome()
