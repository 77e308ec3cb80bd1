"""Fitting a table that is too large to hold, from the rows of it that a sampler really reads.

The excerpt holds the rows of ``rows_needed``, and ``telling_rows`` of every piece of the table.
The fitted sampler then gives the same new rows as one fitted on the whole.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gpusmote.backends import HostArray, to_host
from gpusmote.containers import open_labels
from gpusmote.containers.witnesses import witnesses
from gpusmote.core.sampler import BaseSampler
from gpusmote.problem import Excerpt


def telling_rows(sampler: BaseSampler, X: Any, y: Any) -> HostArray:
    """Of a piece that is not empty: a row of each class, and rows that show the columns' kinds."""
    labels = open_labels(y, sampler.n_jobs)
    firsts = np.cumsum([0, *labels.counts[:-1]])
    with labels.home.activate():
        rows = labels.rows_of(list(range(len(firsts))))[labels.home.asarray(firsts)]
        return np.union1d(to_host(rows), witnesses(sampler._open(X)[0]))


def rows_needed(sampler: BaseSampler, class_rows: Sequence[HostArray], n_rows: int) -> HostArray:
    """Given each resampled class's ascending row numbers, all the rows that the plans will read."""
    others = [sampler._other_rows(np, rows, n_rows) for rows in class_rows]
    return np.unique(np.concatenate([np.empty(0, np.int64), *class_rows, *others]))


def fit_excerpt(sampler: BaseSampler, X: Any, y: Any, excerpt: Excerpt) -> None:
    """Fit for ``sample``. A callable strategy would see only the excerpt's labels."""
    assert not sampler._reads_all_rows
    sampler._fit(X, y, will_write=False, excerpt=excerpt)


def donor_rows(sampler: BaseSampler, start: int, stop: int) -> HostArray:
    """The donors of new rows ``start`` to ``stop``, as rows of the table that was fitted."""
    blueprint = sampler._fitted.blueprint
    home, donors = blueprint.home, []
    for part, share in zip(blueprint.parts, blueprint.shares(start, stop), strict=True):
        if share:
            with blueprint.backend.activate():
                in_class = part.plan.donors(share.start, len(share))
            with home.activate():
                donors.append(to_host(blueprint.kept_rows[home.asarray(in_class) + part.first]))
    return np.concatenate(donors)
