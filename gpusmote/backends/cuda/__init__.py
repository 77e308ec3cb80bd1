"""The CUDA backend: raw kernels, launched through CuPy on the caller's current stream."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from gpusmote._utils.blocks import Segments, spans
from gpusmote.backends import casting
from gpusmote.backends.arrays import Array, HostArray, is_device_array, to_host
from gpusmote.backends.cuda import columns, device, labels, neighbors, rows
from gpusmote.backends.cuda.launch import THREADS, launch
from gpusmote.backends.cuda.runs import grid
from gpusmote.backends.cuda.slab import Slabs
from gpusmote.backends.cuda.tiling import plan_tiles
from gpusmote.backends.protocol import SCRATCH_BYTES, Backend, Item
from gpusmote.backends.records import Cast, Edges, Parents, ValueSummary
from gpusmote.core.random import Runs

LANES_PER_PROJECTED_ROW = 8
INLINED_BYTES = 2**15  # the driver takes an upload this small without waiting for the stream
MOST_BLOCKS = 8  # so launches stop growing with the rows, and scratch is a small share of them
OVERLAPPED_COPY_BYTES = 2**24  # smaller copies end before a second stream pays


def _is_inlined(host: HostArray) -> bool:
    is_plain = host.flags.c_contiguous and host.dtype.isnative and host.dtype.kind in "fiub"
    return is_plain and host.ndim > 0 and 0 < host.nbytes <= INLINED_BYTES


class CudaBackend(Backend):
    is_host = False

    def __init__(self, index: int) -> None:
        import cupy

        self.xp = cupy
        self.index = index
        self.name = f"cuda:{index}"
        self.multiprocessors = device.multiprocessors(cupy, index)
        self.slabs = Slabs(cupy)

    @classmethod
    def open(cls, index: int | None = None) -> "CudaBackend":
        """The backend of a GPU, or an error that says why it cannot be used."""
        return cls(device.usable_device(index))

    @classmethod
    def works(cls, index: int | None = None) -> bool:
        try:
            device.usable_device(index)
        except device.CudaUnavailableError:
            return False
        return True

    count_labels = labels.count_labels
    select_rows = labels.select_rows
    start_summary = columns.start_summary
    class_sums = columns.class_sums
    class_extremes = columns.class_extremes
    histograms = columns.histograms
    nearest = neighbors.nearest
    integers = rows.integers
    blend_steps = rows.blend_steps
    without = rows.without
    standardised = rows.standardised

    def launch(self, name: str, template: tuple[Any, ...], blocks: int, *arguments: Any) -> None:
        launch(self.xp, name, template, blocks, *arguments)

    def activate(self) -> AbstractContextManager[Any]:
        context: AbstractContextManager[Any] = self.xp.cuda.Device(self.index)
        return context

    def asarray(self, array: Array) -> Array:
        if is_device_array(array) and array.device.id == self.index:
            return array
        # Between GPUs, going through the host orders the copy with both devices' streams.
        host = to_host(array)
        with self.activate():
            if _is_inlined(host) and self.slabs.has_room(host.nbytes):
                uploaded = self.slabs.zeros(host.shape, host.dtype)
                uploaded.set(host.copy())  # pageable, so the driver has read it on return
                return uploaded
            if host.nbytes <= SCRATCH_BYTES:
                return self.xp.asarray(host)
            # asarray would stage it in as much page-locked memory, which CuPy then keeps.
            uploaded = self.xp.empty(host.shape, host.dtype, "F" if host.flags.fnc else "C")
            uploaded.set(host)
            self.xp.cuda.get_current_stream().synchronize()  # the source may be page-locked itself
            return uploaded

    def has_room(self, n_bytes: int) -> bool:
        # What is free depends on the allocator's pool, but a device allocation fails at once.
        return n_bytes <= device.total_memory(self.xp, self.index)

    def block_rows(self, width: int, scratch_per_row: int) -> int:
        return max(1, SCRATCH_BYTES // scratch_per_row) if scratch_per_row else 2**62

    def blocks(self, classes: Segments, size: int, rows: slice | None = None) -> list[slice]:
        start, stop = (rows.start, rows.stop) if rows else (0, classes.n_rows)
        return spans(stop, max(size, -(-(stop - start) // MOST_BLOCKS)), start)

    def summarise(self, values: Array) -> ValueSummary:
        return self.start_summary(values)()

    def run(self, task: Callable[[Item], object], items: Sequence[Item], cells: int) -> None:
        for item in items:
            task(item)

    @contextmanager
    def copying(self, pairs: Sequence[tuple[Array, Array]]) -> Iterator[None]:
        """Copies wait on memory and Philox on arithmetic, so large copies get their own stream."""
        if sum(target.nbytes for target, _ in pairs) < OVERLAPPED_COPY_BYTES:
            self._copy(pairs)
            yield
            return
        current, side = self.xp.cuda.get_current_stream(), device.side_stream(self.xp, self.index)
        side.wait_event(current.record())
        try:
            with side:
                self._copy(pairs)
            yield
        finally:
            current.wait_event(side.record())

    def _copy(self, pairs: Sequence[tuple[Array, Array]]) -> None:
        for target, source in pairs:
            rows.copy(self, target, source)

    def take_rows(self, out: Array, source: Array, rows: Array) -> None:
        if out.itemsize > 8:  # complex128
            out[...] = source[rows]
        else:
            bits = np.dtype(f"u{out.itemsize}")
            self._fill("fill_copies", out.view(bits), None, source.view(bits), rows)

    def take_crossed(self, out: Array, source: Array, parents: Parents) -> None:
        if out.itemsize > 8:
            cells = source[parents.partners], source[parents.donors]
            out[...] = self.xp.where(parents.is_crossed(), *cells)
        else:
            bits = np.dtype(f"u{out.itemsize}")
            self._fill("fill_crossed", out.view(bits), None, source.view(bits), *parents)

    def bins(self, values: Array, edges: Array) -> Array:
        found = self.xp.empty(values.shape, np.uint8)
        self._fill("fill_bins", found, None, values, edges, template=(values.dtype,))
        return found

    def repeat(self, values: Array, counts: Sequence[int]) -> Array:
        ends, rows = self.asarray(np.cumsum(counts)), self.xp.arange(sum(counts))
        return values.take(self.xp.searchsorted(ends, rows, side="right"), axis=0)

    def words(self, runs: Runs, width: int) -> Array:
        return self._filled("fill_words", runs, width, np.uint32)

    def gaps(self, runs: Runs, width: int, dtype: DTypeLike) -> Array:
        return self._filled("fill_gaps", runs, width, dtype)

    def gaps_and_signs(self, runs: Runs, width: int, dtype: DTypeLike) -> tuple[Array, Array]:
        return self.gaps(runs, width, dtype), self._filled("fill_signs", runs, width, dtype)

    def fill_modes(self, out: Array, runs: Runs, anchors: Array) -> None:
        self._fill("fill_modes", out, runs, anchors.reshape(-1, out.shape[1]))

    def fill_jitter(
        self, out: Array, runs: Runs, source: Array, donors: Array, noise: Array
    ) -> None:
        self._fill("fill_jitter", out, runs, source, donors, noise.reshape(-1, out.shape[1]))

    def fill_edges(self, out: Array, runs: Runs, source: Array, edges: Edges) -> None:
        per_cell = edges.widths is not None
        widths = edges.widths if per_cell else edges.gaps
        self._fill(
            "fill_edges", out, runs, source, *edges[:3], widths, template=(out.dtype, per_cell)
        )

    def fill_blends(self, out: Array, source: Array, edges: Edges, limits: Array) -> None:
        source, limits = map(self.xp.ascontiguousarray, (source, limits))
        self._fill("fill_blends", out, None, source, *edges[:3], limits)

    def fill_cast(self, out: Array, runs: Runs, values: Array, cast: Cast) -> None:
        if out.dtype == np.float16:
            return casting.fill_cast(self, out, runs, values, cast)
        table, n_slots = np.full((3, out.shape[1]), -1, np.int32), len(cast.slots)
        table[0, cast.positions] = cast.slots
        table[1, cast.positions] = np.arange(n_slots)
        table[2, cast.positions] = np.where(cast.is_rounded, cast.slots, -1)
        columns = self.asarray(table)
        # The table says what is absent, and so any array can stand in for that.
        words, multipliers = (columns.view(np.uint32) if a is None else a for a in cast[3:5])
        limits = cast.limits, n_slots
        if cast.limits is None:
            limits = self.slabs.zeros((1,), values.dtype), 0
        kernel = "fill_from_floats" if values.dtype == np.float32 else "fill_from_doubles"
        out = out if out.dtype.kind == "f" else out.view(f"u{out.itemsize}")
        self._fill(kernel, out, runs, values, columns, words, multipliers, *limits, draws=False)

    def halve(self, points: Array, draws: Sequence[Array]) -> Array:
        """Two pairs of an order and its keys take turns: each level unpacks the one before."""
        n_rows, shift = len(points), 0
        if not draws:
            return self.xp.arange(n_rows)
        last, this = ([self.xp.empty(n_rows, np.int64) for _ in range(2)] for _ in range(2))
        blocks = -(-n_rows * LANES_PER_PROJECTED_ROW // THREADS)
        for level in draws:
            before, shift = (*last, shift), (n_rows // len(level)).bit_length()
            self.launch("run_keys", (points.dtype,), blocks, points, *before, level, shift, *this)
            this[1].sort()
            last, this = this, last
        order = this[0]
        arguments = *last, shift, n_rows, len(draws[-1]), order
        self.launch("unpack_order", (order.dtype,), -(-n_rows // THREADS), *arguments)
        return order

    def nearest_in_leaves(self, points: Array, order: Array, n_leaves: int, out: Array) -> None:
        template = points.dtype, out.dtype
        self.launch("nearest_in_leaves", template, n_leaves, self.gather(points, order), order, out)

    def _filled(self, kernel: str, runs: Runs, width: int, dtype: DTypeLike) -> Array:
        out = self.xp.empty((runs.n_rows, width), dtype)
        self._fill(kernel, out, runs)
        return out

    def _fill(
        self,
        kernel: str,
        out: Array,
        runs: Runs | None,
        *arguments: Array,
        template: tuple[Any, ...] = (),
        draws: bool = True,
    ) -> None:
        """A kernel takes a key only if it has ``runs`` and ``draws`` random words for them."""
        if not out.size:
            return
        _, class_indices, starts, lengths, *_ = runs or Runs(0, [0], [0], [len(out)])
        tiling, blocks = plan_tiles(out, starts, lengths, self.multiprocessors)
        shares = grid(self, lengths, blocks, starts, class_indices)
        lead = (out, runs, shares, tiling) if runs and draws else (out, shares, tiling)
        self.launch(kernel, template or (out.dtype,), shares.blocks, *lead, *arguments)
