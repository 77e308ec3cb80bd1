"""MLSMOTE: the rows that have a rare label are a class, though such classes overlap."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.sparse import issparse

from gpusmote._utils.blocks import Segments
from gpusmote.backends import Array, to_host
from gpusmote.containers.labels import LabelRows, Labels
from gpusmote.core.capabilities import Reads, Targets
from gpusmote.core.job import Counts
from gpusmote.core.parameters import NONE, SIZES, Rule, estimator, one_of, parameter
from gpusmote.core.plans import EdgePlan, Plan
from gpusmote.core.random import Runs
from gpusmote.core.strategy import rows_to_add, share_of
from gpusmote.core.targets import RealTargets
from gpusmote.samplers.targets.base import FOR_CLASSES, TargetSampler

WITHIN_A_CLASS = Rule(
    "a gpusmote over-sampler that does not read the whole table, such as SMOTE or CrossoverSMOTE",
    lambda value: FOR_CLASSES.accepts(value) and value.capabilities.reads < Reads.TABLE,
)


@estimator
class MLSMOTE(TargetSampler):
    """Oversample the rare labels of a label matrix.

    A label's imbalance ratio is the commonest label's count over its own, and it is rare if that is
    above the mean of all labels. Its new rows are made among the rows that have it. Each gets the
    labels that more than half of its donor and the donor's neighbours have.

    Parameters
    ----------
    sampler : over-sampler or None, default=None
        It makes the rows, with each setting of this one that it leaves at its default. None means
        ``SMOTE``, and ``RandomOverSampler()`` gives plain copies. A row that is not one step to a
        neighbour has its donor's labels.
    k_neighbors : int or estimator, default=5
        Of the default sampler.
    sampling_strategy : "auto", float, dict or callable, default="auto"
        "auto" makes as many new rows for each rare label as have it. A float brings each rare label
        to that share of the commonest, and a dict gives any labels' final counts. A label also
        gains from the rows that are made for others, which these do not count.

    Attributes
    ----------
    sampling_strategy_ : dict
        Label, by its column's name or else its position -> rows made for it.

    References
    ----------
    Charte, Rivera, del Jesus and Herrera (2015). MLSMOTE: approaching imbalanced multilabel
    learning through synthetic instance generation. Knowledge-Based Systems 89.

    Examples
    --------
    >>> X = np.linspace(0, 1, 100).reshape(-1, 1)
    >>> Y = np.hstack([X < 0.5, X > 0.4, X > 0.9])
    >>> Y.sum(axis=0), MLSMOTE(random_state=0).fit_resample(X, Y)[1].sum(axis=0)
    (array([50, 60, 10]), array([50, 70, 20]))
    """

    sampler: Any = parameter(default=None, allowed=NONE | WITHIN_A_CLASS, kw_only=False)
    sampling_strategy: Any = parameter(default="auto", allowed=one_of("auto") | SIZES)

    _targets = Targets.MULTI_LABEL

    def _classes(self, y: LabelRows) -> Labels:
        with y.frame.home.activate():
            numbers = y.numbers()
            cells = numbers.data if issparse(numbers) else numbers
            if numbers.shape[1] < 2 or not bool(((cells == 0) | (cells == 1)).all()):
                raise ValueError(
                    "MLSMOTE needs y to have a column of 0 and 1 for each of two or more labels. "
                    "scikit-learn's MultiLabelBinarizer makes one from lists of labels."
                )
            return LabelColumns(y, numbers != 0)

    def _resolve_strategy(self, counts: Counts, y: Any) -> Counts:
        strategy, most = self.sampling_strategy, max(counts.values())
        if not (isinstance(strategy, str) or np.isscalar(strategy)):
            return rows_to_add(strategy, counts, y)
        mean_ratio = np.mean([most / size for size in counts.values()])
        rare = {label: size for label, size in counts.items() if most / size > mean_ratio}
        if isinstance(strategy, str):
            return rare
        return {label: max(0, share_of(most, strategy) - size) for label, size in rare.items()}


class LabelColumns(Labels):
    """Each label that some row has is a class, and a row may be in any number of them."""

    def __init__(self, rows: LabelRows, flags: Array) -> None:
        self.rows, self.home, (self.n_rows, width) = rows, rows.frame.home, flags.shape
        self.targets = RealTargets(flags, self.home, _voted, {})
        self.flags, names = flags.tocsc() if issparse(flags) else flags, rows.frame.names
        keys = names if names and len(set(names)) == width else range(width)
        self.positions = dict(zip(keys, range(width), strict=True))
        sizes = to_host(flags.sum(axis=0)).tolist()
        self.counts = {key: size for key, size in zip(keys, sizes, strict=True) if size}
        if not self.counts:
            raise ValueError("No row of y has any label.")

    def rows_of(self, classes: Sequence[Any]) -> tuple[Array, Segments]:
        if full := [label for label in classes if self.counts[label] == self.n_rows]:
            raise ValueError(f"Every row has label {full[0]!r}, so it cannot be made more common.")
        positions = np.array([self.positions[label] for label in classes], np.int64)
        with self.home.activate():
            rows = self.flags[:, self.home.asarray(positions)].T.nonzero()[1].astype(np.int64)
        return rows, Segments(self.counts[label] for label in classes)


def _voted(plan: Plan, runs: Runs, source: Array, donors: Array) -> Array:
    """The labels of new rows."""
    if not isinstance(plan, EdgePlan):
        return source[donors]
    neighbors = plan.partners[plan.donors.draw(runs)[0]]
    dtype = np.min_scalar_type(n_voters := 1 + neighbors.shape[1])
    votes = sum((source[rows] for rows in neighbors.T), start=source[donors].astype(dtype))
    return votes > n_voters // 2
