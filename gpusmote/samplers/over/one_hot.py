"""Finding one-hot groups: runs of adjacent flags of which no row sets two."""

from typing import Any

import numpy as np

from gpusmote.backends import Array, Backend, HostArray, to_host

TALLIES = 1024


def one_hot_links(xp: Any, is_set: Array, evidence: float = 0) -> HostArray:
    """The columns that are in one group with the next. This holds with a category dropped, too.

    ``evidence`` is how many rows must have set two of a run's flags if those were independent.
    """
    n_rows, n_flags = is_set.shape
    rows, flags = is_set.nonzero()
    # Rows take turns among copies of the tallies, since a GPU's atomics on one address queue up.
    n_copies = max(1, TALLIES // n_flags)
    flags, found = flags.astype(np.int32), xp.zeros((2, n_copies * n_flags), np.int32)
    places = flags if xp is np else flags + rows % n_copies * n_flags
    xp.add.at(found[0], places, 1)
    xp.maximum.at(found[1], places[1:], (flags[:-1] + 1) * (rows[1:] == rows[:-1]))
    # For each flag: its rows, and the end of the earlier flags that are ever set with it.
    copies = to_host(found).astype(np.int64).reshape(2, n_copies, n_flags)
    counts, clashes = copies[0].sum(axis=0), copies[1].max(axis=0)
    with_next, start = np.zeros(n_flags, bool), 0
    for stop, clash in enumerate([*clashes.tolist(), n_flags]):
        if clash > start:
            run = counts[start:stop]
            is_group = (run.sum() ** 2 - run @ run) / (2 * n_rows) > evidence
            with_next[start : stop - 1] |= is_group
            # Unless every row has its flag, the run may have begun with a stranger and ended early.
            start = stop if is_group and run.sum() == n_rows else clash
    return np.flatnonzero(with_next)


def dummy_links(backend: Backend, codes: Array, evidence: float = 0) -> tuple[HostArray, HostArray]:
    """The same among the category columns that have two values, as pairs of columns."""
    dummies = np.flatnonzero(backend.greatest(codes) == 1)
    if len(dummies) < 2:
        return dummies[:0], dummies[:0]
    links = one_hot_links(backend.xp, codes.take(dummies, axis=1) == 1, evidence)
    return dummies[links], dummies[links + 1]
