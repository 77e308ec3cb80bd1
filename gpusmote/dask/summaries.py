"""Fitting from summaries of the partitions, so that no machine holds a class.

One pass merges the columns' kinds and each minority's ranges. The next adds up the sampler's
tallies within those ranges, and collects only the cells that new rows take from their donors.
"""

from dataclasses import dataclass
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from gpusmote._utils.blocks import Segments
from gpusmote.backends import Array, HostArray
from gpusmote.backends.records import Extremes
from gpusmote.containers import open_table, take_rows
from gpusmote.containers.choice import ColumnChoice
from gpusmote.containers.decoding import MissingCells
from gpusmote.containers.encoding import Encoding
from gpusmote.containers.labels import Labels
from gpusmote.containers.schema import Schema
from gpusmote.core.capabilities import Reads
from gpusmote.core.context import Minorities
from gpusmote.core.fit import read_minorities, tally
from gpusmote.core.job import Counts, Job, open_features
from gpusmote.dask.containers import columns_at, concatenate
from gpusmote.dask.gathering import Held, SharedResult, fit_held, hold, join
from gpusmote.dask.graphs import Lazy, call, merged
from gpusmote.dask.partitions import Expected, Partitions, require_within


@dataclass(frozen=True, eq=False)
class Ranges:
    """Of the minorities in some partitions, with a few of their rows to give dtypes and labels."""

    held: Held
    schema: Schema
    extremes: Extremes | None  # None if those partitions' columns differ in kind

    @property
    def encoding(self) -> Encoding:
        assert self.extremes is not None
        return Encoding.of(self.schema, self.extremes)

    @property
    def donor_positions(self) -> HostArray:
        return self.schema.donor_positions(self.encoding.extremes.has_missing)


class Tallies(NamedTuple):
    """Of the minorities' rows in some partitions."""

    totals: HostArray
    sizes: list[list[int]]  # of each minority in each partition
    missing: MissingCells | None
    cells: Any  # None if no column comes from donors


def fit_summaries(job: Job, data: Partitions, gather_limit: float) -> Lazy:
    """A persisted ``SharedResult``."""
    ranges = merged(_merge_ranges, data.each(_own_ranges, job), job).persist()
    row_bytes = call(_bytes_to_gather, ranges, data.cell_bytes).compute()
    if row_bytes is None:  # measure again, now that the whole table's kinds are known
        parts = data.each(_ranges_as_whole, job, ranges)
        ranges = call(_with_extremes, ranges, merged(_merge_extremes, parts)).persist()
        row_bytes = call(_bytes_to_gather, ranges, data.cell_bytes).compute()
    what = "the resampled classes' categories, flags and missing cells"
    require_within(gather_limit, row_bytes * job.sizes.n_rows, type(job.sampler).__name__, what)
    tallies = merged(_merge_tallies, data.each(_tallies, job, ranges))
    return call(_fit, job, ranges, tallies).persist()


def _own_ranges(job: Job, X: Any, y: Any, expected: Expected, before: Counts) -> Ranges:
    labels = expected.labels(y)
    held = hold(job, X, y, labels, before, Reads.SUMMARIES)
    table = open_features(job.sampler, X, held.summary)
    rows, sizes = labels.rows_of(job.minorities)
    with table.home.activate():
        minorities = read_minorities(job, table, table.home.asarray(rows), sizes)
    return Ranges(held, table.schema, minorities.encoding.ranges)


def _merge_ranges(job: Job, *parts: Ranges) -> Ranges:
    held = join(*(part.held for part in parts))
    table, labels, _ = held.chunk(job)
    alike = [p.extremes for p in parts if p.extremes and p.schema.types == table.schema.types]
    extremes = _merge_extremes(*alike) if len(alike) == len(parts) else None
    return Ranges(held.take(job.rows_to_hold(labels, {}, Reads.SUMMARIES)), table.schema, extremes)


def _merge_extremes(*parts: Extremes) -> Extremes:
    return reduce(Extremes.merge, parts)


def _ranges_as_whole(
    job: Job, whole: Ranges, X: Any, y: Any, expected: Expected, _: Counts
) -> Extremes:
    return _minorities(job, whole, X, expected.labels(y), None)[0].encoding.ranges


def _with_extremes(ranges: Ranges, extremes: Extremes) -> Ranges:
    return Ranges(ranges.held, ranges.schema, extremes)


def _bytes_to_gather(ranges: Ranges, cell_bytes: HostArray) -> float | None:
    """For each row of the minorities."""
    if ranges.extremes is None:
        return None
    mask_bytes = ranges.extremes.has_missing.any(axis=0).sum()
    return float(cell_bytes[ranges.donor_positions].sum() + mask_bytes)


def _minorities(
    job: Job, whole: Ranges, X: Any, labels: Labels, encoding: Encoding | None
) -> tuple[Minorities, Segments]:
    rows, sizes = labels.rows_of(job.minorities)
    # After the held rows, these rows' columns have the dtypes of the whole table's.
    joined = concatenate(whole.held.X, take_rows(X, rows, len(X), "X"))
    table = open_features(job.sampler, joined, whole.held.summary)
    with table.home.activate():
        own = table.home.xp.arange(len(whole.held.X), table.n_rows)
        return read_minorities(job, table, own, sizes, encoding), sizes


def _tallies(job: Job, whole: Ranges, X: Any, y: Any, expected: Expected, _: Counts) -> Tallies:
    minorities, sizes = _minorities(job, whole, X, expected.labels(y), whole.encoding)
    positions, cells = whole.donor_positions.tolist(), None
    if positions:
        with minorities.table.home.activate():
            cells = columns_at(minorities.table.container(), positions)
    return Tallies(tally(job, minorities, sizes), [sizes.sizes], minorities.missing, cells)


def _merge_tallies(*parts: Tallies) -> Tallies:
    totals, sizes, missing, cells = zip(*parts, strict=True)
    return Tallies(
        reduce(np.add, totals),
        [own for part in sizes for own in part],
        missing[0] and MissingCells(missing[0].slots, concatenate(*(own.mask for own in missing))),
        None if cells[0] is None else concatenate(*cells),
    )


def _fit(job: Job, whole: Ranges, tallies: Tallies) -> SharedResult:
    totals, sizes, missing, cells = tallies
    if missing or cells is not None:  # from partition by partition, to class by class
        owners = np.tile(np.arange(len(job.minorities)), len(sizes)).repeat(np.ravel(sizes))
        order: Array = owners.argsort(kind="stable")
        missing = missing and missing._replace(mask=take_rows(missing.mask, order, len(order), "X"))
        cells = None if cells is None else take_rows(cells, order, len(order), "X")
    donors = open_table(whole.held.X if cells is None else cells, ColumnChoice("all"), None)
    return fit_held(job, whole.held, Minorities(donors, whole.encoding, missing, totals))
