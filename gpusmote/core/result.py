"""A result is the input rows that are kept, followed by new rows. Any range of it can be read."""

import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.exceptions import NotFittedError

from gpusmote._utils.blocks import Segments
from gpusmote._utils.memory import room_for
from gpusmote._utils.tracing import stage
from gpusmote.backends import Array, Backend, HostArray
from gpusmote.containers.labels import LabelRows
from gpusmote.containers.schema import Schema
from gpusmote.containers.table import Layout, Table
from gpusmote.containers.wrappers import Wrapper
from gpusmote.core.job import Chunk
from gpusmote.core.plans import CopyPlan, Plan
from gpusmote.core.random import Runs
from gpusmote.core.targets import NewTargets


@dataclass(frozen=True, eq=False)
class NewRows:
    """They stand class by class, and are made when they are asked for."""

    home: Backend
    wrapper: Wrapper
    bytes_per_row: Sequence[int]  # in each class
    classes: Segments
    runs: Runs  # all of them
    plans: Sequence[Plan]
    layout: Layout | None  # None once the real rows have been dropped
    minorities: Segments
    labels: LabelRows  # one of each minority, or none if there are ``targets``
    minority_rows: Array  # in the chunk that was fitted
    row_numbers: HostArray | None  # of that chunk, in the whole table
    targets: NewTargets | None = None  # where y is not the class

    @property
    def n_rows(self) -> int:
        return self.classes.n_rows

    def window(self, starts: Sequence[int], counts: Sequence[int]) -> "NewRows":
        """This many of each class from these rows on, which in an endless job may be any."""
        runs = self.runs._replace(starts=starts, lengths=counts)
        return replace(self, classes=Segments(counts), runs=runs)

    def write(self, rows: slice, after: Table | None = None) -> Any:
        """A container of these rows, following those of a table if one is given."""
        layout, n_new = self._layout(), rows.stop - rows.start
        covered, _, lengths = self.classes.overlap(rows)
        n_rows, n_bytes = n_new, sum(map(operator.mul, lengths, self.bytes_per_row[covered]))
        if after:
            n_rows, n_bytes = n_rows + after.n_rows, n_bytes + after.n_rows * after.bytes_per_row()
        with self.home.activate(), room_for(self.home, n_rows, n_bytes):
            output = layout.output(n_new, after)
            blocks = self._blocks(rows, output.block_rows)
            # A CPU thread has neither the caller's device nor its stream.
            runner = self.plans[0].backend if self.home.is_host and blocks else self.home
            with stage("generate"), output.copying_originals():
                runner.run(lambda block: output.write(*block), blocks, n_new * output.width)
            with stage("assemble"):
                return self.wrapper.data(output.finish())

    def write_labels(self, rows: slice, after: LabelRows | None = None) -> Any:
        if self.targets:
            blocks = self._blocks(rows, lambda plan: plan.backend.block_rows(1, 128))
            with stage("write labels"):
                made = [self.targets.of(plan, runs) for plan, runs, _ in blocks]
                return self.labels.built(made, after).container()
        counts, (covered, _, lengths) = [0] * len(self.classes), self.classes.overlap(rows)
        counts[covered] = lengths
        with stage("write labels"):
            return self.labels.repeat(counts, after).container()

    def write_donors(self, rows: slice, out: Array) -> None:
        """The input row that each of these comes from."""
        for plan, runs, span in self._blocks(rows, lambda plan: plan.backend.block_rows(1, 64)):
            with plan.backend.activate():
                donors = plan.donors.rows_of(runs)
            out[span] = self.minority_rows[self.home.asarray(donors)]
        if self.row_numbers is not None:
            out[...] = self.home.asarray(self.row_numbers)[out]

    def parents(self, rows: slice) -> Array:
        """For each of these: its donor, its partners, and the row of each vote. The rest is -1."""
        self._layout()
        home, width = self.home, max((plan.n_parents for plan in self.plans), default=1)
        parents = home.xp.full((rows.stop - rows.start, width), -1, np.int64)
        for plan, runs, span in self._blocks(rows, lambda plan: plan.backend.block_rows(1, 256)):
            own = self.minorities.rows(runs.classes)
            with plan.backend.activate():
                donors = plan.donors.rows_of(runs) - own.start
                votes = None if plan.votes is None else plan.votes[donors]
                parts = donors[:, None], plan.partners_of(runs), votes
                places = plan.backend.xp.hstack([part for part in parts if part is not None])
            source = self.minority_rows[own]
            if plan.other_rows is not None:
                source = home.xp.concatenate([source, home.asarray(plan.other_rows)])
            parents[span, : plan.n_parents] = source[home.asarray(places)]
        return parents

    def without_rows(self) -> "NewRows":
        """With only what says which row each comes from."""
        plans = [CopyPlan(plan.donors) for plan in self.plans]
        return replace(self, plans=plans, layout=None, targets=None)

    def _layout(self) -> Layout:
        if self.layout is None:
            raise NotFittedError(
                "This sampler was saved or copied after fit_resample, which leaves its training "
                "rows out. Call fit, whose rows are kept, to make new rows later."
            )
        return self.layout

    def _blocks(
        self, rows: slice, block_rows: Callable[[Plan], int]
    ) -> list[tuple[Plan, Runs, slice]]:
        """Each with its plan, its rows among their classes', and its place among ``rows``."""
        blocks, is_shared = [], len(self.plans) == 1
        for piece in [rows] if is_shared else self.classes.pieces(rows, 0):
            plan = self.plans[0 if is_shared else self.classes.overlap(piece).classes.start]
            # Rows that pass through the host are cut as the host would cut them.
            cutter = self.home if self.home.is_host else plan.backend
            for span in cutter.blocks(self.classes, block_rows(plan), piece):
                covered, starts, lengths = self.classes.overlap(span)
                starts = list(map(operator.add, starts, self.runs.starts[covered]))
                runs = Runs(
                    self.runs.key, self.runs.class_indices[covered], starts, lengths, covered
                )
                blocks.append((plan, runs, slice(span.start - rows.start, span.stop - rows.start)))
        return blocks


@dataclass(frozen=True, eq=False)
class Result:
    """It holds what new rows are made from. Kept rows are read from the input, when it is given."""

    n_input_rows: int
    kept: Array | None  # ascending, where the input lies; None for all
    new: NewRows
    schema: Schema
    backend: Backend
    attributes: Mapping[str, Any]  # for the sampler to show
    warnings: Sequence[str]

    @property
    def n_kept(self) -> int:
        return self.n_input_rows if self.kept is None else len(self.kept)

    @property
    def n_rows(self) -> int:
        return self.n_kept + self.new.n_rows

    def read(self, rows: slice, whole: Chunk) -> tuple[Any, Any]:
        """These rows of the output, and their labels, given the input."""
        kept, new = self._split(rows)
        table, labels = whole.table, whole.labels.rows
        if self.kept is not None or kept.stop - kept.start < self.n_input_rows:
            with table.home.activate():
                sources = (
                    table.home.xp.arange(kept.start, kept.stop)
                    if self.kept is None
                    else self.kept[kept]
                )
                table, labels = table.take(sources), labels.take(sources)
                if new.start == new.stop:
                    return table.container(), labels.container()
        return self.new.write(new, table), self.new.write_labels(new, labels)

    def read_new(self, rows: slice) -> tuple[Any, Any]:
        """These of the new rows, and their labels."""
        return self.new.write(rows), self.new.write_labels(rows)

    def sources(self, rows: slice) -> Array:
        """For these rows of the output, the input row that each is or came from."""
        (kept, new), home = self._split(rows), self.new.home
        n_kept, n_rows = kept.stop - kept.start, kept.stop - kept.start + new.stop - new.start
        with home.activate(), room_for(home, n_rows, 8 * n_rows):
            sources = home.xp.arange(kept.start, kept.start + n_rows, dtype=np.int64)
            if self.kept is not None:
                sources[:n_kept] = self.kept[kept]
            self.new.write_donors(new, sources[n_kept:])
            return sources

    def _split(self, rows: slice) -> tuple[slice, slice]:
        """Among the kept rows, and among the new."""
        (start, stop, _), n_kept = rows.indices(self.n_rows), self.n_kept
        kept = slice(min(start, n_kept), min(stop, n_kept))
        return kept, slice(start - kept.start, stop - kept.stop)
