"""Statistics of one cache-sized block of rows."""

import numpy as np

from gpusmote._utils.blocks import spans
from gpusmote.backends.arrays import HostArray
from gpusmote.backends.cpu.folding import lines, reduce_by_column
from gpusmote.backends.records import Extremes

FEW_EDGES = 48  # up to here, one vectorised comparison per edge beats a search per value


def extremes(block: HostArray) -> Extremes:
    low = reduce_by_column(np.minimum, block)
    has_missing = np.isnan(low)
    if not has_missing.any():
        return Extremes(low, reduce_by_column(np.maximum, block), has_missing)
    return Extremes(
        np.fmin(reduce_by_column(np.fmin, block), np.inf),
        np.fmax(reduce_by_column(np.fmax, block), -np.inf),
        has_missing,
    )


def histogram(block: HostArray, inner_edges: HostArray) -> HostArray:
    if len(inner_edges) > FEW_EDGES:
        return _histogram_by_search(block, inner_edges)
    width = block.shape[1]
    reached = np.zeros((len(inner_edges) + 2, width), np.int64)
    reached[0] = len(block) - (np.isnan(block).sum(axis=0) if np.isnan(block.min()) else 0)
    for piece in lines(block):
        fold = piece.shape[1] // width
        repeated = np.tile(inner_edges, fold)[:, None]
        for span in spans(len(piece), 255):  # so that the counts fit in bytes
            hits = (piece[span] >= repeated).view(np.uint8).sum(axis=1, dtype=np.uint8)
            reached[1:-1] += np.einsum(
                "efc->ec", hits.reshape(len(hits), fold, width), dtype=np.int64
            )
    return reached[:-1] - reached[1:]


def _histogram_by_search(block: HostArray, inner_edges: HostArray) -> HostArray:
    counts = [
        np.bincount(
            edges.searchsorted(column[~np.isnan(column)], "right"), minlength=len(edges) + 1
        )
        for column, edges in zip(block.T, inner_edges.T, strict=True)
    ]
    return np.stack(counts, axis=1)
