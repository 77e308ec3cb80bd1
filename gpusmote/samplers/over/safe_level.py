"""Variants that keep new rows near the safer end of each edge.

A row's safe level is the number of the class's rows among its k nearest in all the data.
"""

from typing import Any

from gpusmote.backends import Array
from gpusmote.core.parameters import estimator, integer, parameter
from gpusmote.core.plans import Plan
from gpusmote.samplers.over.neighborhood import Neighborhood, NeighborSampler, without


@estimator
class SafeLevelSMOTE(NeighborSampler):
    """SMOTE from rows with a safe level above 0, with gaps that favour the safer end.

    Parameters
    ----------
    k_neighbors : int, default=5
    """

    k_neighbors: int = parameter(default=5, allowed=integer(1))

    def _choose(self, around: Neighborhood) -> Plan:
        outsiders, k = around.outsiders(None, self.k_neighbors)
        levels = k - outsiders
        plan = around.smote(self.k_neighbors, levels > 0)
        starts, widths = _gaps(
            around.xp, levels[plan.seeds.all_rows(), None], levels[plan.partners]
        )
        return around.edges(
            plan.seeds,
            plan.partners,
            gap_starts=around.per_edge(starts, plan.seeds),
            gap_widths=around.per_edge(widths, plan.seeds),
        )


@estimator
class LNSMOTE(NeighborSampler):
    """Safe-Level SMOTE towards neighbours of any class, with one gap per cell.

    Towards a row of another class, the gap shrinks by that row's safe level over k.

    Parameters
    ----------
    k_neighbors : int, default=5
    """

    k_neighbors: int = parameter(default=5, allowed=integer(1))

    def _choose(self, around: Neighborhood) -> Plan:
        data, xp, is_member = around.data, around.xp, around.is_member
        near = around.in_table(None, self.k_neighbors)
        k = near.shape[1]
        levels = xp.zeros(len(is_member), near.dtype)
        levels[data.rows] = is_member[near].sum(axis=1)
        seeds = data.seeds(levels[data.rows] > 0, k)
        seed_rows, partners = data.rows[seeds.all_rows()], near[seeds.all_rows()]

        # An outsider's level is counted without the seed, whose place the next neighbour takes.
        partner_levels, is_outside = levels[partners], ~is_member[partners]
        outsiders, places = xp.unique(partners[is_outside], return_inverse=True)
        lists = around.of_table_rows(outsiders, k + 1)
        asking = xp.broadcast_to(seed_rows[:, None], partners.shape)[is_outside]
        partner_levels[is_outside] = is_member[without(xp, lists[places], asking)].sum(axis=1)

        starts, widths = _gaps(xp, levels[seed_rows, None], partner_levels)
        shrink = xp.where(is_outside, partner_levels / k, 1)
        return around.edges_across(
            seeds,
            partners,
            gap_starts=around.per_edge(starts * shrink, seeds),
            gap_widths=around.per_edge(widths * shrink, seeds),
            per_cell=True,
        )


def _gaps(xp: Any, seed_levels: Array, partner_levels: Array) -> tuple[Array, Array]:
    """The start and width of each edge's gap interval, which touches the safer end."""
    safer = xp.maximum(xp.maximum(seed_levels, partner_levels), 1)
    widths = xp.minimum(seed_levels, partner_levels) / safer
    return xp.where(seed_levels < partner_levels, 1 - widths, 0), widths
