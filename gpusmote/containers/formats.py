"""Splitting a frame or a series into columns, and joining columns into another like it."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from narwhals import dependencies as is_a

from gpusmote._utils.blocks import spans
from gpusmote.backends import Array, Backend, HostArray
from gpusmote.backends.cpu import CpuBackend
from gpusmote.backends.cuda import CudaBackend
from gpusmote.containers.columns import Column, take_all
from gpusmote.containers.columns.cudf import CudfColumn
from gpusmote.containers.columns.narwhals import NarwhalsColumn
from gpusmote.containers.columns.numpy import PlainColumn, numpy_column


class Format(ABC):
    """A container's type and header, with none of its rows."""

    @abstractmethod
    def join(self, columns: Sequence[Column], matrix: HostArray | None = None) -> Any:
        """The container. ``matrix``, if given, is the one array that the columns are views of."""


class Frame(NamedTuple):
    """A container as its columns."""

    format: Format
    columns: list[Column]
    names: list[Any] | None
    home: Backend
    ndim: int

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self.columns[0]) if self.columns else 0, len(self.columns))[: self.ndim]

    @classmethod
    def of_array(cls, array: Array, home: Backend) -> "Frame":
        """An array of any shape as one column, whose cells are its rows."""
        return cls(ArrayFormat(), [PlainColumn(array)], None, home, 1)

    def take(self, rows: Array) -> "Frame":
        taken = list(self.columns)

        def take_columns(at: slice) -> None:
            taken[at] = take_all(taken[at], rows)

        for_columns(self.home, take_columns, len(rows), len(taken))
        return self._replace(columns=taken)

    def container(self) -> Any:
        return self.format.join(self.columns)


def for_columns(home: Backend, task: Callable[[slice], None], n_rows: int, width: int) -> None:
    """The host takes columns one at a time, on threads. A GPU takes them all at once."""
    home.run(
        task, spans(width, 1 if home.is_host else max(1, width)), parallel_cells(n_rows, width)
    )


def parallel_cells(n_rows: int, n_columns: int) -> int:
    """Work on short columns is mostly Python, which threads do not speed up."""
    return n_rows * n_columns if n_rows > 2**16 else 0


def split(data: Any, n_jobs: int | None) -> Frame | None:
    """The columns of a frame, a series or an array of objects or times. None for anything else."""
    host = CpuBackend(n_jobs)
    if is_a.is_pandas_dataframe(data):
        columns = [_pandas_column(series) for _, series in data.items()]
        return Frame(PandasFormat.of(data), columns, data.columns.tolist(), host, 2)
    if is_a.is_pandas_series(data):
        return Frame(PandasFormat.of(data), [_pandas_column(data)], None, host, 1)
    if is_a.is_polars_dataframe(data):
        columns = [NarwhalsColumn(series) for series in data.get_columns()]
        return Frame(PolarsFormat(type(data)), columns, data.columns, host, 2)
    if is_a.is_polars_series(data):
        return Frame(PolarsFormat(None), [NarwhalsColumn(data)], None, host, 1)
    if (pa := sys.modules.get("pyarrow")) and isinstance(data, pa.Table | pa.RecordBatch):
        columns = [_arrow_column(array) for array in data.columns]
        return Frame(ArrowFormat(type(data), data.schema), columns, data.column_names, host, 2)
    if pa and isinstance(data, pa.ChunkedArray | pa.Array):
        return Frame(ArrowFormat(type(data), data.type), [_arrow_column(data)], None, host, 1)
    if is_a.is_cudf_dataframe(data) or is_a.is_cudf_series(data):
        frame = data.reset_index(drop=True)
        device = CudaBackend.open()
        if frame.ndim == 1:
            return Frame(CudfFormat(frame.name, 1), [CudfColumn(frame)], None, device, 1)
        columns = [CudfColumn(series) for _, series in frame.items()]
        return Frame(CudfFormat(frame.columns, 2), columns, frame.columns.tolist(), device, 2)
    if isinstance(data, np.ndarray) and data.dtype.kind in "OmMT" and data.ndim in (1, 2):
        cells = data.astype(object) if data.dtype.kind == "T" else data
        columns = [numpy_column(c) for c in (cells.T if data.ndim == 2 else [cells])]
        return Frame(NumpyFormat(data.dtype, data.ndim), columns, None, host, data.ndim)
    return None


class ArrayFormat(Format):
    def join(self, columns: Sequence[Column], matrix: HostArray | None = None) -> Array:
        return columns[0].native


@dataclass(frozen=True)
class NumpyFormat(Format):
    dtype: np.dtype[Any]
    ndim: int

    def join(self, columns: Sequence[Column], matrix: HostArray | None = None) -> HostArray:
        arrays = [column.native for column in columns]
        joined: HostArray = np.stack(arrays, axis=1) if self.ndim == 2 else arrays[0]
        return joined.astype(self.dtype, copy=False)


@dataclass(frozen=True)
class PandasFormat(Format):
    constructor: Any
    header: Any  # a frame's column index, or a series' name
    dtypes: list[Any]
    extras: dict[str, Any]  # attrs, and the properties that a subclass declares
    ndim: int

    @classmethod
    def of(cls, data: Any) -> "PandasFormat":
        extras = {name: getattr(data, name) for name in data._metadata if hasattr(data, name)}
        extras["attrs"] = deepcopy(data.attrs)
        if data.ndim == 1:
            return cls(type(data), data.name, [data.dtype], extras, 1)
        return cls(type(data), data.columns.copy(), data.dtypes.tolist(), extras, 2)

    def join(self, columns: Sequence[Column], matrix: HostArray | None = None) -> Any:
        import pandas as pd

        if matrix is not None:
            joined = self.constructor(matrix, columns=self.header.copy(), copy=False)
        else:
            index = pd.RangeIndex(len(columns[0]))
            series = [
                pd.Series(_pandas_array(column, dtype), index, dtype, copy=False)
                for column, dtype in zip(columns, self.dtypes, strict=True)
            ]
            if self.ndim == 1:
                joined = self.constructor(series[0], name=self.header, copy=False)
            else:
                joined = self.constructor(dict(enumerate(series)), index=index, copy=False)
                joined.columns = self.header.copy()
        for name, value in self.extras.items():
            setattr(joined, name, deepcopy(value) if name == "attrs" else value)
        return joined


@dataclass(frozen=True)
class PolarsFormat(Format):
    frame_type: Any  # None for a series

    def join(self, columns: Sequence[Column], matrix: HostArray | None = None) -> Any:
        series = [column.native for column in columns]
        # From a list, polars would rename a column whose name is empty.
        return self.frame_type({s.name: s for s in series}) if self.frame_type else series[0]


@dataclass(frozen=True)
class ArrowFormat(Format):
    container_type: Any
    schema: Any  # or, for an array, its type

    def join(self, columns: Sequence[Column], matrix: HostArray | None = None) -> Any:
        import pyarrow as pa

        is_table = isinstance(self.schema, pa.Schema)
        types = self.schema.types if is_table else [self.schema]
        arrays = [_cast(column.native, kind) for column, kind in zip(columns, types, strict=True)]
        if self.container_type not in (pa.Table, pa.ChunkedArray):
            arrays = [array.combine_chunks() for array in arrays]
        return (
            self.container_type.from_arrays(arrays, schema=self.schema) if is_table else arrays[0]
        )


@dataclass(frozen=True)
class CudfFormat(Format):
    header: Any  # a frame's column index, or a series' name
    ndim: int

    def join(self, columns: Sequence[Column], matrix: HostArray | None = None) -> Any:
        series = [column.native for column in columns]
        if isinstance(columns[0], CudfColumn):
            library = sys.modules["cudf"]
        else:  # unpickled where there is no GPU. Arrow dtypes hold integers with nulls exactly
            import pandas as library  # type: ignore[no-redef]

            series = [array.to_pandas(types_mapper=library.ArrowDtype) for array in series]
        if self.ndim == 1:
            series[0].name = self.header  # cuDF's rename refuses a tuple
            return series[0]
        joined = library.DataFrame(dict(enumerate(series)))
        joined.columns = self.header
        return joined


def _pandas_column(series: Any) -> Column:
    import pandas as pd

    from gpusmote.containers.columns.pandas import ExtensionColumn

    if isinstance(series.dtype, np.dtype):
        return numpy_column(np.asarray(series.to_numpy()))  # cudf.pandas gives a proxy
    if isinstance(series.dtype, pd.ArrowDtype):
        return _arrow_column(series.array.__arrow_array__())
    return ExtensionColumn(series.array)


def _pandas_array(column: Column, dtype: Any) -> Any:
    import pandas as pd

    if isinstance(dtype, pd.ArrowDtype):
        return pd.arrays.ArrowExtensionArray(_cast(column.native, dtype.pyarrow_dtype))
    return column.native


def _arrow_column(array: Any) -> Column:
    """Types that Arrow cannot take from, or narwhals cannot read, travel as their nearest kin."""
    import pyarrow as pa

    kin = {
        pa.string_view(): pa.large_string(),
        pa.binary_view(): pa.large_binary(),
        pa.date64(): pa.timestamp("ms"),
    }
    chunked = array if isinstance(array, pa.ChunkedArray) else pa.chunked_array([array])
    twin = next((to for kind, to in kin.items() if kind == array.type), array.type)
    if twin.num_fields:  # nested, and so perhaps around such a type
        try:
            chunked[:1].take(np.arange(min(1, len(chunked))))
        except NotImplementedError as error:
            raise ValueError(f"Arrow cannot take rows of type {twin}. Cast that column.") from error
    return NarwhalsColumn(_cast(chunked, twin))


def _cast(array: Any, kind: Any) -> Any:
    return array if array.type == kind else array.cast(kind)
