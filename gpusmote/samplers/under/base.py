"""What the methods that drop rows have in common."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from gpusmote.backends import Array, to_host
from gpusmote.core import parameters
from gpusmote.core.capabilities import Capabilities, Reads
from gpusmote.core.context import Fit, Outcome
from gpusmote.core.job import Counts
from gpusmote.core.parameters import Rule, estimator, one_of, parameter
from gpusmote.core.sampler import BaseSampler
from gpusmote.core.strategy import UNDER_NAMES, Strategy, rows_to_keep
from gpusmote.neighbors.index import NeighborIndex

SEARCHES_TABLE = Capabilities(
    searches=Reads.TABLE, sparse=True, needs_numbers=True, adds_rows=False
)
CLASSES = Rule("a list of classes", lambda value: isinstance(value, list))


@estimator
class UnderSampler(BaseSampler):
    """A sampler that cuts classes down to the sizes that it is given.

    Parameters
    ----------
    sampling_strategy : str, float, dict or callable, default="auto"
        Which classes are cut, and to what size. "auto" or "not minority" cuts every other class to
        the size of the rarest, and "majority", "not majority" and "all" name other classes to cut
        so. A float is the rarest class's size as a share of the others'. A dict gives final counts
        by class, and a callable makes such a dict from y.

    Attributes
    ----------
    sampling_strategy_ : dict
        Class -> rows to keep.
    sample_indices_ : array
        The kept rows, ascending.
    """

    sampling_strategy: Strategy = parameter(
        default="auto", allowed=one_of(*UNDER_NAMES) | parameters.SIZES
    )

    capabilities = SEARCHES_TABLE
    _sampling_type = "under-sampling"  # imbalanced-learn's ensembles read this

    def _resolve_strategy(self, counts: Counts, y: Any) -> Counts:
        return rows_to_keep(self.sampling_strategy, counts, y)


@estimator
class CleaningSampler(UnderSampler):
    """A sampler that drops the rows which break its rule, however many they are.

    Parameters
    ----------
    sampling_strategy : str or list, default="auto"
        The classes to clean: "auto" or "not minority" for all but the rarest, "majority",
        "not majority", "all", or a list of them.

    Attributes
    ----------
    sampling_strategy_ : dict
        Its keys are the classes that were cleaned.
    """

    sampling_strategy: Any = parameter(default="auto", allowed=one_of(*UNDER_NAMES) | CLASSES)
    metric: str = parameter(default="euclidean", allowed=parameters.METRIC)

    _sampling_type = "clean-sampling"


class Remaining:
    """The rows of a table that have not been dropped yet."""

    def __init__(self, fit: Fit) -> None:
        if not len(fit.schema.measured):
            raise ValueError(
                f"X has no numeric column, and {type(fit.job.sampler).__name__} measures distances "
                "on those alone. Encode the categories as numbers, or use RandomUnderSampler."
            )
        self.fit, self.xp, self.classes = fit, fit.backend.xp, fit.class_indices
        self.index: NeighborIndex = fit.index
        self.counts = dict(fit.job.counts)
        self.places = {label: place for place, label in enumerate(self.counts)}
        self.is_kept = self.xp.ones(fit.job.n_rows, bool)

    def is_among(self, labels: Iterable[Any]) -> Array:
        """For each row of the table, whether it is kept and has one of these labels."""
        is_named = np.zeros(len(self.counts), bool)
        is_named[[self.places[label] for label in labels]] = True
        return self.fit.backend.asarray(is_named)[self.classes] & self.is_kept

    def rows_of(self, labels: Iterable[Any]) -> Array:
        return self.xp.flatnonzero(self.is_among(labels))

    def rarest(self) -> Any:
        """Of several classes as rare, imbalanced-learn takes the one that comes first in y."""
        fewest = min(self.counts.values())
        tied = [label for label, size in self.counts.items() if size == fewest]
        if len(tied) == 1:
            return tied[0]
        return list(self.counts)[int(self.classes[self.rows_of(tied)[0]])]

    def drop(self, rows: Array) -> None:
        self.is_kept[rows], job = False, self.fit.job
        sizes = to_host(self.xp.bincount(self.classes, self.is_kept)).astype(np.int64)
        self.counts = dict(zip(self.counts, sizes.tolist(), strict=True))
        if not self.counts[label := min(self.counts, key=self.counts.__getitem__)]:
            raise ValueError(
                f"{type(job.sampler).__name__} would drop all {job.counts[label]} "
                f"row(s) of class {label!r}, which lie among other classes. Leave the class out of "
                "sampling_strategy, or use a milder rule such as kind_sel='mode'."
            )

    def outcome(self, attributes: Mapping[str, Any] | None = None) -> Outcome:
        return Outcome(kept=self.xp.flatnonzero(self.is_kept), attributes=attributes or {})
