"""Times as integers. A column of whole days, or else of whole seconds, is counted in those."""

from typing import Any

from gpusmote.backends import Array
from gpusmote.containers.columns import Column
from gpusmote.containers.schema import PROBE_ROWS, ColumnType, Storage

SECONDS_PER_DAY = 86_400


def time_type(column: Column, storage: Storage) -> ColumnType:
    ticks, missing = column.read()
    ticks = ticks if missing is None else ticks[~missing]
    if storage.ticks_per_day > 1 and len(ticks):
        parts = ticks[:PROBE_ROWS], ticks
        clocks = map(column.wall_clock, parts) if storage.zoned else parts
        if not any((clock % storage.ticks_per_day).any() for clock in clocks):
            return ColumnType(storage, step=storage.ticks_per_day)
        second = storage.ticks_per_day // SECONDS_PER_DAY
        if second > 1 and not any((part % second).any() for part in parts):
            return ColumnType(storage, step=second)
    return ColumnType(storage)


def to_steps(column: Column, kind: ColumnType, ticks: Array) -> Array:
    return (column.wall_clock(ticks) if kind.in_local_days else ticks) // kind.step


def to_ticks(xp: Any, column: Column, kind: ColumnType, steps: Array) -> Array:
    ticks = steps * kind.step
    if not kind.in_local_days:
        return ticks
    # Find the instant of each local midnight by correcting a guess with the zone's offset there.
    # Where clocks skip midnight the guesses alternate, and the later one starts the day.
    guesses = [ticks]
    for _ in range(3):
        guesses.append(guesses[-1] + (ticks - column.wall_clock(guesses[-1])))
    return xp.maximum(guesses[-2], guesses[-1])
