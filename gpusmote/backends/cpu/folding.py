"""Per-column arithmetic that stays vectorised on narrow matrices.

NumPy's inner loop runs along one row, which is slow with three columns. Viewing many rows as one
long line gives it thousands of cells at a time.
"""

import numpy as np

from gpusmote.backends.arrays import Array, HostArray

LINE_CELLS = 2**13  # NumPy copies shorter lines into a buffer of this size first
FEWEST_LINES = 32


def lines(matrix: HostArray) -> list[HostArray]:
    """Views that cover the matrix, each with a whole number of its rows per row."""
    n_rows, width = matrix.shape
    fold = min(-(-LINE_CELLS // width), n_rows // FEWEST_LINES)
    if fold < 2 or n_rows < 512 or not matrix.flags.c_contiguous:
        return [matrix]
    whole = n_rows - n_rows % fold
    body = matrix[:whole].reshape(-1, fold * width)
    return [body] if whole == n_rows else [body, matrix[whole:].reshape(1, -1)]


def apply_by_column(operation: np.ufunc, matrix: HostArray, vector: HostArray) -> None:
    """``matrix = operation(matrix, vector)`` in place. The vector is one row, or one for each."""
    if vector.size == matrix.size:
        operation(matrix, vector, out=matrix)
        return
    pieces = lines(matrix)
    repeated = vector.reshape(1, -1).repeat(pieces[0].shape[1] // vector.size, axis=0).ravel()
    for piece in pieces:
        operation(piece, repeated[: piece.shape[1]], out=piece)


def reduce_by_column(operation: np.ufunc, matrix: HostArray) -> Array:
    """``operation.reduce(matrix, axis=0)``."""
    partial = [operation.reduce(piece, axis=0) for piece in lines(matrix)]
    if len(partial[0]) == matrix.shape[1]:
        return partial[0]
    rows = np.concatenate(partial).reshape(-1, matrix.shape[1])
    return operation.reduce(np.asfortranarray(rows) if len(rows) > 64 else rows)
