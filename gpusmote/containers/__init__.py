"""The boundary with users' containers. No other code knows frames, tensors or sparse matrices."""

import math
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
from narwhals.dependencies import is_pandas_dataframe
from scipy.sparse import issparse

from gpusmote._utils.memory import room_to_fit
from gpusmote.backends import Backend, HostArray, home_of
from gpusmote.backends.arrays import is_device_array
from gpusmote.backends.cpu import CpuBackend
from gpusmote.containers.arrays import ArrayTable
from gpusmote.containers.choice import ColumnChoice
from gpusmote.containers.formats import Frame, split
from gpusmote.containers.frames import FrameTable
from gpusmote.containers.labels import LabelRows, Labels, array_codes, frame_codes
from gpusmote.containers.schema import Schema, column_types, whole_columns
from gpusmote.containers.sparse import SparseRows, SparseTable, canonical
from gpusmote.containers.summary import ColumnSummary
from gpusmote.containers.table import Table
from gpusmote.containers.wrappers import Wrapper, unwrap

_ONE_DIMENSION = (
    "X must be 2-D (rows by columns) or more, but has shape {}. "
    "For a single column, use X.reshape(-1, 1) or a frame."
)


class _Opened(NamedTuple):
    kind: type[Table]
    data: Any  # an array, a sparse matrix or a Frame
    home: Backend
    wrapper: Wrapper
    names: list[Any] | None = None

    @property
    def frame(self) -> Frame:
        return self.data if self.kind is FrameTable else Frame.of_array(self.data, self.home)


def summarise(
    X: Any, choice: ColumnChoice, n_jobs: int | None, skip: HostArray | None = None
) -> ColumnSummary:
    """Of one chunk. Those of all chunks merge into the summary that ``open_table`` can be given."""
    kind, data, home, _, names = _open_matrix(X, n_jobs, takes_1d=True)
    is_category, is_continuous = choice.of(X).masks(data.shape[1], names)
    with home.activate():
        wanted = ~is_category if skip is None else ~is_category & ~skip
        return kind.summarise(data, home, wanted, is_continuous)


def open_table(
    X: Any,
    choice: ColumnChoice,
    n_jobs: int | None,
    summary: ColumnSummary | None = None,
    meanwhile: Callable[[], object] = lambda: None,
    *,
    takes_1d: bool = False,
) -> Table:
    """X, with each column's kind decided by its values or by those of a larger table.

    ``meanwhile`` is called while a GPU reads them, so that one wait serves both.
    """
    kind, data, home, wrapper, names = _open_matrix(X, n_jobs, takes_1d)
    is_category, is_continuous = choice.of(X).masks(data.shape[1], names)
    with home.activate(), room_to_fit(home):
        finish = summary or kind.start_summary(data, home, ~is_category, is_continuous)
    meanwhile()
    summary = finish() if callable(finish) else finish
    typed = {
        column_type: at
        for storage, positions in kind.storages(data, ~is_category, summary).items()
        for column_type, at in column_types(storage, np.asarray(positions), summary, is_continuous)
    }
    is_whole = whole_columns(summary, is_continuous)
    schema = Schema(data.shape[1], names, typed, is_whole, is_category)
    if not isinstance(choice.continuous, str | None):
        is_continuous[schema.numeric] = False
        if is_continuous.any():
            column = schema.describe(int(is_continuous.argmax()))
            raise ValueError(f"continuous_features names {column}, which does not hold numbers.")
    return kind(data, home, wrapper, schema)


def open_labels(y: Any, n_jobs: int | None) -> Labels:
    opened = _open(y, "y", n_jobs)
    if opened.kind.is_sparse:
        raise ValueError("y is sparse. Pass y.toarray().")
    rows = LabelRows(opened.frame, opened.wrapper)
    with opened.home.activate(), room_to_fit(opened.home):
        if opened.kind is FrameTable:
            return Labels(rows, *frame_codes(opened.data))
        return Labels(rows, array_codes(opened.data), None)


def open_target(y: Any, n_jobs: int | None) -> LabelRows:
    """A y of numbers, which may be a matrix and may be sparse."""
    opened = _open(y, "y", n_jobs)
    if len(shape := opened.data.shape) not in (1, 2) or 0 in shape:
        raise ValueError(f"y must have rows, and one or two dimensions, but has shape {shape}.")
    if opened.kind.is_sparse:
        return LabelRows(opened.frame._replace(columns=[SparseRows(opened.data)]), opened.wrapper)
    return LabelRows(opened.frame, opened.wrapper)


def take_rows(container: Any, rows: Any, n_rows: int, name: str) -> Any:
    """These rows of a container that must have ``n_rows``, in another like it on its device."""
    opened, rows = _open(container, name, None), unwrap(rows, "rows")[0]
    if opened.data.shape[:1] != (n_rows,):
        raise ValueError(f"{name} has shape {opened.data.shape}, but X has {n_rows} rows.")
    with opened.home.activate():
        return opened.wrapper.data(opened.frame.take(opened.home.asarray(rows)).container())


def in_batches(
    data: Any, order: HostArray | None, wrapper: Wrapper, batches: list[slice]
) -> Iterable[Any]:
    """The rows of an unwrapped container, in this order or their own, as wrapped slices."""
    data = data if order is None else _reordered(data, order)
    if issparse(data):  # wrapped last, since not every format can be sliced
        return map(wrapper.data, map(data.__getitem__, batches))
    data = wrapper.data(data)
    return map(getattr(data, "iloc", data).__getitem__, batches)


def _reordered(data: Any, order: HostArray) -> Any:
    if isinstance(data, np.ndarray) and data.flags.c_contiguous:
        return data.take(order, axis=0)  # several times as fast as indexing
    if is_pandas_dataframe(data):  # its own take keeps columns in blocks, which slice faster
        taken = data.take(order)
        taken.index = data.index
        return taken
    return data[order] if issparse(data) else take_rows(data, order, len(order), "X")


def _open_matrix(X: Any, n_jobs: int | None, takes_1d: bool) -> _Opened:
    """X as rows by columns. Its wrapper gives rows their own shape again."""
    opened = _open(X, "X", n_jobs)
    shape = opened.data.shape
    if shape[1:] == (0,):  # in scikit-learn's words, which its estimator checks look for
        raise ValueError(
            f"X is empty: it has 0 feature(s) (shape={shape}) while a minimum of 1 is required."
        )
    if 0 in shape:
        raise ValueError(f"X is empty: it has shape {shape}.")
    if len(shape) == 2:
        return opened
    if not shape or opened.kind.is_sparse:
        raise ValueError(f"X must be 2-D (rows by columns), but has shape {shape}.")
    if len(shape) == 1 and not takes_1d:
        is_ragged = isinstance(X, list | tuple) and isinstance(X[0], list | tuple | np.ndarray)
        raise ValueError(
            ("The rows of X differ in length." if is_ragged else _ONE_DIMENSION.format(shape))
            + " To copy or drop rows as they are, use RandomOverSampler or RandomUnderSampler."
        )
    if opened.kind is FrameTable:  # a series, whose format remembers that it is one
        return opened._replace(data=opened.data._replace(ndim=2))
    with opened.home.activate():
        matrix = opened.data.reshape(shape[0], math.prod(shape[1:]))
    return _open(matrix, "X", n_jobs)._replace(wrapper=opened.wrapper.shaped(shape[1:]))


def _open(container: Any, name: str, n_jobs: int | None) -> _Opened:
    data, wrapper = unwrap(container, name)
    is_array = isinstance(data, np.ndarray) or is_device_array(data)
    if not (is_array and data.dtype.kind in "fiub") and (frame := split(data, n_jobs)):
        return _Opened(FrameTable, frame, frame.home, wrapper, frame.names)
    if is_array:
        return _Opened(ArrayTable, data, home_of(data, n_jobs), wrapper)
    if issparse(data):
        return _Opened(SparseTable, canonical(data), CpuBackend(n_jobs), Wrapper(type(data)))
    if hasattr(data, "__array__"):
        return _open(np.asarray(data), name, n_jobs)
    raise ValueError(
        f"{name} must be an array, a frame, a tensor or a list, not {type(data).__name__}."
    )
