"""Summarising a frame's columns. One probe of all of them leaves few that need a full pass."""

from collections import defaultdict
from collections.abc import Callable

import numpy as np

from gpusmote._utils.blocks import spans
from gpusmote.backends import Array, Backend, HostArray
from gpusmote.backends.protocol import PROBE_ROWS, SCRATCH_BYTES
from gpusmote.backends.records import ValueSummary
from gpusmote.containers import times
from gpusmote.containers.columns import Column, take_all
from gpusmote.containers.formats import Frame
from gpusmote.containers.summary import ColumnSummary


def summarise_frame(
    data: Frame, home: Backend, wanted: HostArray, decided: HostArray
) -> ColumnSummary:
    columns, (n_rows, width) = data.columns, data.shape
    storages = {at: s for at in np.flatnonzero(wanted).tolist() if (s := columns[at].storage())}
    numbers = [
        at
        for at, s in storages.items()
        if s.dtype.kind != "b" and not (s.ticks_per_day or decided[at])
    ]
    values, has_clock = ValueSummary.of_nothing(width), np.zeros(width, bool)
    if numbers:
        rows = home.xp.arange(0, n_rows, -(-n_rows // PROBE_ROWS))
        probed = take_all([columns[at] for at in numbers], rows)
        probe = home.summarise(_side_by_side(home, [_floats(home, column) for column in probed]))
        values.has_third[numbers], values.has_fraction[numbers] = (
            probe.has_third,
            probe.has_fraction,
        )

    alike = defaultdict(list)
    for at in numbers:
        if not (values.has_third[at] and (values.has_fraction[at] or storages[at].is_integer)):
            alike[storages[at].dtype].append(at)
    started: list[tuple[list[int], Callable[[], ValueSummary]]] = []

    def start(positions: list[int], cells: list[Array]) -> None:
        if cells and len(cells[0]):
            started.append((positions, home.start_summary(_side_by_side(home, cells))))

    batch_size = max(1, SCRATCH_BYTES // (16 * n_rows))
    for positions in alike.values():
        for batch in spans(len(positions), batch_size):
            raws = {at: columns[at].read() for at in positions[batch]}
            complete = {at: raw.values for at, raw in raws.items() if raw.missing is None}
            start(list(complete), list(complete.values()))
            for at, (cells, missing) in raws.items():
                if missing is not None:
                    start([at], [cells[~missing]])

    has_part_seconds = np.zeros(width, bool)
    for at in (at for at, storage in storages.items() if storage.ticks_per_day):
        ticks, missing = columns[at].read()
        ticks = ticks if missing is None else ticks[~missing]
        start([at], [ticks])
        has_clock[at], has_part_seconds[at] = times.clock_and_fraction(
            columns[at], storages[at], ticks
        )
    for positions, finish in reversed(started):  # once the last is done, so are all
        values = values.with_columns(np.array(positions), finish())
    values.has_fraction[has_part_seconds] = True
    dtypes = [c.value_dtypes if w else frozenset() for c, w in zip(columns, wanted, strict=True)]
    return ColumnSummary(values, has_clock, dtypes)


def _floats(home: Backend, column: Column) -> Array:
    """Rounding can hide a third value, but never shows one that is not there."""
    values, missing = column.read()
    return values if missing is None else home.xp.where(missing, np.nan, values)


def _side_by_side(home: Backend, columns: list[Array]) -> Array:
    if len(columns) == 1:
        return columns[0][:, None]
    return home.xp.concatenate(columns).reshape(len(columns), -1).T
