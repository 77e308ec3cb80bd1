"""LeafSMOTE: neighbours from small random leaves, and rivals from a sample of the other classes."""

import numpy as np

from gpusmote._utils.blocks import spans
from gpusmote._utils.tracing import stage
from gpusmote.backends import Array, Backend
from gpusmote.backends.moments import Moments, moments
from gpusmote.backends.protocol import LEAF_ROWS
from gpusmote.backends.records import Metric
from gpusmote.core.capabilities import Capabilities, Reads
from gpusmote.core.parameters import estimator, integer, parameter
from gpusmote.core.plans import BlendPlan, Plan
from gpusmote.core.random import Purpose, Runs
from gpusmote.samplers.over.neighborhood import (
    Neighborhood,
    NeighborSampler,
)

NEIGHBOR_STEP = (-0.5, 0.75)
RIVAL_STEP = (-0.5, 0.4)
ISOLATED = 8  # times the usual distance to the third neighbour
FARTHEST = 1e6  # deviations; keeps rivals' squared distances finite


@estimator
class LeafSMOTE(NeighborSampler):
    """Better rows than SMOTE's, with no search over the whole class.

    The standardised class is halved at the median along random directions, down to leaves of at
    most 64 rows. A new row is a donor plus three uniform steps: -0.5 to 0.75 of the way to each
    of two neighbours in its leaf, and from -0.5 to 0.4 of the way to a rival, one of its nearest in
    a small sample of the other classes. Isolated rows are not donors.

    New values may pass the class's range, but never that of the class and the sample together.

    Parameters
    ----------
    k_neighbors : int, default=8
        Neighbours, and rivals, to draw from for each donor. At most 31.
    n_rivals : int, default=512
        The size of the sample, whose rows are evenly spaced through the other classes' rows. With
        0 there is no step to a rival, and new values stay within the class's range.

    The other parameters are those of :class:`~gpusmote.core.sampler.OverSampler`.

    Examples
    --------
    >>> X, y = np.random.default_rng(0).normal(size=(100, 3)), np.arange(100) < 20
    >>> np.bincount(LeafSMOTE(random_state=0).fit_resample(X, y)[1]).tolist()
    [80, 80]
    """

    k_neighbors: int = parameter(default=8, allowed=integer(1, LEAF_ROWS // 2 - 1))
    n_rivals: int = parameter(default=512, allowed=integer(0, 2**16))

    capabilities = Capabilities(Reads.MINORITIES, stays_in_class_range=False)

    def _n_other_rows(self) -> int:
        return int(self.n_rivals)

    def _plan(self, around: Neighborhood) -> Plan:
        minority, backend, xp = around.minority, around.backend, around.xp
        k = around.usable(self.k_neighbors)
        spread = moments(
            backend, minority.points, None if len(minority.schema.flags) else minority.extremes
        )
        points = _standardised(backend, minority.points, spread)
        with stage("leaves"):
            order, n_leaves = _leaves(backend, points, minority.runs(0, 0).of(Purpose.FIT))
            neighbors = xp.empty(
                (minority.size, k), np.int32 if minority.size < 2**30 else np.int64
            )
            neighbors[order] = order[
                backend.nearest_in_leaves(backend.gather(points, order), n_leaves, k)
            ]
        is_isolated = _is_isolated(backend, points, neighbors[:, min(2, k - 1)])
        donors = around.donors(self.k_neighbors, ~is_isolated, n_choices=1)
        partners, source, (low, high, has_missing) = (
            neighbors[donors.all_rows()],
            minority.values,
            minority.extremes,
        )

        # Per step: its interval, and the part of each donor's list that it draws from.
        steps, parts = [NEIGHBOR_STEP, NEIGHBOR_STEP, (0.0, 0.0)], [(0, k)] * 3
        sample_rows = minority.other_rows()
        if len(sample_rows) and spread.deviation.any():
            sample = minority.table_points(sample_rows)
            targets = _standardised(backend, sample, spread)
            with stage("rivals"):
                rivals = around.for_drawn(
                    donors, lambda at: _rivals(backend, points, at, targets, self.k_neighbors)
                )
            partners = xp.hstack([partners, (rivals + minority.size).astype(partners.dtype)])
            source = xp.vstack([source, minority.fit.numeric_part(sample)])
            theirs = backend.extremes(source[minority.size :])
            low, high = np.minimum(low, theirs.low), np.maximum(high, theirs.high)
            has_missing = has_missing | theirs.has_missing
            steps[2], parts[2] = RIVAL_STEP, (k, partners.shape[1])

        starts, ends = np.array([*steps, *parts]).T
        arrays = map(
            backend.asarray, (starts.copy(), ends - starts, np.array([low, high], source.dtype))
        )
        starts, widths, limits = arrays
        return BlendPlan(
            donors,
            source,
            partners,
            starts,
            widths,
            limits,
            bool(has_missing.any()),
            bounded=False,
            other_rows=sample_rows,
        )


def _standardised(backend: Backend, rows: Array, spread: Moments) -> Array:
    """In the class's deviations from its mean, as float32. Missing cells and constants are 0."""
    xp, out = backend.xp, backend.xp.empty(rows.shape, np.float32)
    mean = backend.asarray(spread.mean)
    deviation = backend.asarray(np.where(spread.deviation > 0, spread.deviation, np.inf))

    def convert(span: slice) -> None:
        with np.errstate(over="ignore"):
            block = (rows[span] - mean) / deviation
        xp.copyto(block, 0.0, where=xp.isnan(block))
        out[span] = xp.clip(block, -FARTHEST, FARTHEST, out=block)

    backend.for_blocks(convert, rows.shape, scratch_per_cell=16)
    return out


def _leaves(backend: Backend, points: Array, runs: Runs) -> tuple[Array, int]:
    """An order of the rows in which the leaves are equal runs, and the number of leaves."""
    order, n_runs = backend.xp.arange(len(points)), 1
    while len(points) > n_runs * LEAF_ROWS:
        draws = backend.gaps(runs._replace(starts=[n_runs], lengths=[n_runs]), 2, np.float64)
        order = backend.sort_runs(points, order, draws)
        n_runs *= 2
    return order, n_runs


def _is_isolated(backend: Backend, points: Array, neighbors: Array) -> Array:
    xp = backend.xp
    squares = xp.empty(len(points), points.dtype)

    def measure(span: slice) -> None:
        steps = points.take(neighbors[span], axis=0) - points[span]
        squares[span] = (steps * steps).sum(axis=1)

    backend.for_blocks(measure, points.shape, scratch_per_cell=12)
    positive = squares[squares > 0]
    return squares > (ISOLATED**2 * xp.median(positive) if len(positive) else 0)


def _rivals(backend: Backend, points: Array, rows: Array | None, sample: Array, k: int) -> Array:
    """The nearest rows of the sample to these rows of the class, or to all."""
    n_rows, k = len(points if rows is None else rows), min(k, len(sample))
    found = backend.xp.empty((n_rows, k), np.int32)

    def search(span: slice) -> None:
        queries = points[span] if rows is None else points.take(rows[span], axis=0)
        found[span] = backend.nearest(queries, sample, k, Metric())

    scratch = 100 * k + 8 * points.shape[1]
    backend.run(search, spans(n_rows, backend.block_rows(1, scratch)), n_rows * len(sample))
    return found
