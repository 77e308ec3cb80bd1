"""What decides each column's kind. Most columns show it in a few rows, and are read no further."""

import threading

import numpy as np

from gpusmote._utils.blocks import spans
from gpusmote.backends.arrays import Array, HostArray
from gpusmote.backends.cpu.folding import lines, reduce_by_column
from gpusmote.backends.protocol import PROBE_ROWS, Backend
from gpusmote.backends.records import ValueSummary, exactly


def summarise(backend: Backend, values: HostArray) -> ValueSummary:
    n_rows, width = values.shape
    step = -(-n_rows // PROBE_ROWS)
    total, lock = _of_block(values[::step]), threading.Lock()
    if step == 1:
        return total
    total.n_present[:] = 0  # the blocks count these rows again

    def scan(rows: slice) -> None:
        nonlocal total
        known, block = total, values[rows]
        found = known._replace(n_present=np.zeros(width, np.int64))
        if len(few := np.flatnonzero(~known.has_third)):
            found = found.with_columns(few, _of_few(block, few, known))
        if is_float and len(whole := np.flatnonzero(known.has_third & ~known.has_fraction)):
            # Picking columns out costs more than testing a few too many.
            at = slice(None) if 4 * len(whole) > width else whole
            found = found._replace(has_fraction=found.has_fraction.copy())
            found.has_fraction[at] |= _has_fraction(block[:, at])
        with lock:
            total = total.merge(found)

    is_float = values.dtype.kind == "f"
    if n_open := int((~total.has_third | (is_float & ~total.has_fraction)).sum()):
        backend.run(scan, spans(n_rows, backend.block_rows(n_open, 0)), n_rows * n_open // 2)
    return total


def _of_few(block: HostArray, few: HostArray, known: ValueSummary) -> ValueSummary:
    """Of columns with two values or fewer so far. Mostly a block only repeats those."""
    block = block if len(few) == block.shape[1] else block[:, few]
    known = ValueSummary(*(field[few] for field in known))
    ends = np.where(known.low <= known.high, [known.low, known.high], np.nan).astype(block.dtype)
    for piece in lines(block):
        low, high = np.tile(ends, piece.shape[1] // len(few))
        if not ((piece == low) | (piece == high)).all():
            return _of_block(block)
    return known._replace(n_present=np.full(len(few), len(block)))


def _of_block(block: HostArray) -> ValueSummary:
    low, high = reduce_by_column(np.fmin, block), reduce_by_column(np.fmax, block)
    has_third = np.zeros(len(low), bool)
    for piece in lines(block):
        fold = piece.shape[1] // len(low)
        is_between = (piece > np.tile(low, fold)) & (piece < np.tile(high, fold))
        has_third |= is_between.any(axis=0).reshape(fold, -1).any(axis=0)
    n_present = np.full(len(low), len(block))
    if block.dtype.kind != "f":
        return ValueSummary(exactly(low), exactly(high), n_present, has_third, n_present < 0)
    if np.isnan(block.min()):
        n_present -= np.count_nonzero(np.isnan(block), axis=0)
    low, high = np.fmin(exactly(low), np.inf), np.fmax(exactly(high), -np.inf)
    return ValueSummary(low, high, n_present, has_third, _has_fraction(block))


def _has_fraction(block: HostArray) -> Array:
    is_fraction = np.floor(block) < block
    if not is_fraction.any():  # far quicker to learn of the block than of each column
        return np.zeros(block.shape[1], bool)
    return reduce_by_column(np.logical_or, is_fraction)
