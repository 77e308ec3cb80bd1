"""The rule for columns: numbers are synthesised, and the rest is the donor's."""

from abc import abstractmethod

from gpusmote.backends import Array, Backend
from gpusmote.containers import encoding
from gpusmote.containers.schema import Group, Schema
from gpusmote.containers.table import Output, Part


class DenseOutput(Output):
    """An array or a frame being written."""

    home: Backend
    schema: Schema
    needs_donors: bool
    direct: Array | None  # the new rows' numeric columns, where a plan can write them itself

    @abstractmethod
    def take_from_donors(self, rows: slice, donors: Array) -> None:
        """Give these new rows their donors' cells."""

    @abstractmethod
    def store(self, group: Group, rows: slice, values: Array) -> None:
        """Set a group's columns in these new rows."""

    def block_rows(self, part: Part) -> int:
        width = len(self.schema.numeric) if part.plan.synthesises else 0
        scratch = part.plan.scratch_per_row
        if self.needs_donors or part.missing is not None:
            scratch += 32 + width
        if not self._is_direct(part):
            scratch += 40 * width
        return part.plan.backend.block_rows(max(width, self.schema.n_columns // 4), scratch)

    def write(self, part: Part, start: int, rows: slice) -> None:
        home, plan, n_rows = self.home, part.plan, rows.stop - rows.start
        if self.needs_donors or part.missing is not None:
            with plan.backend.activate():
                donors = home.asarray(plan.donors(start, n_rows))
        if self.needs_donors:
            self.take_from_donors(rows, donors + part.first)
        if not plan.synthesises:
            return

        with plan.backend.activate():
            if self.direct is not None and self._is_direct(part):
                values = self.direct[rows]
            else:
                shape = n_rows, len(self.schema.numeric)
                values = plan.backend.xp.empty(shape, self.schema.dtype)
            plan.fill(values, start)
        values = home.asarray(values)
        if part.missing is not None:
            part.missing.punch(home, values, donors)

        if part.decoders is not None:
            words = None
            if any(decoder.multipliers is not None for decoder in part.decoders):
                words = encoding.rounding_words(home, plan.stream, start, n_rows)
            for decoder in part.decoders:
                self.store(decoder.group, rows, decoder.decode(home.xp, values, words))
        elif not self._is_direct(part):
            self.store(self.schema.numeric_groups[0], rows, values)

    def _is_direct(self, part: Part) -> bool:
        at_home = part.plan.backend.name == self.home.name
        return at_home and self.direct is not None and part.decoders is None
