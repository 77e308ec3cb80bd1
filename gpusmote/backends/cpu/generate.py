"""Random words and the fills, for one cache-sized block. kernels/generate.cu is their twin."""

import numpy as np
from numpy.typing import DTypeLike

from gpusmote.backends.arrays import HostArray
from gpusmote.backends.cpu.folding import apply_by_column
from gpusmote.backends.records import Edges
from gpusmote.core.random import WORDS_PER_BLOCK, Stream, pitch


def words(stream: Stream, start: int, shape: tuple[int, int]) -> HostArray:
    flat, skip = _covering_words(stream, start, shape)
    return _cells(flat, skip, shape)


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


def normals(stream: Stream, start: int, shape: tuple[int, int]) -> HostArray:
    """Box-Muller in float32: words 2k and 2k + 1 give the normals of the same two cells."""
    flat, skip = _covering_words(stream, start, shape)
    uniform = gaps(flat, np.float32)
    radius = np.log(1 - uniform[0::2])
    radius *= -2
    np.sqrt(radius, out=radius)
    angle = uniform[1::2] * np.float32(2 * np.pi)
    np.multiply(radius, np.cos(angle), out=uniform[0::2])
    np.multiply(radius, np.sin(angle), out=uniform[1::2])
    return _cells(uniform, skip, shape)


def fill_modes(out: HostArray, stream: Stream, start: int, anchors: HostArray) -> None:
    random = np.ascontiguousarray(words(stream, start, out.shape))
    values = out if out.flags.c_contiguous else np.empty(out.shape, out.dtype)
    # Pick down or up with bit masks: np.where stalls on a random condition.
    _, down, up = anchors.view(f"i{out.itemsize}")
    span = np.right_shift(random.view(np.int32), 31, out=values.view(up.dtype))
    apply_by_column(np.bitwise_and, span, down ^ up)
    apply_by_column(np.bitwise_xor, span, up)
    values *= gaps(random, out.dtype)
    apply_by_column(np.add, values, anchors[0])
    if values is not out:
        out[:] = values


def fill_jitter(
    out: HostArray,
    stream: Stream,
    start: int,
    source: HostArray,
    donors: HostArray,
    scales: HostArray,
) -> None:
    values = np.ascontiguousarray(normals(stream, start, out.shape), out.dtype)
    with np.errstate(over="ignore"):
        apply_by_column(np.multiply, values, scales)
        values += rows_of(source, donors)
    largest = np.finfo(out.dtype).max
    out[:] = values.clip(-largest, largest, out=values)


def fill_edges(out: HostArray, stream: Stream, start: int, source: HostArray, edges: Edges) -> None:
    seeds = rows_of(source, edges.seeds)
    values = _differences(source, edges.partners, seeds, edges.may_be_missing)
    if edges.widths is None:
        values *= edges.gaps[:, None]
    else:
        cell_gaps = gaps(words(stream, start, out.shape), out.dtype)
        cell_gaps *= edges.widths[:, None]
        cell_gaps += edges.gaps[:, None]
        values *= cell_gaps
    values += seeds
    out[:] = values


def fill_blends(out: HostArray, source: HostArray, edges: Edges, limits: HostArray) -> None:
    seeds = rows_of(source, edges.seeds)
    values = seeds.copy()
    with np.errstate(over="ignore"):
        for partners, gaps in zip(edges.partners.T, edges.gaps.T, strict=True):
            step = _differences(source, partners, seeds, edges.may_be_missing)
            step *= gaps[:, None]
            values += step
    apply_by_column(np.maximum, values, limits[0])
    apply_by_column(np.minimum, values, limits[1])
    out[:] = values


def _differences(
    source: HostArray, partners: HostArray, seeds: HostArray, may_be_missing: bool
) -> HostArray:
    differences = rows_of(source, partners)
    differences -= seeds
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


def _covering_words(stream: Stream, start: int, shape: tuple[int, int]) -> tuple[HostArray, int]:
    """Whole pairs of words that cover these rows, and how many precede the first cell."""
    row_words = pitch(shape[1])
    block, skip = divmod(start * row_words, WORDS_PER_BLOCK)
    counter = block | stream.class_index << 64 | stream.purpose << 128
    generator = np.random.Philox(counter=counter, key=stream.key)
    return generator.random_raw((skip + shape[0] * row_words + 1) // 2).view(np.uint32), skip


def _cells(flat: HostArray, skip: int, shape: tuple[int, int]) -> HostArray:
    n_rows, width = shape
    return flat[skip : skip + n_rows * pitch(width)].reshape(n_rows, pitch(width))[:, :width]
