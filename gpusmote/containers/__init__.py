"""The boundary with users' containers. No other code knows frames, tensors or sparse matrices."""

from typing import Any

import numpy as np
from scipy.sparse import issparse

from gpusmote.backends import home_of, to_host
from gpusmote.backends.arrays import is_device_array
from gpusmote.backends.cpu import CpuBackend
from gpusmote.containers.arrays import ArrayTable
from gpusmote.containers.formats import Split, split
from gpusmote.containers.frames import FrameTable
from gpusmote.containers.labels import Labels
from gpusmote.containers.schema import named_categories
from gpusmote.containers.sparse import SparseTable
from gpusmote.containers.table import Table
from gpusmote.containers.wrappers import Wrapper, unwrap


def open_table(X: Any, categorical_features: Any, n_jobs: int | None) -> tuple[Table, Wrapper]:
    data, wrapper = _open(X, "X", n_jobs)
    shape = data.shape
    if shape[1:] == (0,):  # in scikit-learn's words, which its estimator checks look for
        raise ValueError(
            f"X is empty: it has 0 feature(s) (shape={shape}) while a minimum of 1 is required."
        )
    if 0 in shape:
        raise ValueError(f"X is empty: it has shape {shape}.")
    if len(shape) != 2:
        hint = " For a single column, use X.reshape(-1, 1) or a frame." if len(shape) == 1 else ""
        raise ValueError(f"X must be 2-D (rows by columns), but has shape {shape}.{hint}")

    if isinstance(data, Split):
        with data.home.activate():
            is_category = named_categories(categorical_features, shape[1], data.names)
            return FrameTable(data, is_category), wrapper
    is_category = named_categories(categorical_features, shape[1], None)
    if issparse(data):
        return SparseTable(data, CpuBackend(n_jobs), is_category), wrapper
    home = home_of(data, n_jobs)
    with home.activate():
        return ArrayTable(data, home, is_category), wrapper


def open_labels(y: Any, n_jobs: int | None) -> Labels:
    if issparse(y):
        raise ValueError("y is sparse. Pass y.toarray().")
    return Labels(*_open(y, "y", n_jobs), n_jobs)


def take_rows(container: Any, rows: Any, n_rows: int, name: str) -> Any:
    """These rows of a container that must have ``n_rows``, in another like it on its device."""
    data, wrapper = _open(container, name, None)
    if data.shape[:1] != (n_rows,):
        raise ValueError(f"{name} has shape {data.shape}, but X has {n_rows} rows.")
    rows, _ = unwrap(rows, "rows")
    if issparse(data):
        return type(data)(data.tocsr()[to_host(rows)])
    home = data.home if isinstance(data, Split) else home_of(data)
    with home.activate():
        rows = home.asarray(rows)
        if isinstance(data, Split):
            return wrapper.data(data.format.join([column.take(rows) for column in data.columns]))
        return wrapper.data(data[rows])


def _open(container: Any, name: str, n_jobs: int | None) -> tuple[Any, Wrapper]:
    """An array, a sparse matrix or a frame's columns."""
    data, wrapper = unwrap(container, name)
    if columns := split(data, n_jobs):
        return columns, wrapper
    if isinstance(data, np.ndarray) or is_device_array(data) or issparse(data):
        return data, wrapper
    if hasattr(data, "__array__"):
        return _open(np.asarray(data), name, n_jobs)
    raise ValueError(
        f"{name} must be an array, a frame, a tensor or a list, not {type(data).__name__}."
    )
