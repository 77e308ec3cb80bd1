"""What a result must satisfy before it is timed. Works on NumPy and CuPy arrays."""


class WrongResultError(Exception):
    """A contender's output is wrong, so its time would mean nothing."""


def require(condition, name, failure):
    if not condition:
        raise WrongResultError(f"{name}: {failure}")


def check_balanced(name, X, y, result, bounded=True):
    """The original rows, then enough varied rows of class 1 to match class 0.

    Each comparison is written so that NaN fails it.
    """
    X_res, y_res = result
    n, minority = len(X), X[y == 1]
    total = 2 * (n - len(minority))
    require(X_res.shape == (total, X.shape[1]) and len(y_res) == total, name, "wrong size")
    require((X_res[:n] == X).all() and (y_res[:n] == y).all(), name, "original rows changed")
    require((y_res[n:] == 1).all(), name, "new rows have the wrong label")

    low, high = minority.min(axis=0), minority.max(axis=0)
    new_low, new_high = X_res[n:].min(axis=0), X_res[n:].max(axis=0)
    slack = (high - low) * (1e-5 if bounded else 1)
    inside = (new_low >= low - slack) & (new_high <= high + slack)
    require(inside.all(), name, "new values leave the class's range")
    require(((new_high > new_low) == (high > low)).all(), name, "a column has lost its variety")
