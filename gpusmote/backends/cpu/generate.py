"""Random words and the fills, for one cache-sized block. kernels/generate.cu is their twin."""

import threading
from collections.abc import Callable

import numpy as np
from numpy.typing import DTypeLike

from gpusmote.backends.arrays import HostArray
from gpusmote.backends.cpu.folding import apply_by_column
from gpusmote.backends.records import Edges
from gpusmote.core.random import WORDS_PER_BLOCK, Runs, pitch

_thread = threading.local()


def words(runs: Runs, width: int) -> HostArray:
    return _cells(runs, width, lambda flat: flat)


def gaps(words: HostArray, dtype: DTypeLike) -> HostArray:
    """The bits after the sign as a number in [0, 1): all 31 in float64, the first 24 in float32.

    It overwrites the words.
    """
    bits = words.view(np.int32)
    bits &= 0x7FFFFF80 if np.dtype(dtype) == np.float32 else 0x7FFFFFFF
    values = bits.astype(dtype)
    values *= 2.0**-31
    return values


def signs(words: HostArray, dtype: DTypeLike) -> HostArray:
    return (words.view(np.int32) >> 31 | 1).astype(dtype)


def _normals(flat: HostArray) -> HostArray:
    """Box-Muller in float32: words 2k and 2k + 1 give the normals of the same two cells."""
    uniform = gaps(flat, np.float32)
    radius = np.log(1 - uniform[0::2])
    radius *= -2
    np.sqrt(radius, out=radius)
    angle = uniform[1::2] * np.float32(2 * np.pi)
    np.multiply(radius, np.cos(angle), out=uniform[0::2])
    np.multiply(radius, np.sin(angle), out=uniform[1::2])
    return uniform


def fill_modes(out: HostArray, runs: Runs, anchors: HostArray) -> None:
    random = np.ascontiguousarray(words(runs, out.shape[1]))
    values = out if out.flags.c_contiguous else np.empty(out.shape, out.dtype)
    # Pick down or up with bit masks: np.where stalls on a random condition.
    bits = anchors.view(f"i{out.itemsize}")
    span = np.right_shift(random.view(np.int32), 31, out=values.view(bits.dtype))
    apply_by_column(np.bitwise_and, span, _per_row(bits[:, 1] ^ bits[:, 2], runs))
    apply_by_column(np.bitwise_xor, span, _per_row(bits[:, 2], runs))
    values *= gaps(random, out.dtype)
    apply_by_column(np.add, values, _per_row(anchors[:, 0], runs))
    if values is not out:
        out[:] = values


def fill_jitter(
    out: HostArray, runs: Runs, source: HostArray, donors: HostArray, noise: HostArray
) -> None:
    values = np.ascontiguousarray(_cells(runs, out.shape[1], _normals), out.dtype)
    with np.errstate(over="ignore"):
        apply_by_column(np.multiply, values, _per_row(noise[:, 0], runs))
        values += rows_of(source, donors)
    apply_by_column(np.maximum, values, _per_row(noise[:, 1], runs))
    apply_by_column(np.minimum, values, _per_row(noise[:, 2], runs))
    out[:] = values


def fill_edges(out: HostArray, runs: Runs, source: HostArray, edges: Edges) -> None:
    donors = rows_of(source, edges.donors)
    values = _differences(source, edges.partners, donors, edges.may_be_missing)
    if edges.widths is None:
        values *= edges.gaps[:, None]
    else:
        cell_gaps = gaps(words(runs, out.shape[1]), out.dtype)
        cell_gaps *= edges.widths[:, None]
        cell_gaps += edges.gaps[:, None]
        values *= cell_gaps
    values += donors
    out[:] = values


def blend_steps(
    draws: HostArray, intervals: HostArray, lists: HostArray, places: HostArray, dtype: DTypeLike
) -> tuple[HostArray, HostArray]:
    draws *= intervals[1]
    draws += intervals[0]
    choices = draws[:, 3:].astype(np.int64, order="C")
    choices += places[:, None] * lists.shape[1]
    return lists.take(choices).astype(np.int64, copy=False), draws[:, :3].astype(dtype, order="C")


def fill_blends(out: HostArray, source: HostArray, edges: Edges, limits: HostArray) -> None:
    donors = rows_of(source, edges.donors)
    values = donors.copy()
    with np.errstate(over="ignore"):
        for partners, gaps in zip(edges.partners.T, edges.gaps.T, strict=True):
            step = _differences(source, partners, donors, edges.may_be_missing)
            step *= gaps[:, None]
            values += step
    apply_by_column(np.maximum, values, limits[0])
    apply_by_column(np.minimum, values, limits[1])
    out[:] = values


def _differences(
    source: HostArray, partners: HostArray, donors: HostArray, may_be_missing: bool
) -> HostArray:
    differences = rows_of(source, partners)
    differences -= donors
    if may_be_missing:
        differences[np.isnan(differences)] = 0
    return differences


def rows_of(source: HostArray, rows: HostArray) -> HostArray:
    """``source[rows]`` by the fastest route. ``take`` would copy a source that is not row-major."""
    if source.flags.c_contiguous and source.flags.aligned:
        return source.take(rows, axis=0)
    if source.flags.f_contiguous and source.flags.aligned:
        return source.T.take(rows, axis=1).T
    gathered: HostArray = source[rows]
    return gathered


def _per_row(per_run: HostArray, runs: Runs) -> HostArray:
    return per_run if len(per_run) == 1 else per_run.repeat(runs.lengths, axis=0)


def _cells(runs: Runs, width: int, convert: Callable[[HostArray], HostArray]) -> HostArray:
    """One value per cell. ``convert`` makes values of words, which it gets in whole pairs."""
    if not hasattr(_thread, "generator"):  # setting a state is ten times as quick as making one
        _thread.generator = np.random.Philox(0)
        _thread.state = _thread.generator.state
    generator, state, row_words = _thread.generator, _thread.state, pitch(width)
    state["state"]["key"] = runs.key % 2**64, runs.key >> 64
    pieces, used, n_words = [], [], 0
    for class_index, start, length in zip(*runs[1:4], strict=True):
        block, skip = divmod(start * row_words, WORDS_PER_BLOCK)
        state["state"]["counter"] = block, class_index, runs.purpose, 0
        generator.state = state
        pieces.append(generator.random_raw((skip + length * row_words + 1) // 2))
        used.append(slice(n_words + skip, n_words + skip + length * row_words))
        n_words += 2 * len(pieces[-1])
    values = convert(_joined(pieces).view(np.uint32))
    return _joined([values[span] for span in used]).reshape(-1, row_words)[:, :width]


def _joined(pieces: list[HostArray]) -> HostArray:
    return pieces[0] if len(pieces) == 1 else np.concatenate(pieces)
