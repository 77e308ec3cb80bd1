"""The few rows of a table that show what kind each of its columns is."""

from collections.abc import Iterator

import numpy as np

from gpusmote.backends import Array, HostArray, to_host
from gpusmote.containers.arrays import ArrayTable
from gpusmote.containers.frames import FrameTable
from gpusmote.containers.table import Table
from gpusmote.containers.times import SECONDS_PER_DAY


def witnesses(table: Table) -> HostArray:
    """Rows that prove an integer column is no flag, or a time column not in whole days or seconds.

    Any table that holds the witnesses of all the pieces of a larger one has the larger one's kinds.
    """
    with table.home.activate():
        rows = [to_host(proof.argmax(axis=0)).ravel() for proof in _proofs(table)]
    return np.unique(np.concatenate([[0], *rows]))


def _proofs(table: Table) -> Iterator[Array]:
    for group in table.schema.numeric_groups:
        storage = group.type.storage
        if storage.dtype.kind == "f":
            continue
        if isinstance(table, ArrayTable):
            yield table.array >> 1 != 0
            continue
        assert isinstance(table, FrameTable)
        for column in (table.columns[position] for position in group.positions):
            values, missing = column.read()
            if not storage.ticks_per_day:
                yield values >> 1 != 0
                continue
            clock = column.wall_clock(values) if storage.zoned else values
            off_day = clock % storage.ticks_per_day != 0
            yield off_day if missing is None else off_day & ~missing
            yield values % max(1, storage.ticks_per_day // SECONDS_PER_DAY) != 0
