"""LeafSMOTE: neighbours from small random leaves, and rivals from a sample of the other classes."""

from typing import Any

import numpy as np

from gpusmote._utils.blocks import spans
from gpusmote._utils.tracing import stage
from gpusmote.backends import Array, Backend
from gpusmote.backends.moments import Moments, moments
from gpusmote.backends.protocol import LEAF_ROWS
from gpusmote.backends.records import Metric
from gpusmote.core.parameters import estimator, integer, parameter
from gpusmote.core.plans import BlendPlan, Plan
from gpusmote.core.random import Purpose, Stream
from gpusmote.core.sampler import BaseSampler
from gpusmote.problem import ClassData
from gpusmote.samplers.over.neighborhood import Neighborhood

NEIGHBOR_STEP = (-0.5, 0.75)
RIVAL_STEP = (-0.5, 0.4)
ISOLATED = 8  # times the usual distance to the third neighbour
FARTHEST = 1e6  # deviations; keeps rivals' squared distances finite


@estimator
class LeafSMOTE(BaseSampler):
    """Better rows than SMOTE's, with no search over the whole class.

    The standardised class is halved at the median along random directions, down to leaves of at
    most 64 rows. A new row is a seed plus three uniform steps: from -0.5 to 0.75 of the way to each
    of two neighbours in its leaf, and from -0.5 to 0.4 of the way to a rival, one of its nearest in
    a small sample of the other classes. Isolated rows are not seeds.

    New values may pass the class's range, but never that of the class and the sample together.

    Parameters
    ----------
    k_neighbors : int, default=8
        Neighbours, and rivals, to draw from for each seed. At most 31.
    n_rivals : int, default=512
        The size of the sample, whose rows are evenly spaced through the other classes' rows. With
        0 there is no step to a rival, and new values stay within the class's range.

    The other parameters are those of :class:`~gpusmote.core.sampler.BaseSampler`.

    Examples
    --------
    >>> X, y = np.random.default_rng(0).normal(size=(100, 3)), np.arange(100) < 20
    >>> np.bincount(LeafSMOTE(random_state=0).fit_resample(X, y)[1]).tolist()
    [80, 80]
    """

    k_neighbors: int = parameter(default=8, allowed=integer(1, LEAF_ROWS // 2 - 1))
    n_rivals: int = parameter(default=512, allowed=integer(0, 2**16))

    def _other_rows(self, xp: Any, class_rows: Array, n_rows: int) -> Array:
        n_others = n_rows - len(class_rows)
        size = min(int(self.n_rivals), n_others)
        ranks = xp.arange(size) * n_others // max(1, size)
        others_before = class_rows - xp.arange(len(class_rows))
        return ranks + xp.searchsorted(others_before, ranks, side="right")

    def _plan(self, data: ClassData) -> Plan:
        backend, xp, around = data.backend, data.backend.xp, Neighborhood(data)
        if data.size == 1:
            return around.smote(1)
        k = around.usable(self.k_neighbors)
        spread = moments(backend, data.points, None if len(data.schema.flags) else data.extremes)
        points = _standardised(backend, data.points, spread)
        with stage("leaves"):
            order, n_leaves = _leaves(backend, points, data.stream.of(Purpose.FIT))
            neighbors = xp.empty((data.size, k), np.int32 if data.size < 2**30 else np.int64)
            neighbors[order] = order[
                backend.nearest_in_leaves(backend.gather(points, order), n_leaves, k)
            ]
        seeds = data.seeds(~_is_isolated(backend, points, neighbors[:, min(2, k - 1)]))
        partners, source, (low, high, has_missing) = (
            neighbors[seeds.all_rows()],
            data.values,
            data.extremes,
        )

        # Per step: its interval, and the part of each seed's list that it draws from.
        steps, parts = [NEIGHBOR_STEP, NEIGHBOR_STEP, (0.0, 0.0)], [(0, k)] * 3
        sample_rows = data.problem.other_rows(self._other_rows, data.rows)
        if len(sample_rows) and spread.deviation.any():
            sample = data.table_points(sample_rows)
            targets = _standardised(backend, sample, spread)
            with stage("rivals"):
                rivals = around.for_used(
                    seeds, lambda at: _rivals(backend, points, at, targets, self.k_neighbors)
                )
            partners = xp.hstack([partners, (rivals + data.size).astype(partners.dtype)])
            source = xp.vstack([source, data.numeric_part(sample)])
            theirs = backend.extremes(source[data.size :])
            low, high = np.minimum(low, theirs.low), np.maximum(high, theirs.high)
            has_missing = has_missing | theirs.has_missing
            steps[2], parts[2] = RIVAL_STEP, (k, partners.shape[1])

        starts, ends = np.array([*steps, *parts]).T
        arrays = map(
            backend.asarray, (starts.copy(), ends - starts, np.array([low, high], source.dtype))
        )
        starts, widths, limits = arrays
        return BlendPlan(seeds, source, partners, starts, widths, limits, bool(has_missing.any()))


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


def _leaves(backend: Backend, points: Array, stream: Stream) -> tuple[Array, int]:
    """An order of the rows in which the leaves are equal runs, and the number of leaves."""
    order, n_runs = backend.xp.arange(len(points)), 1
    while len(points) > n_runs * LEAF_ROWS:
        draws = backend.gaps(stream, n_runs, (n_runs, 2), np.float64)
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
