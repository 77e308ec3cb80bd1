"""Targets that are more than a class, so that each new row needs one of its own."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from gpusmote._utils.blocks import Segments
from gpusmote.backends import Array, Backend
from gpusmote.core.plans import Plan
from gpusmote.core.random import Runs

# Given the targets of a plan's source rows, and the donors among those, it gives the new rows'.
TargetRule = Callable[[Plan, Runs, Array, Array], Array]


class RealTargets(NamedTuple):
    values: Array  # a matrix, with a row for each row of the table
    home: Backend
    rule: TargetRule
    attributes: Mapping[str, Any]  # for the sampler to show

    def for_plans(self, plans: Sequence[Plan], rows: Array, sizes: Segments) -> "NewTargets":
        """``rows`` are those of the minorities, where the targets lie."""
        sources = []
        for place, plan in enumerate(plans):
            with self.home.activate():
                own = rows if len(plans) == 1 else rows[sizes.rows(slice(place, place + 1))]
                if plan.other_rows is not None:
                    own = self.home.xp.concatenate([own, self.home.asarray(plan.other_rows)])
                values = self.values[own]
            with plan.backend.activate():
                sources.append(plan.backend.asarray(values))
        return NewTargets(self.rule, sources, sizes.starts)


class NewTargets(NamedTuple):
    rule: TargetRule
    sources: Sequence[Array]  # for each plan
    firsts: Sequence[int]  # where each source starts among the rows of all the minorities

    def of(self, plan: Plan, runs: Runs) -> Array:
        place = 0 if len(self.sources) == 1 else runs.classes.start
        with plan.backend.activate():
            donors = plan.donors.rows_of(runs) - self.firsts[place]
            return self.rule(plan, runs, self.sources[place], donors)
