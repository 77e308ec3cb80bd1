"""Fitting FastSMOTE from statistics of the partitions, so that no machine holds a class.

The first pass reduces the table to an outline: a few rows with the whole's kinds of column, and
each class's extremes and gaps. A fit of the outline is right in all but its modes and its donors.
The second pass counts histograms between those extremes, and collects what donors must give.
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from gpusmote.backends import Array, HostArray, backend_for
from gpusmote.containers import encoding, open_table, take_rows
from gpusmote.containers.encoding import Codec
from gpusmote.containers.outlines import donor_columns, extreme_cells, with_donors
from gpusmote.containers.schema import ALL_COLUMNS
from gpusmote.containers.table import Gaps
from gpusmote.core.plans import ModePlan
from gpusmote.dask import gathering
from gpusmote.dask.containers import by_position, concatenate
from gpusmote.dask.graphs import Lazy, call, each, merged
from gpusmote.dask.job import Job, Rows, Writer
from gpusmote.dask.partitions import Partitions
from gpusmote.samplers.over.fast_smote import Bins


@dataclass(frozen=True, eq=False)
class Draft:
    """What the outline settles."""

    outline: Rows
    writer: Writer
    codecs: list[Codec]  # of the resampled classes
    donor_columns: list[int]


class Tally(NamedTuple):
    """Of some rows of one class."""

    size: int
    histogram: HostArray
    gaps: Gaps | None
    donors: Any  # None if no column comes from donors


def fit(job: Job, data: Partitions) -> Lazy:
    """A persisted ``Writer``."""
    partitions = list(zip(data.X, data.y, strict=True))
    outlines = each(_outline, [(job, X, y) for X, y in partitions])
    draft = call(_draft, job, merged(_merge_outlines, outlines, job)).persist()
    n_bytes = call(_bytes_to_gather, job, draft, data.cell_bytes).compute()
    if n_bytes is None:
        return gathering.fit(job, data)
    job.require_room(n_bytes, "the resampled classes' categories, flags and missing cells")
    tallies = each(_tally, [(job, draft, X, y) for X, y in partitions])
    return call(_complete, job, draft, merged(_merge_tallies, tallies)).persist()


def _outline(job: Job, X: Any, y: Any) -> Rows:
    partition, (table, wrapper) = Rows(X, y), job.sampler._open(X)
    extremes = [
        Rows(wrapper.data(extreme_cells(table, rows)), partition.take(rows[[0] * 4]).y)
        for rows in job.class_rows(y)
        if len(rows)
    ]
    return partition.take(job.telling_rows(partition)).followed_by(*extremes)


def _merge_outlines(job: Job, *outlines: Rows) -> Rows:
    joined = Rows.followed_by(*outlines)
    return _outline(job, joined.X, joined.y)


def _draft(job: Job, outline: Rows) -> Draft:
    writer = job.fit(outline, np.arange(len(outline.X)))
    table, _ = job.sampler._open(outline.X)
    with table.home.activate():
        raws = (table.read(table.home.asarray(rows)) for rows in job.class_rows(outline.y))
        codecs = [table.encode_class(raw, "the class's rows")[1] for raw in raws]
    return Draft(outline, writer, codecs, donor_columns(writer.fitted.blueprint.layout))


def _bytes_to_gather(job: Job, draft: Draft, cell_bytes: HostArray) -> float | None:
    """None if no column is numeric, for then new rows are copies of whole rows."""
    if any(not len(codec.schema.numeric) for codec in draft.codecs):
        return None
    donor_bytes = cell_bytes[draft.donor_columns].sum()
    row_bytes = [donor_bytes + codec.extremes.has_missing.sum() for codec in draft.codecs]
    return float(np.dot(row_bytes, list(job.sizes.values())))


def _tally(job: Job, draft: Draft, X: Any, y: Any) -> list[Tally | None]:
    classes = zip(draft.codecs, job.class_rows(y), strict=True)
    return [_tally_class(job, draft, codec, X, at) if len(at) else None for codec, at in classes]


def _tally_class(job: Job, draft: Draft, codec: Codec, X: Any, rows: Array) -> Tally:
    sampler, lead = job.sampler, len(draft.outline.X)
    # After the outline, these rows' columns have the dtypes and kinds of the whole table's.
    joined = concatenate(draft.outline.X, take_rows(X, rows, len(X), "X"))
    table, _ = sampler._open(joined)
    home = table.home
    backend = backend_for(sampler.device, home, sampler.n_jobs, worth_a_copy=False)
    with home.activate():
        points = encoding.encode(home, codec, table.read(None))[lead:]
        gaps, donors = Gaps.of(home, codec, points), _donors(draft, by_position(joined)[lead:])
    with backend.activate():
        values = backend.asarray(points[:, : len(codec.schema.numeric)])
        histogram = backend.histogram(values, Bins(codec, int(sampler.n_bins)).inner_edges())
    return Tally(len(rows), histogram, gaps, donors)


def _donors(draft: Draft, X: Any) -> Any:
    # A view would keep the other columns in memory.
    return by_position(X)[:, draft.donor_columns].copy() if draft.donor_columns else None


def _merge_tallies(*tallies: list[Tally | None]) -> list[Tally | None]:
    by_class = ([tally for tally in pieces if tally] for pieces in zip(*tallies, strict=True))
    return [_sum(pieces) if pieces else None for pieces in by_class]


def _sum(tallies: list[Tally]) -> Tally:
    sizes, histograms, gaps, donors = zip(*tallies, strict=True)
    return Tally(
        sum(sizes),
        sum(histograms[1:], histograms[0]),
        gaps[0] and Gaps(gaps[0].slots, concatenate(*(piece.mask for piece in gaps))),
        None if donors[0] is None else concatenate(*donors),
    )


def _complete(job: Job, draft: Draft, tallies: list[Tally]) -> Writer:
    job.require_sizes(tally.size for tally in tallies if tally)
    fitted = draft.writer.fitted
    blueprint, parts, first = fitted.blueprint, [], len(draft.outline.X)
    for part, codec, tally in zip(blueprint.parts, draft.codecs, tallies, strict=True):
        bins = Bins(codec, int(job.sampler.n_bins))
        anchors = blueprint.backend.asarray(bins.anchors(bins.mode(tally.histogram)))
        plan = ModePlan(replace(part.plan.seeds, n_seeds=tally.size), anchors)
        parts.append(replace(part, plan=plan, first=first, missing=tally.gaps))
        first += tally.size
    layout = blueprint.layout
    if draft.donor_columns:  # the outline leads, to give them the whole table's dtypes
        donors = concatenate(_donors(draft, draft.outline.X), *(t.donors for t in tallies))
        layout = with_donors(layout, open_table(donors, ALL_COLUMNS, job.sampler.n_jobs)[0])
    blueprint = replace(blueprint, layout=layout, parts=parts)
    return replace(draft.writer, fitted=fitted._replace(blueprint=blueprint))
