"""The outcome of a fit: every class's plan, and the layout of containers to write them to."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpusmote._utils.blocks import even_spans, spans
from gpusmote._utils.tracing import stage
from gpusmote.backends import Array, Backend
from gpusmote.containers.table import Layout, Part, Table
from gpusmote.containers.wrappers import Wrapper


@dataclass(frozen=True)
class Blueprint:
    home: Backend
    backend: Backend
    layout: Layout
    wrapper: Wrapper
    parts: list[Part]
    kept_rows: Array  # the input row numbers of the resampled classes
    n_input_rows: int
    n_columns: int
    bytes_per_row: int

    @property
    def n_new(self) -> int:
        return sum(part.n_new for part in self.parts)

    def shares(self, start: int, stop: int) -> list[range]:
        """The rows of each class that new rows ``start`` to ``stop`` cover."""
        shares = []
        for part in self.parts:
            shares.append(range(part.n_new)[max(start, 0) : max(stop, 0)])
            start, stop = start - part.n_new, stop - part.n_new
        return shares

    def write(self, start: int, stop: int, original: Table | None = None) -> Any:
        """New rows ``start`` to ``stop``, after the original rows if they are given."""
        n_rows = stop - start + (original.n_rows if original else 0)
        with self.home.activate(), room_for(self.home, n_rows, self.bytes_per_row):
            output = self.layout.output(stop - start, original)
            blocks, written = [], 0
            for part, share in zip(self.parts, self.shares(start, stop), strict=True):
                if share:
                    for span in even_spans(len(share), output.block_rows(part)):
                        rows = slice(written + span.start, written + span.stop)
                        blocks.append((part, share.start + span.start, rows))
                    written += len(share)
            # A CPU thread has neither the caller's device nor its stream.
            runner = self.backend if self.home.name == "cpu" else self.home
            with stage("generate"), output.copying_originals():
                runner.run(lambda block: output.write(*block), blocks, written * self.n_columns)
            with stage("assemble"):
                return self.wrapper.data(output.finish())

    def sample_indices(self) -> Any:
        home, n_rows = self.home, self.n_input_rows + self.n_new
        with home.activate(), room_for(home, n_rows, 8):
            indices = home.xp.arange(n_rows, dtype=np.int64)
            new = indices[self.n_input_rows :]
            for part in self.parts:
                for span in spans(part.n_new, self.backend.block_rows(1, 64)):
                    with self.backend.activate():
                        donors = part.plan.donors(span.start, span.stop - span.start)
                    new[span] = self.kept_rows[home.asarray(donors) + part.first]
                new = new[part.n_new :]
            return self.wrapper.indices(indices)


def require_room(home: Backend, n_rows: int, bytes_per_row: int) -> None:
    if not home.has_room(n_rows * bytes_per_row):
        raise _too_large(home, n_rows, bytes_per_row)


@contextmanager
def room_for(home: Backend, n_rows: int, bytes_per_row: int) -> Iterator[None]:
    """Refuse an output that cannot fit: at once if we can tell, or else when memory runs out."""
    require_room(home, n_rows, bytes_per_row)
    try:
        yield
    except MemoryError as error:
        raise _too_large(home, n_rows, bytes_per_row) from error


@contextmanager
def room_to_plan(backend: Backend) -> Iterator[None]:
    try:
        yield
    except MemoryError as error:
        if backend.name == "cpu":
            raise
        raise ValueError(
            f"The fit needs more memory than is free on {backend.name}. "
            "Free some, or pass host data and device='cpu'."
        ) from error


def _too_large(home: Backend, n_rows: int, bytes_per_row: int) -> ValueError:
    return ValueError(
        f"The output ({n_rows:,} rows, {n_rows * bytes_per_row / 1e9:,.2f} GB) does not fit in the "
        f"memory that is free on {home.name}. "
        "Call fit, then take the new rows in batches with iter_samples."
    )
