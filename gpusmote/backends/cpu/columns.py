"""Statistics of one cache-sized block of rows, which holds ``lengths`` rows of each class."""

import numpy as np

from gpusmote._utils.blocks import spans
from gpusmote.backends.arrays import HostArray
from gpusmote.backends.cpu.folding import lines, reduce_by_column
from gpusmote.backends.records import Extremes

FEW_EDGES = 48  # up to here, one vectorised comparison per edge beats a search per value


def extremes(block: HostArray, lengths: list[int]) -> Extremes:
    if len(lengths) > 1:
        return _extremes_of_several(block, np.array(lengths))
    low = reduce_by_column(np.minimum, block)
    has_missing = np.isnan(low)
    if not has_missing.any():
        return Extremes(low, reduce_by_column(np.maximum, block), has_missing)
    return Extremes(
        np.fmin(reduce_by_column(np.fmin, block), np.inf),
        np.fmax(reduce_by_column(np.fmax, block), -np.inf),
        has_missing,
    )


def _extremes_of_several(block: HostArray, lengths: HostArray) -> Extremes:
    found, present = Extremes.of_nothing(len(lengths), block.shape[1]), np.flatnonzero(lengths)
    starts = (lengths.cumsum() - lengths)[present]
    found.low[present] = np.fmin(np.fmin.reduceat(block, starts), np.inf)
    found.high[present] = np.fmax(np.fmax.reduceat(block, starts), -np.inf)
    if np.isnan(block.min()):
        found.has_missing[present] = np.logical_or.reduceat(np.isnan(block), starts)
    return found


def histograms(block: HostArray, lengths: list[int], inner_edges: HostArray) -> HostArray:
    if len(lengths) == 1 and inner_edges.shape[1] <= FEW_EDGES:
        return _histogram_by_comparison(block, inner_edges[0])
    return _histograms_by_search(block, lengths, inner_edges)


def _histogram_by_comparison(block: HostArray, inner_edges: HostArray) -> HostArray:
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


def _histograms_by_search(
    block: HostArray, lengths: list[int], inner_edges: HostArray
) -> HostArray:
    """One binary search for all cells at once, in a table of each bin's lower edge."""
    lower = np.pad(inner_edges, [(0, 0), (1, 0), (0, 0)])
    _, candidates, width = lower.shape
    places = np.arange(0, lower.size, candidates * width).repeat(lengths)[:, None] + np.arange(
        width
    )
    while candidates > 1:
        step = candidates // 2
        places += (block >= lower.ravel()[step * width :].take(places)) * (step * width)
        candidates -= step
    counted = places[~np.isnan(block)] if np.isnan(block.min()) else places.ravel()
    return np.bincount(counted, minlength=lower.size).reshape(lower.shape)


def bins(block: HostArray, edges: HostArray, out: HostArray) -> None:
    block, out[:] = np.ascontiguousarray(block), 0
    for piece, found in zip(lines(block), lines(out), strict=True):
        for edge in np.tile(edges, piece.shape[1] // block.shape[1]):
            found += (piece >= edge).view(np.uint8)
            found += (piece > edge).view(np.uint8)
    if np.isnan(block.min()):
        out[np.isnan(block)] = 2 * len(edges) + 1
