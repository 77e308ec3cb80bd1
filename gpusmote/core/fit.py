"""The fit: from a job and the rows that it reads to a result."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from gpusmote._utils.blocks import Segments
from gpusmote._utils.memory import room_to_fit
from gpusmote._utils.tracing import stage
from gpusmote.backends import Array, Backend, HostArray, backend_for
from gpusmote.containers import open_labels
from gpusmote.containers.decoding import Decoder, MissingCells, Rounding
from gpusmote.containers.encoding import Encoding, encode
from gpusmote.containers.table import Layout, Synthesis, Table
from gpusmote.core import advice
from gpusmote.core.capabilities import Reads
from gpusmote.core.context import Fit, Minorities, Outcome
from gpusmote.core.job import Chunk, Job, open_features
from gpusmote.core.parameters import check_parameters
from gpusmote.core.plans import CopyPlan, Plan
from gpusmote.core.result import NewRows, Result

if TYPE_CHECKING:
    from gpusmote.core.sampler import BaseSampler

# Pairs times columns. A CPU takes seconds over this many, which covers starting CUDA.
GPU_WORK = 2 * 10**11


def fit(job: Job, chunk: Chunk, minorities: Minorities | None = None) -> Result:
    """``minorities`` are given where they were merged from summaries, and are not in the chunk."""
    sampler, (table, labels, row_numbers) = job.sampler, chunk
    home, backend, real = table.home, backend_of(job, table), labels.targets

    with stage("select rows"), labels.home.activate(), room_to_fit(labels.home):
        rows, sizes = labels.rows_of(job.minorities)
        firsts = np.array([] if real else sizes.starts[:-1], np.int64)
        at = labels.home.asarray(firsts) if len(firsts) > 1 else slice(len(firsts))
        examples = labels.rows.take(rows[at])

    with home.activate(), room_to_fit(backend):
        minorities = minorities or read_minorities(job, table, home.asarray(rows), sizes)
        context = Fit(job, backend, chunk, minorities)
        with stage("plan"), backend.activate():
            plans, kept, attributes, warnings = _decide(context)
            warnings = [*warnings, *advice.on_fit(context, plans)]
        layout = _layout(context, plans)
        row_bytes = [table.bytes_per_row()] * len(job.new)
        if minorities.rows is not None:  # its table has every column
            row_bytes = minorities.table.class_bytes(job.sizes)
        kept = None if kept is None else home.asarray(kept)

    by_class = {name: empty() for name, empty in sampler.capabilities.empty_attributes.items()}
    for label, plan in zip(job.minorities, plans, strict=False):
        for name, value in plan.attributes.items():
            by_class[name][label] = value

    new = NewRows(
        home,
        table.wrapper,
        row_bytes,
        job.new,
        job.runs,
        plans,
        layout,
        job.sizes,
        examples,
        minorities.rows,
        row_numbers,
        real and real.for_plans(plans, rows, sizes),
    )
    attributes = {"sampling_strategy_": job.strategy, **by_class, **attributes}
    attributes |= real.attributes if real else {}
    return Result(job.n_rows, kept, new, table.schema, backend, attributes, warnings)


def fit_one_class(sampler: "BaseSampler", X: Any, n_new: int) -> Result:
    """For rows that have no labels."""
    check_parameters(sampler)
    table = open_features(sampler, X)
    with table.home.activate():
        labels = open_labels(table.home.xp.zeros(table.n_rows, np.uint8), sampler.n_jobs)
    job = Job.with_strategy(sampler, labels.counts, {0: n_new})
    return fit(job, Chunk(table, labels))


def backend_of(job: Job, table: Table) -> Backend:
    """Where to compute. Host data gains by a GPU only if the search for neighbours is long."""
    sampler, searches = job.sampler, job.sampler.capabilities.searches
    if table.is_sparse and not sampler.capabilities.sparse:
        raise ValueError(
            f"{type(sampler).__name__} does not take sparse X: it computes or writes dense rows. "
            "Pass X.toarray(), or use SMOTE or plain RandomOverSampler."
        )
    if table.is_sparse and sampler.device.startswith("cuda"):
        raise ValueError(f"Sparse X is resampled on the CPU, but device is {sampler.device!r}.")
    sizes = job.sizes.sizes if sampler.capabilities.adds_rows else [job.n_rows]
    pairs = sum(size * (job.n_rows if searches is Reads.TABLE else size) for size in sizes)
    width = len(table.schema.measured)
    is_long = width > 4 and pairs * (width + 16) > GPU_WORK  # a k-d tree serves the narrowest
    worth_a_copy = is_long and searches is not None and not table.is_sparse
    return backend_for(sampler.device, table.home, sampler.n_jobs, worth_a_copy=worth_a_copy)


def read_minorities(
    job: Job, table: Table, rows: Array, sizes: Segments, encoding: Encoding | None = None
) -> Minorities:
    """Those that these rows of the table hold. Their encoding is chosen unless it is given."""
    with stage("gather rows"):
        table = table.take(rows)
    with stage("column extremes"):
        if encoding is None:
            points, encoding = table.encode_classes(sizes, job.minorities)
        else:
            points = encode(table.home, encoding, table.read(), sizes)
    is_summarised = job.sampler.capabilities.reads is Reads.SUMMARIES
    missing = MissingCells.of(table.home, encoding, points) if is_summarised else None
    return Minorities(table, encoding, missing, None, rows, points)


def tally(job: Job, minorities: Minorities, sizes: Segments) -> HostArray:
    """What a sampler that reads summaries counts in one chunk. Those of all chunks add up."""
    backend, extremes = backend_of(job, minorities.table), minorities.encoding.extremes
    if not len(minorities.table.schema.numeric):
        return np.zeros(0)
    with backend.activate():
        values = backend.asarray(minorities.points[:, : len(minorities.table.schema.numeric)])
        return job.sampler._tally(backend, values, sizes, extremes)


def _decide(context: Fit) -> Outcome:
    """The sampler's outcome, unless there is nothing for it to do."""
    sampler, can = context.job.sampler, context.job.sampler.capabilities
    if can.adds_rows and not context.job.minorities:
        return Outcome()
    if len(context.schema.numeric) or can.copies or can.votes or not can.adds_rows:
        return sampler._resample(context)
    warning = f"X has no numeric column to synthesise, so {type(sampler).__name__} copies rows."
    return Outcome([CopyPlan(context.donors())], warnings=[warning])


def _layout(context: Fit, plans: Sequence[Plan]) -> Layout:
    job, table, (donors, encoding, missing, *_) = (
        context.job,
        context.chunk.table,
        context.minorities,
    )
    home = table.home
    starts = zip(plans, job.sizes.starts, strict=False)
    if votes := [home.asarray(p.votes) + first for p, first in starts if p.votes is not None]:
        donors = donors.with_votes(home.xp.concatenate(votes))
    if all(isinstance(plan, CopyPlan) for plan in plans):
        return table.layout(donors, None)
    schema, bounded = table.schema, np.array([plan.bounded for plan in plans])
    groups = [] if table.is_sparse or encoding.is_identity else schema.numeric_groups
    decoders = [Decoder.of(home, encoding, group, bounded) for group in groups]
    positions = schema.donor_positions(encoding.extremes.has_missing)
    rounding = Rounding.of(home, schema, job.runs)
    return table.layout(donors, Synthesis(rounding, decoders, missing, positions))
