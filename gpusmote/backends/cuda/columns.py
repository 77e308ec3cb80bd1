"""Host side of kernels/columns.cu. Each function synchronises once, to fetch its result."""

from typing import TYPE_CHECKING

import numpy as np

from gpusmote._utils.blocks import Segments
from gpusmote.backends.arrays import Array, HostArray, to_host
from gpusmote.backends.cuda.launch import THREADS
from gpusmote.backends.cuda.runs import grid
from gpusmote.backends.protocol import MOST_BINS
from gpusmote.backends.records import Extremes, ValueSummary, exactly

if TYPE_CHECKING:
    from gpusmote.backends.cuda import CudaBackend

BLOCKS_PER_MULTIPROCESSOR = 6
ZERO, THIRD, FRACTION = 1, 2, 4


def class_extremes(backend: "CudaBackend", values: Array, classes: Segments) -> Extremes:
    if not values.size:
        return Extremes.of_nothing(len(classes), values.shape[1])
    found = backend.xp.zeros((3 * len(classes), values.shape[1]), np.uint64)
    _scan(backend, "column_extremes", values, classes, THREADS, found)
    keys, top = np.moveaxis(to_host(found).reshape(len(classes), 3, -1), 1, 0), np.uint64(1 << 63)
    negated_low, high = np.where(keys[:2] >= top, keys[:2] ^ top, ~keys[:2]).view(np.float64)
    return Extremes(-negated_low, high, keys[2] > 0)


def histograms(
    backend: "CudaBackend", values: Array, classes: Segments, inner_edges: HostArray
) -> HostArray:
    n_bins, width = inner_edges.shape[1] + 1, values.shape[1]
    counts = backend.xp.zeros((len(classes) * n_bins, width), np.uint64)
    edges = backend.asarray(np.ascontiguousarray(inner_edges).reshape(-1, width))
    widest = min(THREADS, MOST_BINS // n_bins)
    _scan(backend, "column_histograms", values, classes, widest, edges, counts)
    return to_host(counts).astype(np.int64).reshape(len(classes), n_bins, width)


def summarise(backend: "CudaBackend", values: Array) -> ValueSummary:
    dtype, bits = values.dtype, f"u{values.itemsize}"
    values = values.astype(np.float32) if dtype == np.float16 else values
    found = backend.xp.zeros((4, values.shape[1]), np.uint64)
    cells = values if dtype.kind == "f" else values.view(bits)
    _scan(backend, "column_summaries", cells, Segments([len(values)]), THREADS, found)
    keys, (seen, n_present) = np.split(to_host(found), 2)
    numbers = keys.view(np.float64) if dtype.kind == "f" else keys.astype(bits).view(dtype)
    numbers = exactly(np.vstack([numbers, np.zeros_like(numbers[0])]))
    is_held = np.vstack([keys != 0, seen & ZERO > 0])
    low = np.where(is_held, numbers, np.inf).min(axis=0)
    high = np.where(is_held, numbers, -np.inf).max(axis=0)
    has_third = (seen & THIRD > 0) | is_held.all(axis=0)
    return ValueSummary(low, high, n_present.astype(np.int64), has_third, seen & FRACTION > 0)


def _scan(
    backend: "CudaBackend",
    kernel: str,
    values: Array,
    classes: Segments,
    widest: int,
    *arguments: Array,
) -> None:
    n_rows, width = values.shape
    band_width = -(-width // -(-width // widest))
    bands = -(-width // band_width)
    rows_per_block = 16 * (THREADS // band_width)
    workers = BLOCKS_PER_MULTIPROCESSOR * backend.multiprocessors // bands
    blocks = [
        bands * max(1, min(workers * size // max(1, n_rows), size // rows_per_block))
        for size in classes.sizes
    ]
    runs = grid(backend, classes.sizes, blocks)
    backend.launch(kernel, (values.dtype,), runs.blocks, values, runs, band_width, *arguments)
