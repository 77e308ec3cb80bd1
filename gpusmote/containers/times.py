"""Times as integers. A column of whole days, or else of whole seconds, is counted in those."""

from typing import Any

from gpusmote.backends import Array
from gpusmote.backends.protocol import PROBE_ROWS
from gpusmote.containers.columns import Column
from gpusmote.containers.schema import SECONDS_PER_DAY, ColumnType, Storage


def clock_and_fraction(column: Column, storage: Storage, ticks: Array) -> tuple[bool, bool]:
    """Whether any of these times is not a midnight, and whether any has part of a second."""
    parts, second = (ticks[:PROBE_ROWS], ticks), max(1, storage.ticks_per_day // SECONDS_PER_DAY)
    clocks = map(column.wall_clock, parts) if storage.zoned else parts
    has_clock = any((clock % storage.ticks_per_day).any() for clock in clocks)
    return has_clock, has_clock and second > 1 and any((part % second).any() for part in parts)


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
