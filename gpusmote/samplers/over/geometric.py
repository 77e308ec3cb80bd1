"""Geometric SMOTE: new rows fill a ball round the donor instead of a line from it."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from gpusmote._utils.columns import row_sums
from gpusmote.backends import Array
from gpusmote.core.parameters import BOOL, NEIGHBORS, estimator, number, one_of, parameter
from gpusmote.core.plans import PartnerPlan, Plan
from gpusmote.core.random import Purpose, Runs
from gpusmote.neighbors.index import Neighbors
from gpusmote.neighbors.space import distances, space_of
from gpusmote.samplers.over.neighborhood import (
    IN_TABLE,
    Neighborhood,
    NeighborSampler,
)


@estimator
class GeometricSMOTE(NeighborSampler):
    """New rows are uniform in a ball round the donor, whose surface passes through a neighbour.

    Columns that are constant in the class stay so. The ball is round in the columns' own units, so
    scale them first: otherwise narrow columns mostly reach the ends of their range.

    Parameters
    ----------
    k_neighbors : int or estimator, default=5
    selection_strategy : {"combined", "minority", "majority"}, default="combined"
        The surface point: a neighbour in the class ("minority"), the nearest row of another class
        ("majority"), or the nearer of the two.
    truncation_factor : float in [-1, 1], default=1.0
        1 keeps the half of the ball that faces the surface point, 0 all of it, -1 the other half.
    deformation_factor : float in [0, 1], default=0.0
        Flattens the ball towards its axis. At 1 it is SMOTE's line.
    clip : bool, default=True
        Keep new values within the range of the table's. False gives the method as published.

    References
    ----------
    Douzas and Bacao (2019). Geometric SMOTE: a geometrically enhanced drop-in replacement for
    SMOTE. Information Sciences 501.
    """

    k_neighbors: Neighbors = parameter(default=5, allowed=NEIGHBORS)
    selection_strategy: str = parameter(
        default="combined", allowed=one_of("combined", "minority", "majority")
    )
    truncation_factor: float = parameter(default=1.0, allowed=number(-1, 1))
    deformation_factor: float = parameter(default=0.0, allowed=number(0, 1))
    clip: bool = parameter(default=True, allowed=BOOL)

    capabilities = replace(IN_TABLE, sparse=False, stays_in_class_range=False)

    def _idle_parameters(self) -> dict[str, str]:
        is_idle = self.selection_strategy == "majority" and self.k_neighbors != 5
        return {"k_neighbors": "with 'majority' uses one row of another class"} if is_idle else {}

    def _plan(self, around: Neighborhood) -> Plan:
        minority, k = around.minority, self.k_neighbors
        if self.selection_strategy == "minority":
            lines = around.smote(k)
        else:
            donors = (
                around.donors(k) if self.selection_strategy == "combined" else minority.donors()
            )
            surface = around.for_drawn(
                donors, partial(self._surface, around), int(minority.rows[0])
            )
            lines = around.edges_across(donors, surface)
        source = lines.source
        scales = minority.index.scales
        if minority.fit.job.is_cosine:  # the ball is still round in the columns' own units
            scales = space_of(around.backend, minority.points, minority.schema.time_slots).scales
        scales = scales[: source.shape[1]]
        varies = minority.extremes.low < minority.extremes.high
        units = np.where(
            varies,
            np.clip(scales, 2.0**-120, 2.0**120) if source.dtype == np.float32 else scales,
            0,
        )
        return BallPlan(
            lines.donors,
            source,
            lines.partners,
            around.backend.asarray(units.astype(source.dtype)),
            max(1, int(varies.sum())),
            float(self.truncation_factor),
            float(self.deformation_factor),
            minority.limits(self.clip),
            bounded=False,
            other_rows=lines.other_rows,
        )

    def _surface(self, around: Neighborhood, rows: Array | None) -> Array:
        """Each row's choice of surface points, as rows of the table."""
        outsider = around.nearest_outsider(rows)[:, None]
        if self.selection_strategy == "majority":
            return outsider
        minority, table = around.minority, around.minority.table_index.points
        own = minority.rows[around.minority.index.nearest(rows, self.k_neighbors)]
        centres = table[around.table_rows(rows)]
        limit = distances(centres, table[outsider[:, 0]])
        is_nearer = [distances(centres, table[partner]) <= limit for partner in own.T]
        return around.xp.where(around.xp.stack(is_nearer, axis=1), own, outsider)


@dataclass(frozen=True)
class BallPlan(PartnerPlan):
    """Uniform in a ball round the donor that reaches its partner, then cut and flattened."""

    scales: Array  # per column, into the space where the ball is round; 0 holds a column still
    dimensions: int
    truncation: float
    deformation: float
    limits: Array  # two rows: each column's lowest and highest value

    @property
    def scratch_per_row(self) -> int:
        return 128 + 6 * int(self.source[0].nbytes)

    def fill(self, out: Array, runs: Runs) -> None:
        backend, xp = self.backend, self.backend.xp
        places, pairs = self.donors.draw(runs)
        centres = backend.gather(self.source, self.donors.rows_at(places))
        axis = (backend.gather(self.source, self.partners.take(pairs)) - centres) * self.scales
        xp.copyto(axis, 0, where=xp.isnan(axis))
        radius = xp.sqrt(row_sums(axis * axis))
        axis /= xp.where(radius > 0, radius, 1)

        point = self._normals(runs)
        depth = backend.gaps(runs.of(Purpose.GAPS), 1, out.dtype)
        length = xp.sqrt(row_sums(point * point))
        point *= depth ** (1 / self.dimensions) / xp.where(length > 0, length, 1)

        along, cut = row_sums(point * axis), self.truncation
        is_cut = along < cut - 1 if cut > 0 else along > cut + 1
        axis *= xp.where(is_cut, -along, along) - (1 - self.deformation) * along
        point *= 1 - self.deformation
        point += axis
        point *= radius
        with np.errstate(over="ignore"):
            point /= xp.where(self.scales > 0, self.scales, 1)
            point += centres
        out[...] = xp.clip(point, *self.limits, out=point)

    def _normals(self, runs: Runs) -> Array:
        """In the columns that vary, and zero in the others."""
        xp, width, dtype = self.backend.xp, len(self.scales), self.scales.dtype
        noise, out = xp.full((1, 3, width), np.inf, dtype), xp.empty((runs.n_rows, width), dtype)
        noise[0, 0], noise[0, 1] = self.scales > 0, -np.inf
        origin, donors = xp.zeros((1, width), dtype), xp.zeros(runs.n_rows, np.int64)
        self.backend.fill_jitter(out, runs, origin, donors, noise)
        return out
