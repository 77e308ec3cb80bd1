"""Reading and setting some of a matrix's columns, given their ascending positions."""

import numpy as np

from gpusmote.backends.arrays import Array, HostArray

MOST_SLICES = 12


def as_index(positions: HostArray) -> slice | HostArray:
    """A slice where they are adjacent, so that indexing gives a view."""
    first, last = int(positions[0]), int(positions[-1])
    return slice(first, last + 1) if last - first + 1 == len(positions) else positions


def columns_of(matrix: Array, positions: HostArray) -> Array:
    index = as_index(positions)
    is_viewed = isinstance(index, slice) or not matrix.flags.c_contiguous
    return matrix[:, index] if is_viewed else matrix.take(index, axis=1)  # which stays row-major


def set_columns(matrix: Array, positions: HostArray, values: Array) -> None:
    index = as_index(positions)
    if isinstance(matrix, np.ndarray) and not isinstance(index, slice):
        # NumPy copies a few slices several times as fast as it scatters columns.
        cuts = ((positions[1:] - positions[:-1] > 1).nonzero()[0] + 1).tolist()
        if len(cuts) < min(MOST_SLICES, len(positions) // 4):
            for start, stop in zip([0, *cuts], [*cuts, len(positions)], strict=True):
                matrix[:, positions[start] : positions[stop - 1] + 1] = values[:, start:stop]
            return
    matrix[:, index] = values


def row_sums(terms: Array) -> Array:
    """Each row's sum, as a column. It overwrites ``terms``.

    The order of additions is fixed. That of a library's own sum may change with the number of rows.
    """
    width = terms.shape[1]
    while width > 1:
        half = width // 2
        terms[:, :half] += terms[:, width - half : width]
        width -= half
    return terms[:, :1].copy()
