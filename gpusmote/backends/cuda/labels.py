"""Host side of kernels/labels.cu."""

from typing import TYPE_CHECKING

import numpy as np

from gpusmote.backends.arrays import Array, HostArray
from gpusmote.backends.cuda.launch import THREADS, WARP

if TYPE_CHECKING:
    from gpusmote.backends.cuda import CudaBackend

TABLE_CAPACITIES = (2**10, 2**15, 2**20)
ROWS_PER_BLOCK = 16 * THREADS
SHORTEST_CHUNK = 16 * WARP
MOST_CURSORS = 2**20
MOST_SUMMED_BY_ONE_BLOCK = 2**14  # in about the time that CuPy takes to launch its scan
RESIDENT_WARPS = 64


def count_labels(backend: "CudaBackend", labels: Array) -> tuple[HostArray, HostArray]:
    bits = _bits(backend, labels)
    blocks = min(4 * backend.multiprocessors, -(-len(bits) // ROWS_PER_BLOCK))
    for capacity in TABLE_CAPACITIES:
        table = backend.slabs.zeros((2, capacity + 1), np.uint64)
        backend.launch(
            "count_labels", (bits.dtype,), blocks, bits, len(bits), table[0], table[1], capacity
        )
        keys, counts = table.get()  # synchronises
        if counts.sum() == len(bits):
            found = keys[counts > 0].astype(bits.dtype).view(labels.dtype)
            if labels.dtype.kind in "iu":
                return found[order := found.argsort()], counts[counts > 0][order].astype(np.int64)
            classes, inverse = np.unique(found, return_inverse=True)  # joins 0.0 and -0.0
            return classes, np.bincount(inverse, counts[counts > 0]).astype(np.int64)
    raise ValueError(
        "Unknown label type: y has over 250,000 distinct values, so it looks continuous. "
        "Oversampling needs class labels."
    )


def select_rows(backend: "CudaBackend", labels: Array, classes: HostArray, n_rows: int) -> Array:
    xp = backend.xp
    bits = _bits(backend, labels)
    wanted = backend.asarray(_key_table(classes, bits.dtype))
    most_chunks = min(
        RESIDENT_WARPS * backend.multiprocessors, max(1, MOST_CURSORS // len(classes))
    )
    chunk_rows = SHORTEST_CHUNK * -(-len(bits) // (most_chunks * SHORTEST_CHUNK))
    chunks = -(-len(bits) // chunk_rows)
    rows = xp.empty(n_rows, np.int64)

    def walk(cursors: Array, write: bool) -> None:
        blocks = -(-chunks * WARP // THREADS)
        arguments = bits, len(bits), chunk_rows, wanted, cursors.reshape(-1, chunks), rows
        backend.launch("select_rows", (bits.dtype, write), blocks, *arguments)

    counts = backend.slabs.zeros((1 + len(classes) * chunks,), np.uint64)
    walk(counts[1:], write=False)
    if len(counts) <= MOST_SUMMED_BY_ONE_BLOCK:
        backend.launch("running_sums", (counts.dtype,), 1, counts, len(counts))
    else:
        counts = xp.cumsum(counts)
    walk(counts[:-1], write=True)
    return rows


def _bits(backend: "CudaBackend", labels: Array) -> Array:
    return backend.xp.ascontiguousarray(labels).view(f"u{labels.itemsize}")


def _key_table(classes: HostArray, bits: np.dtype[np.unsignedinteger]) -> HostArray:
    """The classes' bit patterns in sorted order, above the number of each one's class."""
    numbers = np.arange(len(classes))
    if classes.dtype.kind == "f":  # zero has two patterns
        numbers = np.concatenate([numbers, numbers[classes == 0]])
        classes = np.concatenate([classes, -classes[classes == 0]])
    table = np.empty((2, len(classes)), np.uint64)
    table[0], table[1] = classes.view(bits), numbers
    return np.ascontiguousarray(table[:, table[0].argsort()])
