"""Host side of kernels/columns.cu. Each function synchronises once, to fetch its result."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from gpusmote._utils.blocks import Segments
from gpusmote.backends.arrays import Array, HostArray, to_host
from gpusmote.backends.cuda.download import Download
from gpusmote.backends.cuda.launch import THREADS
from gpusmote.backends.cuda.runs import grid
from gpusmote.backends.protocol import MOST_BINS
from gpusmote.backends.records import Extremes, ValueSummary, exactly

if TYPE_CHECKING:
    from gpusmote.backends.cuda import CudaBackend

BLOCKS_PER_MULTIPROCESSOR = 6
MOST_SUMMING_BLOCKS = 1024  # for a class, on any GPU, since they decide how sums round
ZERO, THIRD, FRACTION = 1, 2, 4


def class_extremes(backend: "CudaBackend", values: Array, classes: Segments) -> Extremes:
    if not values.size:
        return Extremes.of_nothing(len(classes), values.shape[1])
    found = backend.slabs.zeros((3 * len(classes), values.shape[1]), np.uint64)
    _scan(backend, "column_extremes", values, classes, THREADS, found)
    keys, top = to_host(found).reshape(len(classes), 3, -1).swapaxes(0, 1), np.uint64(1 << 63)
    negated_low, high = np.where(keys[:2] >= top, keys[:2] ^ top, ~keys[:2]).view(np.float64)
    return Extremes(-negated_low, high, keys[2] > 0)


def histograms(
    backend: "CudaBackend", values: Array, classes: Segments, inner_edges: HostArray
) -> HostArray:
    n_bins, width = inner_edges.shape[1] + 1, values.shape[1]
    counts = backend.slabs.zeros((len(classes) * n_bins, width), np.uint64)
    edges = backend.asarray(np.ascontiguousarray(inner_edges).reshape(-1, width))
    widest = min(THREADS, MOST_BINS // n_bins)
    _scan(backend, "column_histograms", values, classes, widest, edges, counts)
    return to_host(counts).astype(np.int64).reshape(len(classes), n_bins, width)


def class_sums(
    backend: "CudaBackend",
    values: Array,
    classes: Segments,
    scaling: HostArray,
    has_missing: HostArray,
) -> HostArray:
    width = values.shape[1]
    found = backend.slabs.zeros((5 * len(classes), width), np.uint64)
    by_class = backend.asarray(scaling.swapaxes(0, 1).reshape(-1, width))
    _scan(backend, "column_sums", values, classes, THREADS, by_class, found, is_repeatable=True)
    parts = np.moveaxis(to_host(found).view(np.int64).reshape(len(classes), 5, width), 1, 0)
    return np.concatenate([parts[:1], (parts[1::2] + parts[2::2] * 2.0**-52) * 2.0**-20])


def start_summary(backend: "CudaBackend", values: Array) -> Callable[[], ValueSummary]:
    dtype, bits = values.dtype, f"u{values.itemsize}"
    values = values.astype(np.float32) if dtype == np.float16 else values
    found = backend.slabs.zeros((4, values.shape[1]), np.uint64)
    cells = values if dtype.kind == "f" else values.view(bits)
    _scan(backend, "column_summaries", cells, Segments([len(values)]), THREADS, found)
    download = Download(backend.xp, found)
    return lambda: _summary(download.result(), dtype)


def _summary(found: HostArray, dtype: np.dtype[Any]) -> ValueSummary:
    keys, seen, n_present, bits = found[:2], found[2], found[3], f"u{dtype.itemsize}"
    numbers = keys.view(np.float64) if dtype.kind == "f" else keys.astype(bits).view(dtype)
    numbers = exactly(np.concatenate([numbers, np.zeros((1, len(seen)), numbers.dtype)]))
    is_held = np.concatenate([keys, found[2:3] & ZERO]) != 0
    low = np.minimum.reduce(np.where(is_held, numbers, np.inf))
    high = np.maximum.reduce(np.where(is_held, numbers, -np.inf))
    has_third = (seen & THIRD > 0) | is_held.all(axis=0)
    return ValueSummary(low, high, n_present.astype(np.int64), has_third, seen & FRACTION > 0)


def _scan(
    backend: "CudaBackend",
    kernel: str,
    values: Array,
    classes: Segments,
    widest: int,
    *arguments: Array,
    is_repeatable: bool = False,
) -> None:
    n_rows, width = values.shape
    band_width = -(-width // -(-width // widest))
    bands = -(-width // band_width)
    rows_per_block = 16 * (THREADS // band_width)
    workers = BLOCKS_PER_MULTIPROCESSOR * backend.multiprocessors // bands
    shares = [
        MOST_SUMMING_BLOCKS // bands if is_repeatable else workers * size // max(1, n_rows)
        for size in classes.sizes
    ]
    blocks = [
        bands * max(1, min(share, size // rows_per_block))
        for share, size in zip(shares, classes.sizes, strict=True)
    ]
    runs = grid(backend, classes.sizes, blocks)
    backend.launch(kernel, (values.dtype,), runs.blocks, values, runs, band_width, *arguments)
