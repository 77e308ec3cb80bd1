"""CrossoverSMOTE: new rows made of real cells, in which linked columns stay together."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import issparse, vstack

from gpusmote._utils.tracing import stage
from gpusmote.backends import Array, HostArray
from gpusmote.backends.cpu import CpuBackend
from gpusmote.backends.records import Parents
from gpusmote.containers.choice import column_positions
from gpusmote.containers.schema import Schema
from gpusmote.core.capabilities import Capabilities, Reads
from gpusmote.core.context import Fit, Minority, Outcome
from gpusmote.core.donors import ClassDonors
from gpusmote.core.parameters import NONE, Rule, estimator, integer, parameter
from gpusmote.core.plans import CopyPlan
from gpusmote.core.random import Purpose, Runs
from gpusmote.core.sampler import OverSampler
from gpusmote.neighbors.leaves import MOST_NEIGHBORS, leaf_neighbors
from gpusmote.samplers.over.crossover import links, scale
from gpusmote.samplers.over.crossover.sample import MOST_ROWS, Sample, by_first_row, take_sample
from gpusmote.samplers.over.one_hot import dummy_links, one_hot_links

CROSSED_SHARE = 0.3
THRESHOLD = int(CROSSED_SHARE * 2**32)
CANDIDATES = 4  # the partner is the most typical of this many neighbours
N_PATTERNS = 4096
FEW_GROUPS = 32  # with more, a pattern is all but sure to cross some and leave some


def _is_list(value: Any) -> bool:
    return isinstance(value, Collection) and not isinstance(value, str | bytes)


GROUPS = NONE | Rule(
    "a list of lists of column names or positions",
    lambda value: _is_list(value) and all(map(_is_list, value)),
)


@estimator
class CrossoverSMOTE(OverSampler):
    """New rows made of real cells, for real tables and boosted trees.

    A new row starts as a copy of a donor, and takes about 30% of its groups of linked columns from
    a partner: a near row of its class, and of four such the one most typical of the class. Columns
    are linked where the data shows that they go together: by strong association, an order such as
    ``a <= b``, a sum, a one-hot group, a code and its name, or being missing together. Nearness is
    measured on ranks, so units and outliers do not matter.

    Parameters
    ----------
    k_neighbors : int, default=30
        The most near rows that a donor's partner is drawn from. At most 31.
    keep_together : list of lists or None, default=None
        More groups of columns to link, by name or position.

    Attributes
    ----------
    linked_columns_ : list of lists
        Each group of two or more columns, by name or else by position.

    References
    ----------
    Swapping values between near rows is the idea of MUNGE: Bucilua, Caruana and Niculescu-Mizil,
    "Model Compression", KDD 2006.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> loan, age, term = rng.integers(1, 100, (3, 500))
    >>> X, y = np.c_[loan, age, term, loan * rng.random(500)], np.arange(500) < 100
    >>> sampler = CrossoverSMOTE(random_state=0)
    >>> X_res, y_res = sampler.fit_resample(X, y)
    >>> sampler.linked_columns_, bool((X_res[:, 3] <= X_res[:, 0]).all())
    ([[0, 3]], True)
    """

    k_neighbors: int = parameter(default=30, allowed=integer(1, MOST_NEIGHBORS), kw_only=False)
    keep_together: Any = parameter(default=None, allowed=GROUPS, kw_only=False)

    capabilities = Capabilities(
        Reads.MINORITIES,
        sparse=True,
        copies=True,
        is_bit_exact=True,
        empty_attributes={"linked_columns_": list},
    )

    def _n_other_rows(self) -> int:
        return MOST_ROWS

    def _resample(self, fit: Fit) -> Outcome:
        backend, xp = fit.backend, fit.backend.xp
        with stage("sample"):
            sample = take_sample(fit)
            bins = scale.binned(backend, sample, fit.job.sizes.n_rows)
        known = self._known_links(fit, sample)
        near = [self._near_rows(minority, sample, bins) for minority in fit]
        with stage("links"):  # on the host, while a GPU works through the leaves
            groups = _groups_of(sample, fit.schema.n_columns, known)
        multipliers, patterns = map(backend.asarray, _patterns(fit.job.key, groups, sample))
        # Linked columns say much the same thing, so they share one column's weight.
        weights = 1 / np.bincount(groups)[groups[sample.positions[bins.columns]]]

        plans = []
        for minority in fit:
            (neighbors, odds), order = near.pop(0), xp.zeros(1, np.int64)
            if minority.size > 1:
                rows = bins.rows[minority.span]
                typicality = scale.typicality_of(backend, rows, odds * weights[:, None])
                order, places = (
                    typicality.argsort(kind="stable"),
                    xp.empty(minority.size, neighbors.dtype),
                )
                places[order] = xp.arange(minority.size, dtype=places.dtype)
                neighbors = places.take(neighbors)
            plans.append(CrossPlan(minority.donors(), neighbors, order, patterns, multipliers))
        warnings = [] if groups.any() else [ONE_GROUP]
        return Outcome(
            plans, attributes={"linked_columns_": _named(groups, fit.schema)}, warnings=warnings
        )

    def _near_rows(
        self, minority: Minority, sample: Sample, bins: scale.Binned
    ) -> tuple[Array, HostArray]:
        """Each row's neighbours by ranks, and the odds of the class in each bin."""
        backend, k = minority.backend, min(int(self.k_neighbors), minority.size - 1)
        ranks, odds = scale.ranks_and_odds(bins, sample.classes == minority.place)
        if not k:
            return backend.xp.zeros((1, 1), np.int64), odds
        points = scale.points_of(backend, bins.rows[minority.span], ranks)
        return leaf_neighbors(backend, points, k, minority.runs(0, 0)), odds

    def _known_links(self, fit: Fit, sample: Sample) -> links.Links:
        schema, none = fit.schema, np.empty(0, np.int64)
        known = [(none, none), *_one_hot_links(fit, sample)]
        for group in () if self.keep_together is None else self.keep_together:
            named = column_positions("keep_together", list(group), schema.n_columns, schema.names)
            known.append((np.array(named[:-1], np.int64), np.array(named[1:], np.int64)))
        first, second = map(np.concatenate, zip(*known, strict=True))
        return first, second


def _groups_of(sample: Sample, n_columns: int, known: links.Links) -> HostArray:
    cells = sample.cells.copy()
    for column in np.flatnonzero(sample.is_category):
        cells[:, column] = by_first_row(cells[:, column])
    return links.column_groups(cells, sample.is_category, sample.positions, n_columns, known)


ONE_GROUP = (
    "All the columns of X are linked, or it has only one, so CrossoverSMOTE copies whole rows. "
    "LeafSMOTE makes new values."
)


def _named(groups: HostArray, schema: Schema) -> list[list[Any]]:
    members, keys = defaultdict(list), schema.keys()
    for position in np.flatnonzero(np.bincount(groups)[groups] > 1).tolist():
        members[groups[position]].append(keys[position])
    return list(members.values())


def _one_hot_links(fit: Fit, sample: Sample) -> list[links.Links]:
    """From every row of the minorities, since a sample would miss their rare categories."""
    xp, schema, found = fit.backend.xp, fit.schema, []
    evidence = links.evidence_for(schema.n_columns) / 2  # only adjacent columns are tried
    if len(schema.flags) > 1:
        parts = [part[:, len(schema.numeric) :] for part in (sample.points, sample.others)]
        if issparse(parts[0]):
            is_set = vstack(parts, format="csr") != 0
        else:
            flags = xp.vstack(parts)
            low, high, _ = fit.backend.extremes(flags)
            is_set = flags > fit.backend.asarray(np.where(low < high, low, np.inf))
        at = one_hot_links(xp, is_set, evidence)
        found.append((schema.flags[at], schema.flags[at + 1]))
    if sample.codes is not None:
        first, second = dummy_links(fit.backend, sample.codes, evidence)
        found.append((schema.categories[first], schema.categories[second]))
    return found


def _patterns(key: int, groups: HostArray, sample: Sample) -> tuple[HostArray, HostArray]:
    """A multiplier for each column, and the row words that cross some groups but not all."""
    runs, host = Runs(key, [0], [0], [1], purpose=Purpose.PATTERNS), CpuBackend(1)
    words = host.words(runs, N_PATTERNS + int(groups.max()) + 1)[0]
    patterns, multipliers = words[:N_PATTERNS], words[N_PATTERNS:] | 1
    cells = sample.cells if np.isfinite(sample.cells).all() else np.nan_to_num(sample.cells)
    varies = (cells != cells[0]).any(axis=0)
    if 1 < len(varied := np.unique(groups[sample.positions[varies]])) <= FEW_GROUPS:
        crossed = patterns[:, None] * multipliers[varied] < THRESHOLD
        is_mixed = crossed.any(axis=1) & ~crossed.all(axis=1)
        patterns = patterns[is_mixed] if is_mixed.any() else patterns
    return multipliers[groups], patterns.copy()


@dataclass(frozen=True)
class CrossPlan(CopyPlan):
    """For one class."""

    donors: ClassDonors
    neighbors: Array  # of each row, as places in ``order``
    order: Array  # the class's rows, the most typical last
    patterns: Array
    multipliers: Array

    @property
    def scratch_per_row(self) -> int:
        return 160

    @property
    def n_partners(self) -> int:
        return 1

    def partners_of(self, runs: Runs) -> Array:
        return self._draw(runs)[1][:, None]

    def parents(self, runs: Runs) -> Parents:
        (donors, partners, draws), first = self._draw(runs), self.donors.first
        words = self.patterns.take(draws % len(self.patterns))
        if first:
            donors, partners = donors + first, partners + first
        return Parents(donors, partners, words, self.multipliers, THRESHOLD)

    def _draw(self, runs: Runs) -> tuple[Array, Array, Array]:
        """Donors and partners as rows of the class, and a word that picks each row's pattern."""
        xp, k = self.backend.xp, self.neighbors.shape[1]
        donors, draws = self.donors.draw(runs)[0], self.backend.words(runs, CANDIDATES + 1).T
        choices = xp.empty((CANDIDATES, runs.n_rows), np.int64)
        xp.remainder(draws[:CANDIDATES], k, out=choices)
        choices += donors * k
        partners = self.order.take(self.neighbors.take(choices).max(axis=0))
        return donors, partners, draws[CANDIDATES]
