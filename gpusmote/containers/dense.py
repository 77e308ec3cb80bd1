"""The rule for columns: numbers are synthesised, and the rest is the donor's."""

from abc import abstractmethod

from gpusmote.backends import Array, Backend, HostArray
from gpusmote.backends.records import Cast, Parents
from gpusmote.containers.schema import Group, Schema
from gpusmote.containers.table import Output, Synthesis
from gpusmote.core.plans import Plan
from gpusmote.core.random import Runs


class DenseOutput(Output):
    """An array or a frame being written."""

    direct: Array | None  # the new rows' numeric columns, where a plan can write them itself

    def __init__(self, home: Backend, schema: Schema, synthesis: Synthesis | None) -> None:
        self.home, self.schema, self.synthesis = home, schema, synthesis
        self.width = schema.n_columns
        self.takes_cells = synthesis is None or len(synthesis.donor_positions) > 0
        self.needs_donors = self.takes_cells or (synthesis and synthesis.missing) is not None

    @abstractmethod
    def take_cells(self, rows: slice, parents: Parents) -> None:
        """Give these new rows their parents' cells."""

    @abstractmethod
    def target(self, group: Group) -> tuple[Array, HostArray]:
        """The matrix of new rows that holds a group's columns, and their places in it."""

    def block_rows(self, plan: Plan) -> int:
        width = len(self.schema.numeric) if self.synthesis else 0
        scratch = plan.scratch_per_row + (32 + width) * self.needs_donors
        if self.home.is_host:
            is_rounded = self.synthesis is not None and self.synthesis.rounding is not None
            scratch += 40 * width * (is_rounded or not self._is_direct(plan))
        elif not self._is_direct(plan):  # one kernel turns the floats into cells
            scratch += self.schema.dtype.itemsize * width
        return plan.backend.block_rows(max(width, self.schema.n_columns // 4), scratch)

    def write(self, plan: Plan, runs: Runs, rows: slice) -> None:
        home, backend = self.home, plan.backend
        if self.needs_donors:
            with backend.activate():
                parents = plan.parents(runs)
            if backend.name != home.name:
                arrays = [a if a is None else home.asarray(a) for a in parents[:-1]]
                parents = Parents._make([*arrays, parents.threshold])
        if self.takes_cells:
            self.take_cells(rows, parents)
        if self.synthesis is None:
            return

        rounding, decoders, missing, _ = self.synthesis
        with backend.activate():
            if self.direct is not None and self._is_direct(plan):
                values = self.direct[rows]
            else:
                values = backend.xp.empty(
                    (runs.n_rows, len(self.schema.numeric)), self.schema.dtype
                )
            plan.fill(values, runs)
            plan.keep_lengths(values, runs)
        values = home.asarray(values)
        if missing is not None:
            missing.copy_to(home, values, parents.donors)

        if self._is_direct(plan) and rounding is None:
            return
        words = () if rounding is None else rounding.words(home, runs)
        for index, group in enumerate(self.schema.numeric_groups):
            matrix, positions = self.target(group)
            out = values if self._is_direct(plan) else matrix[rows]
            cast = Cast(group.slots, positions, self.schema.is_rounded[group.slots], *words)
            if decoders:
                decoders[index].write(home, out, runs, values, cast)
            else:
                home.fill_cast(out, runs, values, cast)

    def _is_direct(self, plan: Plan) -> bool:
        is_decoded = self.synthesis is not None and len(self.synthesis.decoders) > 0
        return plan.backend.name == self.home.name and self.direct is not None and not is_decoded
