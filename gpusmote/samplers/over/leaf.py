"""LeafSMOTE: neighbours from small random leaves, and rivals from a sample of the other classes."""

from functools import partial

import numpy as np

from gpusmote._utils.blocks import Segments
from gpusmote._utils.tracing import stage
from gpusmote.backends import Array, Backend
from gpusmote.backends.moments import Moments, moments
from gpusmote.backends.records import Metric
from gpusmote.containers.encoding import Encoding
from gpusmote.core.capabilities import Capabilities, Reads
from gpusmote.core.context import Minority
from gpusmote.core.parameters import BOOL, estimator, integer, parameter
from gpusmote.core.plans import BlendPlan, Plan
from gpusmote.neighbors.cosine import directions
from gpusmote.neighbors.leaves import MOST_NEIGHBORS, leaf_neighbors
from gpusmote.samplers.over.neighborhood import (
    Neighborhood,
    NeighborSampler,
)

NEIGHBOR_STEP = (0.0, 1.0)
RIVAL_STEP = (-0.8, 0.4)
ISOLATED = 3  # times the usual distance to the third neighbour
FARTHEST = 1e6  # deviations; keeps rivals' squared distances finite


@estimator
class LeafSMOTE(NeighborSampler):
    """New rows that fill the space round a real one, with no search over the whole class.

    The standardised class is halved at the median along random directions, down to leaves of at
    most 64 rows. A new row is a donor plus three uniform steps: up to the whole way to each
    of two neighbours in its leaf, and from -0.8 to 0.4 of the way to a rival, one of its nearest in
    a small sample of the other classes. Isolated rows are not donors.

    Parameters
    ----------
    k_neighbors : int, default=8
        Neighbours, and rivals, to draw from for each donor. At most 31.
    n_rivals : int, default=512
        The size of the sample, whose rows are evenly spaced through the other classes' rows. With
        0 there is no step to a rival.
    clip : bool, default=True
        Keep new values within the class's range. With False they may reach that of the sample.

    References
    ----------
    The method is this library's own. Its leaves follow Dasgupta and Freund (2008). Random
    projection trees and low dimensional manifolds. STOC.

    Examples
    --------
    >>> X, y = np.random.default_rng(0).normal(size=(100, 3)), np.arange(100) < 20
    >>> np.bincount(LeafSMOTE(random_state=0).fit_resample(X, y)[1]).tolist()
    [80, 80]
    """

    k_neighbors: int = parameter(default=8, allowed=integer(1, MOST_NEIGHBORS))
    n_rivals: int = parameter(default=512, allowed=integer(0, 2**16))
    clip: bool = parameter(default=True, allowed=BOOL)

    @property
    def capabilities(self) -> Capabilities:
        return Capabilities(Reads.MINORITIES, stays_in_class_range=self.clip)

    def _n_other_rows(self) -> int:
        return int(self.n_rivals)

    def _plan(self, around: Neighborhood) -> Plan:
        minority, backend, xp = around.minority, around.backend, around.xp
        k = around.usable(self.k_neighbors)
        spread = moments(
            backend, minority.points, None if len(minority.schema.flags) else minority.extremes
        )
        sample_rows = minority.other_rows() if self.n_rivals and spread.deviation.any() else None
        sample = None if sample_rows is None else minority.table_points(sample_rows)
        if minority.fit.job.is_cosine:
            points, targets = _directions(minority, sample_rows)
        else:
            points = _standardised(backend, minority.points, spread)
            targets = None if sample is None else _standardised(backend, sample, spread)
        neighbors = leaf_neighbors(backend, points, k, minority.runs(0, 0))
        is_usual = _is_usual(backend, points, neighbors[:, min(2, k - 1)])
        donors = around.donors(self.k_neighbors, is_usual, n_choices=1)
        partners, source, ranges = neighbors[donors.all_rows()], minority.values, minority.extremes
        may_be_missing = bool(ranges.has_missing.any())

        # Per step: its interval, and the part of each donor's list that it draws from.
        steps, parts = [NEIGHBOR_STEP, NEIGHBOR_STEP, (0.0, 0.0)], [(0, k)] * 3
        if sample is not None:
            with stage("rivals"):
                search = partial(_rivals, backend, points, targets, self.k_neighbors)
                rivals = around.for_drawn(donors, search, unused=minority.size)
            partners = xp.hstack([partners, rivals.astype(partners.dtype, copy=False)])
            source = xp.vstack([source, minority.fit.numeric_part(sample)])
            steps[2], parts[2], may_be_missing = RIVAL_STEP, (k, partners.shape[1]), True
            if not self.clip:
                ranges = ranges.merge(backend.extremes(source[minority.size :]))

        starts, ends = np.array([*steps, *parts]).T
        intervals = backend.asarray(np.array([starts, ends - starts]))
        limits = backend.asarray(ranges.limits().astype(source.dtype))
        return BlendPlan(
            donors,
            source,
            partners,
            intervals,
            limits,
            may_be_missing,
            bounded=self.clip,
            other_rows=sample_rows,
        )


def _directions(minority: Minority, others: Array | None) -> tuple[Array, Array]:
    """Of the class's rows, and of these others of the table, as float32."""
    backend, schema = minority.backend, minority.schema
    rows = minority.rows if others is None else backend.xp.concatenate([minority.rows, others])
    cells = minority.fit.table_points(Encoding.plain(schema), rows)
    points = directions(backend, cells, schema.time_slots).astype(np.float32, copy=False)
    return points[: minority.size], points[minority.size :]


def _standardised(backend: Backend, rows: Array, spread: Moments) -> Array:
    """In the class's deviations from its mean, as float32. Missing cells and constants are 0."""
    deviation = np.where(spread.deviation > 0, spread.deviation, np.inf)
    return backend.standardised(rows, np.array([spread.mean, deviation]), FARTHEST)


def _is_usual(backend: Backend, points: Array, neighbors: Array) -> Array:
    xp = backend.xp
    squares = xp.empty(len(points), points.dtype)

    def measure(span: slice) -> None:
        steps = points.take(neighbors[span], axis=0) - points[span]
        steps *= steps
        steps.sum(axis=1, out=squares[span])

    backend.for_blocks(measure, points.shape, scratch_per_cell=12)
    # The median of those above zero, found without bringing their number to the host.
    ascending, n = xp.sort(squares), len(squares)
    n_zeros = xp.searchsorted(ascending[:-1], backend.asarray(np.zeros(2, points.dtype)), "right")
    middle = ascending.take((n_zeros + backend.asarray(np.array([n - 1, n]))) // 2)
    return squares <= middle.sum() * (ISOLATED**2 / 2)


def _rivals(backend: Backend, points: Array, sample: Array, k: int, rows: Array | None) -> Array:
    """The sample's nearest to these rows of the class, or to all, numbered on from its last."""
    n_rows, k = len(points if rows is None else rows), min(k, len(sample))
    found = backend.xp.empty((n_rows, k), np.int32 if len(points) < 2**30 else np.int64)

    def search(span: slice) -> None:
        queries = points[span] if rows is None else points.take(rows[span], axis=0)
        nearest = backend.nearest(queries, sample, k, Metric())
        backend.xp.add(nearest, len(points), out=found[span])

    size = backend.block_rows(1, 100 * k + 8 * points.shape[1])
    backend.run(search, backend.blocks(Segments([n_rows]), size), n_rows * len(sample))
    return found
