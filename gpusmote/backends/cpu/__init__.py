"""The NumPy backend: cache-sized blocks on threads."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext

import numpy as np
from numpy.typing import DTypeLike

from gpusmote._utils.blocks import Segments, spans
from gpusmote.backends import casting
from gpusmote.backends.arrays import Array, HostArray, to_host
from gpusmote.backends.cpu import (
    columns,
    generate,
    labels,
    leaves,
    memory,
    neighbors,
    summaries,
    sums,
)
from gpusmote.backends.cpu.neighbors import borders
from gpusmote.backends.cpu.threads import far_apart, run_on_threads, thread_count
from gpusmote.backends.protocol import SCRATCH_BYTES, Backend, Item
from gpusmote.backends.records import Extremes, Metric, Parents
from gpusmote.core.random import Runs

BLOCK_CELLS = 3 * 2**17
COPY_BYTES = 2**22
CELLS_PER_THREAD = 2**16  # with less to do, a thread costs more than it saves
CELLS_PER_ITEM = 2**10  # smaller items are mostly Python, which threads only slow
SCRATCH_PER_CELL = 32  # the most that a fill's own temporaries take


class CpuBackend(Backend):
    name = "cpu"
    is_host = True
    xp = np

    def __init__(self, n_jobs: int | None = None) -> None:
        self.n_jobs = n_jobs
        memory.keep_scratch()

    count_labels = labels.count_labels
    select_rows = labels.select_rows
    words = staticmethod(generate.words)
    fill_modes = staticmethod(generate.fill_modes)
    fill_jitter = staticmethod(generate.fill_jitter)
    fill_edges = staticmethod(generate.fill_edges)
    blend_steps = staticmethod(generate.blend_steps)
    fill_blends = staticmethod(generate.fill_blends)
    summarise = summaries.summarise
    class_sums = sums.class_sums
    fill_cast = casting.fill_cast
    halve = leaves.halve
    nearest_in_leaves = leaves.nearest_in_leaves
    has_room = staticmethod(memory.has_room)
    asarray = staticmethod(to_host)

    def activate(self) -> AbstractContextManager[None]:
        return nullcontext()

    def block_rows(self, width: int, scratch_per_row: int) -> int:
        budget = SCRATCH_BYTES // thread_count(self.n_jobs)
        fitting = budget // (scratch_per_row + SCRATCH_PER_CELL * width + 1)
        return max(1, min(BLOCK_CELLS // max(1, width), fitting))

    def blocks(self, classes: Segments, size: int, rows: slice | None = None) -> list[slice]:
        return classes.blocks(size, rows)

    def run(self, task: Callable[[Item], object], items: Sequence[Item], cells: int) -> None:
        if len(items) < 2 or cells < max(2 * CELLS_PER_THREAD, len(items) * CELLS_PER_ITEM):
            for item in items:
                task(item)
            return
        n_threads = min(thread_count(self.n_jobs), cells // CELLS_PER_THREAD)
        run_on_threads(task, far_apart(items, n_threads), n_threads)

    @contextmanager
    def copying(self, pairs: Sequence[tuple[Array, Array]]) -> Iterator[None]:
        pieces = []
        for target, source in pairs:
            if target.nbytes <= COPY_BYTES:
                pieces.append((target, source))
                continue
            if target.ndim == 2 and target.strides[0] < target.strides[1]:
                target, source = target.T, source.T
            rows = max(1, COPY_BYTES * len(target) // target.nbytes)
            source = np.broadcast_to(source, target.shape)
            pieces += [(target[span], source[span]) for span in spans(len(target), rows)]
        # Copying is several times cheaper per cell than the work that sizes a job.
        self.run(lambda piece: np.copyto(*piece), pieces, sum(t.size for t, _ in pairs) // 8)
        yield

    def take_rows(self, out: Array, source: Array, rows: Array) -> None:
        def take(span: slice) -> None:
            if source.flags.c_contiguous and source.flags.aligned and out.flags.c_contiguous:
                source.take(rows[span], axis=0, out=out[span], mode="clip")  # "raise" buffers out
            else:
                out[span] = generate.rows_of(source, rows[span])

        self.run(take, spans(len(rows), self.block_rows(out.shape[1], 0)), out.size)

    def take_crossed(self, out: Array, source: Array, parents: Parents) -> None:
        crossed = np.flatnonzero(parents.is_crossed())  # a masked copy stalls on a random mask
        cells = np.ascontiguousarray(generate.rows_of(source, parents.donors))
        cells.ravel()[crossed] = generate.rows_of(source, parents.partners).take(crossed)
        out[...] = cells

    def bins(self, values: Array, edges: Array) -> Array:
        found = np.empty(values.shape, np.uint8)
        self.for_blocks(
            lambda rows: columns.bins(values[rows], edges, found[rows]), values.shape, 2
        )
        return found

    def repeat(self, values: Array, counts: Sequence[int]) -> Array:
        return values.repeat(counts, axis=0)

    def class_extremes(self, values: Array, classes: Segments) -> Extremes:
        if len(classes) == 1 and 0 < values.size <= BLOCK_CELLS:
            found = columns.extremes(values, classes.sizes)
            low, high = np.array(found[:2], np.float64)[:, None]
            return Extremes(low, high, found.has_missing[None])
        total, lock = Extremes.of_nothing(len(classes), values.shape[1]), threading.Lock()

        def scan(tile: tuple[slice, slice]) -> None:
            covered, _, lengths = classes.overlap(tile[0])
            found = columns.extremes(values[tile], lengths)
            with lock:
                merges = np.fmin, np.fmax, np.logical_or
                for merge, whole, part in zip(merges, total, found, strict=True):
                    merge(whole[covered, tile[1]], part, out=whole[covered, tile[1]])

        self.run(scan, _tiles(classes, values.shape[1]), values.size // 16)
        return total

    def histograms(self, values: Array, classes: Segments, inner_edges: HostArray) -> HostArray:
        total = np.zeros((len(classes), inner_edges.shape[1] + 1, values.shape[1]), np.int64)
        lock = threading.Lock()

        def scan(tile: tuple[slice, slice]) -> None:
            covered, _, lengths = classes.overlap(tile[0])
            counts = columns.histograms(values[tile], lengths, inner_edges[covered, :, tile[1]])
            with lock:
                total[covered, :, tile[1]] += counts

        self.run(scan, _tiles(classes, values.shape[1]), values.size // 2)
        return total

    def standardised(self, values: Array, spread: HostArray, farthest: float) -> Array:
        out = np.empty(values.shape, np.float32)

        def convert(span: slice) -> None:
            with np.errstate(over="ignore"):
                block = (values[span] - spread[0]) / spread[1]
            np.copyto(block, 0.0, where=np.isnan(block))
            out[span] = np.clip(block, -farthest, farthest, out=block)

        self.for_blocks(convert, values.shape, scratch_per_cell=16)
        return out

    def without(self, lists: Array, unwanted: Array | None) -> Array:
        unwanted = np.arange(len(lists)) if unwanted is None else unwanted
        is_past = np.logical_or.accumulate(lists[:, :-1] == unwanted[:, None], axis=1)
        return np.where(is_past, lists[:, 1:], lists[:, :-1])

    def integers(self, runs: Runs, firsts: Sequence[int], bounds: Sequence[int]) -> Array:
        scale = self.per_row(np.array(bounds, np.float64), runs.lengths)
        drawn = (self.uniforms(runs) * scale).astype(np.int64)
        return drawn + self.per_row(np.array(firsts), runs.lengths) if any(firsts) else drawn

    def gaps(self, runs: Runs, width: int, dtype: DTypeLike) -> Array:
        return generate.gaps(generate.words(runs, width), dtype)

    def gaps_and_signs(self, runs: Runs, width: int, dtype: DTypeLike) -> tuple[Array, Array]:
        words = generate.words(runs, width)
        signs = generate.signs(words, dtype)
        return generate.gaps(words, dtype), signs

    def nearest(self, queries: Array, points: Array, k: int, metric: Metric) -> Array:
        return neighbors.nearest(queries, points, k, metric, thread_count(self.n_jobs))

    def nearest_or_alike(self, points: Array, classes: Array, rows: Array, k: int) -> Array | None:
        return borders.nearest_or_alike(self, points, classes, rows, k, thread_count(self.n_jobs))

    def may_reach(self, queries: Array, points: Array, radius: float) -> Array:
        return borders.may_reach(queries, points, radius, thread_count(self.n_jobs))

    def squared_norms(self, steps: Array) -> Array:
        return np.einsum("ij,ij->i", steps, steps)  # as the search ranks them, to the last bit


def _tiles(classes: Segments, width: int) -> list[tuple[slice, slice]]:
    """Blocks with enough rows each that merging their per-column results is cheap."""
    blocks = classes.blocks(max(1, BLOCK_CELLS // max(1, min(width, 1024))))
    return [(rows, band) for band in spans(width, 1024) for rows in blocks]
