"""LeafSMOTE's two hot steps. kernels/leaves.cu is their twin."""

from collections.abc import Sequence

import numpy as np

from gpusmote._utils.blocks import spans
from gpusmote.backends.arrays import HostArray
from gpusmote.backends.cpu.threads import one_blas_thread
from gpusmote.backends.protocol import LEAF_ROWS, Backend

NEVER = np.iinfo(np.int32).max


def run_starts(n_rows: int, n_runs: int) -> HostArray:
    """Where each of ``n_runs`` equal runs of rows starts, and where the last ends."""
    return np.arange(n_runs + 1) * n_rows // n_runs


def halve(backend: Backend, points: HostArray, draws: Sequence[HostArray]) -> HostArray:
    order = np.arange(len(points))
    for level in draws:
        order = _sort_runs(backend, points, order, level)
    return order


def _sort_runs(
    backend: Backend, points: HostArray, order: HostArray, draws: HostArray
) -> HostArray:
    n_rows, n_runs = len(points), len(draws)
    starts, places = run_starts(n_rows, n_runs), np.arange(n_rows)
    ends = order[starts[:-1, None] + (draws * (n_rows // n_runs)).astype(np.int64)]
    bits = _project(backend, points, order, points[ends[:, 0]] - points[ends[:, 1]]).view(np.int32)

    # One sort of (run, height, place in the run), packed into an integer, serves every run.
    heights = (bits ^ (bits >> 31 & 0x7FFFFFFF)).astype(np.int64)  # in the floats' order
    runs, shift = ((places + 1) * n_runs - 1) // n_rows, (n_rows // n_runs).bit_length()
    firsts = starts.take(runs)
    keys = np.sort(((runs << 32) + heights << shift) + (places - firsts))
    sorted_places: HostArray = firsts + (keys & (1 << shift) - 1)
    return order.take(sorted_places)


def _project(
    backend: Backend, points: HostArray, order: HostArray, directions: HostArray
) -> HostArray:
    heights = np.empty(len(points), points.dtype)

    def project_block(span: slice) -> None:
        runs = (np.arange(span.start + 1, span.stop + 1) * len(directions) - 1) // len(points)
        rows = points.take(order[span], axis=0)
        np.einsum("ij,ij->i", rows, directions.take(runs, axis=0), out=heights[span])

    backend.run(
        project_block, spans(len(points), backend.block_rows(points.shape[1], 0)), points.size // 4
    )
    return heights


def nearest_in_leaves(
    backend: Backend, points: HostArray, order: HostArray, n_leaves: int, out: HostArray
) -> None:
    found = places_in_leaves(backend, backend.gather(points, order), n_leaves, out.shape[1])
    out[order] = order.astype(out.dtype, copy=False).take(found)


def places_in_leaves(backend: Backend, points: HostArray, n_leaves: int, k: int) -> HostArray:
    starts = run_starts(len(points), n_leaves)
    places = np.arange(-(-len(points) // n_leaves), dtype=np.int32)
    found = np.empty((len(points), k), np.int64)

    def search(leaves: slice) -> None:
        firsts, ends = starts[leaves, None], starts[leaves.start + 1 : leaves.stop + 1, None]
        rows = points.take(np.minimum(firsts + places, ends - 1), axis=0)  # padded to one size
        rows -= rows[:, len(places) // 2, None].copy()
        norms = np.einsum("lij,lij->li", rows, rows)
        squares = rows @ (-2 * rows.transpose(0, 2, 1))
        squares += norms[:, :, None]
        squares += norms[:, None, :]
        # A distance's bits sort as it does, and the lowest ones can carry the neighbour's number.
        keys = np.maximum(squares, 0, out=squares).view(np.int32)
        keys &= -LEAF_ROWS
        keys |= places
        is_real = firsts + places < ends
        keys[:, places, places] = NEVER
        keys[~is_real[:, -1], :, -1] = NEVER
        keys.sort()
        found[firsts[0, 0] : ends[-1, 0]] = ((keys[:, :, :k] & LEAF_ROWS - 1) + firsts[:, None])[
            is_real
        ]

    leaves_per_block = max(1, backend.block_rows(max(points.shape[1], LEAF_ROWS), 0) // LEAF_ROWS)
    with one_blas_thread():
        backend.run(
            search, spans(n_leaves, leaves_per_block), len(points) * LEAF_ROWS + points.size
        )
    return found
