"""Geometric SMOTE: new rows fill a ball round the seed instead of a line from it."""

import numpy as np

from gpusmote.backends import Array
from gpusmote.core.parameters import NEIGHBORS, estimator, number, one_of, parameter
from gpusmote.core.plans import BallPlan, Plan
from gpusmote.neighbors.space import distances
from gpusmote.samplers.over.neighborhood import Neighborhood, Neighbors, NeighborSampler


@estimator
class GeometricSMOTE(NeighborSampler):
    """New rows are uniform in a ball round the seed, whose surface passes through a neighbour.

    Columns that are constant in the class stay so.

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
    """

    k_neighbors: Neighbors = parameter(default=5, allowed=NEIGHBORS)
    selection_strategy: str = parameter(
        default="combined", allowed=one_of("combined", "minority", "majority")
    )
    truncation_factor: float = parameter(default=1.0, allowed=number(-1, 1))
    deformation_factor: float = parameter(default=0.0, allowed=number(0, 1))

    def _stays_sparse(self) -> bool:
        return False

    def _choose(self, around: Neighborhood) -> Plan:
        data = around.data
        if self.selection_strategy == "minority":
            lines = around.smote(self.k_neighbors)
            seeds, source, surface = lines.seeds, lines.source, lines.partners
        else:
            is_combined = self.selection_strategy == "combined"
            seeds = data.seeds(n_choices=around.usable(self.k_neighbors) if is_combined else 1)
            found = around.for_used(
                seeds, lambda rows: self._surface(around, rows), int(data.rows[0])
            )
            source, surface = around.with_partners(found)
        scales = around.class_space.scales[: source.shape[1]]
        varies = data.extremes.low < data.extremes.high
        units = np.where(
            varies,
            np.clip(scales, 2.0**-120, 2.0**120) if source.dtype == np.float32 else scales,
            0,
        )
        return BallPlan(
            seeds,
            source,
            surface,
            around.backend.asarray(units.astype(source.dtype)),
            max(1, int(varies.sum())),
            float(self.truncation_factor),
            float(self.deformation_factor),
        )

    def _surface(self, around: Neighborhood, rows: Array | None) -> Array:
        """Each row's choice of surface points, as rows of the table."""
        outsider = around.nearest_outsider(rows)[:, None]
        if self.selection_strategy == "majority":
            return outsider
        data, table = around.data, around.table_space.points
        own = data.rows[around.in_class(rows, self.k_neighbors)]
        centres = table[data.rows if rows is None else data.rows[rows]]
        limit = distances(centres, table[outsider[:, 0]])
        is_nearer = [distances(centres, table[partner]) <= limit for partner in own.T]
        return around.xp.where(around.xp.stack(is_nearer, axis=1), own, outsider)
