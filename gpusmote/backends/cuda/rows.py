"""Host side of kernels/rows.cu."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import DTypeLike

from gpusmote.backends.arrays import Array, HostArray
from gpusmote.backends.cuda.launch import THREADS
from gpusmote.backends.cuda.runs import grid
from gpusmote.core.random import WORDS_PER_BLOCK, Runs

if TYPE_CHECKING:
    from gpusmote.backends.cuda import CudaBackend

INTEGERS_PER_THREAD = WORDS_PER_BLOCK // 2
COPIED_PER_BLOCK = 8 * THREADS


def integers(
    backend: "CudaBackend", runs: Runs, firsts: Sequence[int], bounds: Sequence[int]
) -> Array:
    out = backend.xp.empty(runs.n_rows, np.int64)
    blocks = [
        -(-(start % INTEGERS_PER_THREAD + length) // (INTEGERS_PER_THREAD * THREADS))
        for start, length in zip(runs.starts, runs.lengths, strict=True)
    ]
    shares = grid(backend, runs.lengths, blocks, runs.starts, runs.class_indices)
    ranges = backend.asarray(np.column_stack([firsts, bounds])) if len(bounds) > 1 else out
    arguments = out, runs, shares, firsts[0], bounds[0], ranges
    backend.launch("draw_integers", (out.dtype,), shares.blocks, *arguments)
    return out


def blend_steps(
    backend: "CudaBackend",
    draws: Array,
    intervals: Array,
    lists: Array,
    places: Array,
    dtype: DTypeLike,
) -> tuple[Array, Array]:
    partners, gaps = (backend.xp.empty((len(draws), 3), kind) for kind in (np.int64, dtype))
    arguments = partners, gaps, draws, intervals, lists, places
    backend.launch("blend_steps", (gaps.dtype, lists.dtype), -(-gaps.size // THREADS), *arguments)
    return partners, gaps


def without(backend: "CudaBackend", lists: Array, unwanted: Array | None) -> Array:
    out, is_own = backend.xp.empty((len(lists), lists.shape[1] - 1), np.int64), unwanted is None
    unwanted = out if is_own else backend.xp.ascontiguousarray(unwanted, np.int64)
    lists = lists.astype(np.int64, copy=False)
    backend.launch("drop_entries", (is_own,), -(-len(out) // THREADS), out, lists, unwanted)
    return out


def standardised(
    backend: "CudaBackend", values: Array, spread: HostArray, farthest: float
) -> Array:
    out = backend.xp.empty(values.shape, np.float32)
    arguments = out, values, backend.asarray(spread), farthest
    backend.launch("standardise", (values.dtype,), -(-out.size // THREADS), *arguments)
    return out


def copy(backend: "CudaBackend", target: Array, source: Array) -> None:
    """CuPy copies a contiguous array at full speed, but divides to place each cell of any other."""
    if target.strides[0] < target.strides[-1]:  # the last axis should be the contiguous one
        target, source = target.T, source.T
    if (
        target.ndim == 2
        and not (target.flags.c_contiguous and source.flags.c_contiguous)
        and (target.shape, target.dtype) == (source.shape, source.dtype)
        and target.strides[1] == source.strides[1] == target.itemsize <= 8
        and target.shape[1] >= COPIED_PER_BLOCK
        and target.dtype.kind != "c"  # which is aligned only to half an item
    ):
        bits, per_line = np.dtype(f"u{target.itemsize}"), -(-target.shape[1] // COPIED_PER_BLOCK)
        arguments = target.view(bits), source.view(bits), per_line
        backend.launch("copy_lines", (bits,), per_line * len(target), *arguments)
    else:
        backend.xp.copyto(target, source)
