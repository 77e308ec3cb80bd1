"""The CUDA backend: raw kernels, launched through CuPy on the caller's current stream."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from gpusmote.backends.arrays import Array, HostArray, is_device_array, to_host
from gpusmote.backends.cuda import device, labels, neighbors
from gpusmote.backends.cuda.launch import THREADS, launch
from gpusmote.backends.cuda.tiling import plan_tiles
from gpusmote.backends.protocol import MOST_BINS, SCRATCH_BYTES, Backend, Item
from gpusmote.backends.records import Edges, Extremes
from gpusmote.core.random import Stream

LANES_PER_PROJECTED_ROW = 8
OVERLAPPED_COPY_BYTES = 2**24  # smaller copies end before a second stream pays


class CudaBackend(Backend):
    def __init__(self, index: int) -> None:
        import cupy

        self.xp = cupy
        self.index = index
        self.name = f"cuda:{index}"
        self.multiprocessors = device.multiprocessors(cupy, index)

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
    nearest = neighbors.nearest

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
            # CuPy walks the last axis fastest, so that should be the contiguous one.
            if target.strides[0] < target.strides[-1]:
                target, source = target.T, source.T
            self.xp.copyto(target, source)

    def take_rows(self, out: Array, source: Array, rows: Array) -> None:
        if out.itemsize > 8:  # complex128
            out[...] = source[rows]
        elif out.size:
            bits = np.dtype(f"u{out.itemsize}")
            tiling, blocks = plan_tiles(out, 0, self.multiprocessors)
            arguments = out.view(bits), tiling, source.view(bits), rows
            self.launch("fill_copies", (bits,), blocks, *arguments)

    def extremes(self, values: Array) -> Extremes:
        found = self.xp.zeros((3, values.shape[1]), np.uint64)
        self._scan_columns("column_extremes", values, THREADS, found)
        keys = found.get()  # synchronises
        top = np.uint64(1 << 63)
        negated_low, high = np.where(keys[:2] >= top, keys[:2] ^ top, ~keys[:2]).view(np.float64)
        return Extremes(-negated_low, high, keys[2] > 0)

    def histogram(self, values: Array, inner_edges: HostArray) -> HostArray:
        n_bins = len(inner_edges) + 1
        counts = self.xp.zeros((n_bins, values.shape[1]), np.uint64)
        edges = self.asarray(np.ascontiguousarray(inner_edges))
        self._scan_columns(
            "column_histograms", values, min(THREADS, MOST_BINS // n_bins), edges, counts
        )
        return to_host(counts).astype(np.int64)  # synchronises

    def _scan_columns(self, kernel: str, values: Array, widest: int, *arguments: Array) -> None:
        n_rows, width = values.shape
        band_width = -(-width // -(-width // widest))
        bands = -(-width // band_width)
        rows_per_block = 16 * (THREADS // band_width)
        workers = max(1, min(6 * self.multiprocessors // bands, n_rows // rows_per_block))
        self.launch(kernel, (values.dtype,), bands * workers, values, band_width, *arguments)

    def words(self, stream: Stream, start: int, shape: tuple[int, int]) -> Array:
        out = self.xp.empty(shape, np.uint32)
        self._fill("fill_words", (out.dtype,), out, stream, start)
        return out

    def gaps(self, stream: Stream, start: int, shape: tuple[int, int], dtype: DTypeLike) -> Array:
        out = self.xp.empty(shape, dtype)
        self._fill("fill_gaps", (out.dtype,), out, stream, start)
        return out

    def gaps_and_signs(
        self, stream: Stream, start: int, shape: tuple[int, int], dtype: DTypeLike
    ) -> tuple[Array, Array]:
        signs = self.xp.empty(shape, dtype)
        self._fill("fill_signs", (signs.dtype,), signs, stream, start)
        return self.gaps(stream, start, shape, dtype), signs

    def fill_modes(self, out: Array, stream: Stream, start: int, anchors: Array) -> None:
        self._fill("fill_modes", (out.dtype,), out, stream, start, anchors)

    def fill_jitter(
        self, out: Array, stream: Stream, start: int, source: Array, donors: Array, scales: Array
    ) -> None:
        self._fill("fill_jitter", (out.dtype,), out, stream, start, source, donors, scales)

    def fill_edges(
        self, out: Array, stream: Stream, start: int, source: Array, edges: Edges
    ) -> None:
        per_cell = edges.widths is not None
        widths = edges.widths if per_cell else edges.gaps
        arguments = source, edges.seeds, edges.partners, edges.gaps, widths
        self._fill("fill_edges", (out.dtype, per_cell), out, stream, start, *arguments)

    def fill_blends(self, out: Array, source: Array, edges: Edges, limits: Array) -> None:
        if out.size:
            tiling, blocks = plan_tiles(out, 0, self.multiprocessors)
            arguments = source, edges.seeds, edges.partners, edges.gaps, limits
            self.launch("fill_blends", (out.dtype,), blocks, out, tiling, *arguments)

    def sort_runs(self, points: Array, order: Array, draws: Array) -> Array:
        n_rows = len(points)
        keys, firsts = self.xp.empty(n_rows, np.int64), self.xp.empty(n_rows, np.int64)
        blocks = -(-n_rows * LANES_PER_PROJECTED_ROW // THREADS)
        shift = (n_rows // len(draws)).bit_length()
        self.launch("run_keys", (points.dtype,), blocks, points, order, draws, shift, keys, firsts)
        keys.sort()
        keys &= (1 << shift) - 1
        keys += firsts
        return order.take(keys)

    def nearest_in_leaves(self, points: Array, n_leaves: int, k: int) -> Array:
        found = self.xp.empty((len(points), k), np.int64)
        self.launch("nearest_in_leaves", (points.dtype,), n_leaves, points, found)
        return found

    def _fill(
        self,
        kernel: str,
        template: tuple[Any, ...],
        out: Array,
        stream: Stream,
        start: int,
        *arguments: Array,
    ) -> None:
        if out.size:
            tiling, blocks = plan_tiles(out, start, self.multiprocessors)
            self.launch(kernel, template, blocks, out, stream, tiling, *arguments)
