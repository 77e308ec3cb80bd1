"""A few cells that stand for many rows, and layouts whose donors are supplied afterwards."""

from dataclasses import replace
from typing import Any

import numpy as np

from gpusmote.backends import Array, HostArray
from gpusmote.containers.arrays import ArrayLayout, ArrayTable
from gpusmote.containers.columns.numpy import ObjectColumn
from gpusmote.containers.frames import FrameLayout, FrameTable
from gpusmote.containers.table import Layout, Table


def extreme_cells(table: Table, rows: Array) -> Any:
    """Four rows, in the table's container, with the ranges and gaps that these rows have.

    Each column keeps its own lowest, highest, first present and first missing cell. Whole rows
    would not do: a wide table may need them all.
    """
    xp, schema = table.home.xp, table.schema
    with table.home.activate():
        rows = table.home.asarray(rows)
        chosen = xp.zeros((schema.n_columns, 4), np.int64)
        for group, (values, missing) in zip(schema.groups, table.read(rows), strict=True):
            missing = values != values if missing is None else missing
            present = missing.argmin(axis=0)
            values = xp.where(missing, values[present, xp.arange(len(present))], values)
            found = values.argmin(axis=0), values.argmax(axis=0), present, missing.argmax(axis=0)
            chosen[group.positions] = xp.stack(found, axis=1)
        chosen = rows[chosen]
        if isinstance(table, ArrayTable):
            return table.array[chosen.T, xp.arange(schema.n_columns)]
        assert isinstance(table, FrameTable)
        return table.format.join([c.take(at) for c, at in zip(table.columns, chosen, strict=True)])


def rows_of_each_type(table: Table) -> HostArray:
    """In columns of Python objects, whose kind depends on what they hold, a row of every type."""
    rows: list[Any] = []
    for column in table.columns if isinstance(table, FrameTable) else ():
        if isinstance(column, ObjectColumn):
            present = np.flatnonzero(~column.is_missing)
            rows += dict(zip(map(type, column.native[present]), present, strict=True)).values()
    return np.array(rows, np.int64)


def donor_columns(layout: Layout) -> list[int]:
    """The columns that new rows take from donors, if the numeric ones are synthesised."""
    if isinstance(layout, ArrayLayout):
        return list(layout.schema.not_numeric.tolist())
    assert isinstance(layout, FrameLayout)
    return sorted([*layout.schema.not_numeric.tolist(), *layout.gappy])


def with_donors(layout: Layout, donors: Table) -> Layout:
    """The layout with other donors, given as a table of its ``donor_columns``."""
    if isinstance(layout, ArrayLayout):
        assert isinstance(donors, ArrayTable)
        return replace(layout, donors=donors.array)
    assert isinstance(layout, FrameLayout) and isinstance(donors, FrameTable)
    columns = dict(zip(donor_columns(layout), donors.columns, strict=True))
    return replace(layout, kept=layout.kept | columns)
