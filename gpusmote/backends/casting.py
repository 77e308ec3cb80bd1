"""``fill_cast`` as array operations: for the CPU, and for dtypes that the kernels lack."""

from typing import Any

import numpy as np

from gpusmote._utils.columns import as_index, columns_of, set_columns
from gpusmote.backends.arrays import Array
from gpusmote.backends.protocol import Backend
from gpusmote.backends.records import Cast
from gpusmote.core.random import Runs


def fill_cast(backend: Backend, out: Array, runs: Runs, values: Array, cast: Cast) -> None:
    xp = backend.xp
    cells = values if out is values else columns_of(values, cast.slots)
    if len(rounded := np.flatnonzero(cast.is_rounded)):
        multipliers = columns_of(cast.multipliers, cast.slots[rounded])
        part = columns_of(cells, rounded)
        round_at_random(xp, part, cast.words * backend.per_row(multipliers, runs.lengths))
        if not isinstance(as_index(rounded), slice):
            set_columns(cells, rounded, part)
    if cast.limits is not None:
        moves = (xp.maximum, xp.minimum) if out.dtype.kind == "f" else (xp.fmax, xp.fmin)
        for end, move in enumerate(moves):
            move(cells, backend.per_row(cast.limits[:, end], runs.lengths), out=cells)
    if out is not values:
        set_columns(out, cast.positions, cells)


def round_at_random(xp: Any, values: Array, words: Array) -> None:
    whole = xp.floor(values)
    values -= whole
    values *= 2.0**32
    xp.add(whole, words < values, out=values)
