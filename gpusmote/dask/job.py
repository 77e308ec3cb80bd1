"""What every task of a fit is told, and what the fit leaves on the workers."""

import pickle
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone

from gpusmote._utils import pickling
from gpusmote.backends import Array, HostArray
from gpusmote.containers import open_labels, take_rows
from gpusmote.containers.outlines import rows_of_each_type
from gpusmote.core.random import key_from
from gpusmote.core.sampler import BaseSampler, Fitted
from gpusmote.core.strategy import rows_to_add
from gpusmote.dask.containers import concatenate
from gpusmote.dask.graphs import merged
from gpusmote.dask.partitions import Partitions
from gpusmote.drafting import holding_warnings
from gpusmote.excerpts import fit_excerpt, telling_rows
from gpusmote.problem import Excerpt

BYTES_PER_LABEL = 8


@dataclass(frozen=True, eq=False)
class Rows:
    """Rows of X with their labels."""

    X: Any
    y: Any

    def take(self, rows: Array) -> "Rows":
        n_rows = len(self.X)
        return Rows(take_rows(self.X, rows, n_rows, "X"), take_rows(self.y, rows, n_rows, "y"))

    def followed_by(self, *others: "Rows") -> "Rows":
        parts = self, *others
        return Rows(concatenate(*(p.X for p in parts)), concatenate(*(p.y for p in parts)))


@dataclass(frozen=True, eq=False)
class Writer:
    """A fit. It is one value in the graph, which the tasks that write new partitions share."""

    fitted: Fitted
    warnings: list[str]

    def new_rows(self, span: slice) -> Any:
        return self.fitted.blueprint.write(span.start, span.stop)

    def new_labels(self, span: slice) -> Any:
        return self.fitted.write_labels(span.start, span.stop)

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled_writer, (pickling.dumps(self.fitted), self.warnings)


def _unpickled_writer(fitted: bytes, warnings: list[str]) -> Writer:
    return Writer(pickle.loads(fitted), warnings)


@dataclass(frozen=True, eq=False)
class Job:
    """All that could differ between two runs of a task is settled here, on the client."""

    sampler: BaseSampler  # its strategy is a dict of final counts
    key: int
    counts: list[int]  # of the sorted classes
    sizes: dict[Any, int]  # of those that gain rows
    n_new: int
    gather_limit: float

    @classmethod
    def of(cls, sampler: BaseSampler, data: Partitions, gather_limit: float) -> "Job":
        classes, counts, y = list(data.counts), list(data.counts.values()), None
        if callable(sampler.sampling_strategy):
            n_bytes = BYTES_PER_LABEL * sum(counts)
            require_within(gather_limit, n_bytes, "A callable sampling_strategy", "all of y")
            y = merged(concatenate, data.y).compute()
        added = rows_to_add(sampler.sampling_strategy, classes, counts, y)
        final = {classes[i]: counts[i] + n for i, n in added.items()}
        sizes = {classes[i]: counts[i] for i, n in added.items() if n}
        settled = clone(sampler).set_params(sampling_strategy=final, random_state=0)
        key = key_from(sampler.random_state)
        return cls(settled, key, counts, sizes, sum(added.values()), gather_limit)

    def require_room(self, n_bytes: float, what: str) -> None:
        require_within(self.gather_limit, n_bytes, type(self.sampler).__name__, what)

    def class_rows(self, y: Any) -> list[Array]:
        """Where each resampled class is among these labels."""
        labels = open_labels(y, self.sampler.n_jobs)
        places = [place for place, label in enumerate(labels.classes) if label in self.sizes]
        rows = labels.rows_of(places)
        found = dict.fromkeys(self.sizes, rows[:0])
        for place in places:
            count = labels.counts[place]
            found[labels.classes[place]], rows = rows[:count], rows[count:]
        return list(found.values())

    def telling_rows(self, rows: Rows) -> HostArray:
        by_type = rows_of_each_type(self.sampler._open(rows.X)[0])
        return np.union1d(telling_rows(self.sampler, rows.X, rows.y), by_type)

    def fit(self, rows: Rows, row_numbers: HostArray) -> Writer:
        sampler = clone(self.sampler)  # threads share the job
        with holding_warnings() as messages:
            fit_excerpt(sampler, rows.X, rows.y, Excerpt(row_numbers, self.counts, self.key))
        return Writer(sampler._fitted, messages)

    def require_sizes(self, sizes: Iterable[int]) -> None:
        require_unchanged(list(sizes) == list(self.sizes.values()))


def require_unchanged(is_unchanged: bool) -> None:
    if not is_unchanged:
        raise ValueError(
            "X and y gave other rows when they were computed again, as an unseeded sample or a "
            "shuffle can. Persist them first: X, y = dask.persist(X, y)."
        )


def require_within(limit: float, n_bytes: float, who: str, what: str) -> None:
    if n_bytes > limit:
        raise ValueError(
            f"{who} needs {what} on one machine: about {n_bytes:,.0f} bytes, but gather_limit is "
            f"{limit:,.0f}. Raise it if the machine has room for several times that."
        )
