"""Fast-SMOTE for two classes in CuPy array expressions: the version that the kernels must beat.

It is meant to be fair: no loop over columns, one random number a cell, one allocation of the
output, and arithmetic in place and in the data's own memory order.
"""

N_BINS = 10


def fit_resample(cupy, X, y, generator):
    n, width = X.shape
    counts = cupy.bincount(y).get()
    minority, n_new = int(counts.argmin()), int(counts.max() - counts.min())
    rows = X[cupy.flatnonzero(y == minority)]
    low, high = rows.min(axis=0), rows.max(axis=0)
    mode = modes(cupy, rows, low, high)

    if X.flags.c_contiguous:
        X_res = cupy.empty((n + n_new, width), X.dtype)
        X_res[:n] = X
        new, steps = X_res[n:], (mode - low, high - mode)
    else:  # CuPy walks the last axis fastest, so work on the transposes
        X_res = cupy.empty((n + n_new, width), X.dtype, order="F")
        X_res.T[:, :n] = X.T
        new, steps, mode = (
            X_res[n:].T,
            ((mode - low)[:, None], (high - mode)[:, None]),
            mode[:, None],
        )
    half_gaps = generator.random(new.shape, dtype=X.dtype)
    half_gaps -= 0.5
    half_gaps *= cupy.where(half_gaps < 0, 2 * steps[0], 2 * steps[1])
    cupy.add(half_gaps, mode, out=new)

    y_res = cupy.empty(n + n_new, y.dtype)
    y_res[:n] = y
    y_res[n:] = minority
    return X_res, y_res


def modes(cupy, rows, low, high):
    columns = cupy.arange(rows.shape[1], dtype="int32")
    width = (high - low) / N_BINS
    bins = ((rows - low) / cupy.where(width > 0, width, 1)).astype("int32")
    # Each column's counts get an empty bin at either end.
    places = cupy.minimum(bins, N_BINS - 1) + (columns * (N_BINS + 2) + 1)
    counts = cupy.bincount(places.ravel(), minlength=len(columns) * (N_BINS + 2))
    counts = counts.reshape(-1, N_BINS + 2)
    fullest = counts.argmax(axis=1)
    before, peak, after = (counts[columns, fullest + step] for step in (-1, 0, 1))
    share = (peak - before) / (2 * peak - before - after)
    return (low + width * (fullest - 1 + share)).astype(rows.dtype)
