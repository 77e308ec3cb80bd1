"""Variants that keep new rows near the safer end of each edge.

A row's safe level is the number of the class's rows among its k nearest in all the data.
"""

from dataclasses import replace
from typing import Any

from gpusmote.backends import Array
from gpusmote.core.parameters import estimator, integer, parameter
from gpusmote.core.plans import Plan
from gpusmote.samplers.over.neighborhood import (
    IN_TABLE,
    Neighborhood,
    NeighborSampler,
)


@estimator
class SafeLevelSMOTE(NeighborSampler):
    """SMOTE from rows with a safe level above 0, with gaps that favour the safer end.

    Parameters
    ----------
    k_neighbors : int, default=5

    References
    ----------
    Bunkhumpornpat, Sinapiromsaran and Lursinsap (2009). Safe-Level-SMOTE. PAKDD.
    """

    k_neighbors: int = parameter(default=5, allowed=integer(1))

    def _plan(self, around: Neighborhood) -> Plan:
        outsiders, k = around.outsiders(None, self.k_neighbors)
        levels = k - outsiders
        plan = around.smote(self.k_neighbors, levels > 0)
        starts, widths = _gaps(
            around.xp, levels[plan.donors.all_rows(), None], levels[plan.partners]
        )
        return around.edges(
            plan.donors,
            plan.partners,
            gap_starts=around.per_edge(starts, plan.donors),
            gap_widths=around.per_edge(widths, plan.donors),
        )


@estimator
class LNSMOTE(NeighborSampler):
    """Safe-Level SMOTE towards neighbours of any class, with one gap per cell.

    Towards a row of another class, the gap shrinks by that row's safe level over k.

    Parameters
    ----------
    k_neighbors : int, default=5

    References
    ----------
    Maciejewski and Stefanowski (2011). Local neighbourhood extension of SMOTE for mining imbalanced
    data. CIDM.
    """

    k_neighbors: int = parameter(default=5, allowed=integer(1))

    capabilities = replace(IN_TABLE, stays_in_class_range=False)

    def _plan(self, around: Neighborhood) -> Plan:
        minority, xp, is_member = around.minority, around.xp, around.is_member
        near = around.in_table(None, self.k_neighbors)
        k = near.shape[1]
        levels = xp.zeros(len(is_member), near.dtype)
        levels[minority.rows] = is_member[near].sum(axis=1)
        donors = minority.donors(levels[minority.rows] > 0, k)
        donor_rows, partners = minority.rows[donors.all_rows()], near[donors.all_rows()]

        # An outsider's level is counted without the donor, whose place the next neighbour takes.
        partner_levels, is_outside = levels[partners], ~is_member[partners]
        outsiders, places = xp.unique(partners[is_outside], return_inverse=True)
        lists = minority.table_index.nearest(outsiders, k + 1)
        asking = xp.broadcast_to(donor_rows[:, None], partners.shape)[is_outside]
        others = around.backend.without(lists[places], asking)
        partner_levels[is_outside] = is_member[others].sum(axis=1)

        starts, widths = _gaps(xp, levels[donor_rows, None], partner_levels)
        shrink = xp.where(is_outside, partner_levels / k, 1)
        return around.edges_across(
            donors,
            partners,
            gap_starts=around.per_edge(starts * shrink, donors),
            gap_widths=around.per_edge(widths * shrink, donors),
            per_cell=True,
        )


def _gaps(xp: Any, donor_levels: Array, partner_levels: Array) -> tuple[Array, Array]:
    """The start and width of each edge's gap interval, which touches the safer end."""
    safer = xp.maximum(xp.maximum(donor_levels, partner_levels), 1)
    widths = xp.minimum(donor_levels, partner_levels) / safer
    return xp.where(donor_levels < partner_levels, 1 - widths, 0), widths
