"""The boundary with Dask's arrays and frames, and with the partitions inside them."""

# mypy: allow-untyped-calls

import math
import sys
from collections import UserDict
from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import dask.array as da
import numpy as np
from dask.array.utils import meta_from_array
from dask.base import collections_to_expr
from dask.sizeof import sizeof

from gpusmote.backends import HostArray, home_of
from gpusmote.backends.arrays import is_device_array
from gpusmote.dask.graphs import Lazy, each, layer, unique_name


def check(name: str, collection: Any, fewest: int, most: float = math.inf) -> None:
    """With the fewest and the most dimensions that it may have."""
    frames = sys.modules.get("dask.dataframe")
    if isinstance(collection, da.Array):
        chunk = meta_from_array(collection)
        if not (type(chunk) is np.ndarray or is_device_array(chunk)):
            raise ValueError(
                f"The chunks of {name} must be NumPy or CuPy arrays, not {type(chunk).__name__}."
            )
    elif not (frames and isinstance(collection, frames.DataFrame | frames.Series)):
        raise ValueError(
            f"{name} must be a Dask array, frame or series, not {type(collection).__name__}. "
            "For data in memory, call sampler.fit_resample(X, y)."
        )
    if not fewest <= collection.ndim <= most:
        wanted = f"{fewest}-D or " + ("more" if most == math.inf else f"{most}-D")
        raise ValueError(f"{name} must be {wanted}, but is {collection.ndim}-D.")


def split(*collections: Any) -> list[list[Lazy]]:
    """Each collection's partitions of whole rows. From here on Dask cannot cut them differently."""
    frames = [c for c in collections if not isinstance(c, da.Array)]
    # Optimised together, frames of one source share its tasks, so their rows come in one order.
    # No public call does that: dask.optimize leaves frames unoptimised.
    optimised = iter(collections_to_expr(frames).optimize().operands if frames else ())
    parts = []
    for collection in collections:
        if isinstance(collection, da.Array):
            collection = collection.rechunk(dict.fromkeys(range(1, collection.ndim), -1))
            parts.append(list(collection.to_delayed(optimize_graph=False).ravel()))
        else:
            frame = sys.modules["dask.dataframe"].dask_expr.new_collection(next(optimised))
            parts.append(frame.to_delayed(optimize_graph=False))
    return parts


def sizes(collection: Any, parts: Sequence[Lazy]) -> list[Any]:
    """Each partition's rows and bytes per column: lazy, unless Dask knows them."""
    if not isinstance(collection, da.Array) or np.isnan(collection.shape).any():
        return each(_measure, zip(parts))
    row = np.full(math.prod(collection.shape[1:]), collection.dtype.itemsize)
    return [(length, length * row) for length in collection.chunks[0]]


def _measure(part: Any) -> tuple[int, HostArray]:
    if not is_frame(part):
        return len(part), np.full(math.prod(part.shape[1:]), len(part) * part.itemsize)
    part = part.to_frame() if part.ndim == 1 else part
    columns = (column.reset_index(drop=True) for _, column in part.items())
    return len(part), np.array([sizeof(column) - sizeof(column.iloc[:0]) for column in columns])


def assemble(like: Any, parts: Sequence[Lazy], lengths: Sequence[int]) -> Any:
    """A collection of these partitions. A frame's rows are numbered from 0, as in memory."""
    if isinstance(like, da.Array):
        name, rest = unique_name(assemble), (0,) * (like.ndim - 1)
        calls: dict[Any, Any] = {(name, i, *rest): (part,) for i, part in enumerate(parts)}
        graph = layer(name, concatenate, calls)[0].dask
        return da.Array(
            graph, name, (tuple(lengths), *zip(like.shape[1:])), meta=meta_from_array(like)
        )

    starts = [0, *accumulate(lengths)]
    numbered = each(_numbered, zip(parts, starts[:-1], strict=True))
    frames, divisions = sys.modules["dask.dataframe"], (*starts[:-1], starts[-1] - 1)
    meta = frames.utils.make_meta(like).reset_index(drop=True)
    # from_delayed would turn objects into text, and either refuse partitions whose dtypes stray
    # from the meta or, told not to check, give a frame whose to_dask_array() fails.
    graph, keys = _Graph(numbered[0].dask.to_dict()), [part.key for part in numbered]
    return frames.from_graph(graph, meta, divisions, keys, "resampled")


class _Graph(UserDict[Any, Any]):
    def __dask_tokenize__(self) -> str:
        return "graph"  # the keys are unique and name the frame, so the data needs no hashing


def _numbered(part: Any, first: int) -> Any:
    part = part.reset_index(drop=True)
    part.index = part.index + first
    return part


def is_frame(part: Any) -> bool:
    return hasattr(part, "iloc")


def by_position(part: Any) -> Any:
    """What indexes a partition as an array is indexed."""
    return part.iloc if is_frame(part) else part


def columns_at(part: Any, positions: list[int]) -> Any:
    """A copy, since a view would keep the other columns in memory. Rows count as flattened."""
    matrix = part.iloc if is_frame(part) else part.reshape(len(part), math.prod(part.shape[1:]))
    return matrix[:, positions].copy()


def concatenate(*parts: Any) -> Any:
    """Partitions end to end. As in ``compute``, unknown categories become their union."""
    if len(parts) == 1:
        return parts[0]
    if is_frame(parts[0]):
        from dask.dataframe.dispatch import concat

        return concat(list(parts), uniform=True).reset_index(drop=True)
    home = home_of(parts[0])
    with home.activate():
        return home.xp.concatenate([home.asarray(part) for part in parts])
