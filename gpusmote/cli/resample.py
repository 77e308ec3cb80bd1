"""``gpusmote resample``."""

import secrets
from argparse import Namespace
from collections.abc import Callable, Iterator
from itertools import takewhile
from typing import BinaryIO

import pyarrow as pa

from gpusmote.backends import backend_for
from gpusmote.backends.cpu import CpuBackend
from gpusmote.cli.display import print_summary, progress_bar
from gpusmote.cli.inputs import open_source
from gpusmote.cli.methods import by_class, make_sampler, set_where_known, steps_in
from gpusmote.core.capabilities import Reads
from gpusmote.core.composite import steps_of
from gpusmote.core.sampler import BaseSampler
from gpusmote.files.atomic import atomic_file, check_destination
from gpusmote.files.csv_writer import check_writable, write_csv
from gpusmote.files.file_types import FileType, file_type_of
from gpusmote.files.in_memory import InMemory
from gpusmote.files.kept_rows import KeptRows
from gpusmote.files.parquet import output_schema, write_parquet
from gpusmote.files.rare_ranges import RareRanges
from gpusmote.files.resampling import Growing, Resampling, require_room
from gpusmote.files.source import Source
from gpusmote.files.target import Target
from gpusmote.samplers.combine import Chain
from gpusmote.samplers.targets.regression import SMOTER


def run(options: Namespace) -> int:
    # All that can be refused without reading the rows is refused first.
    seed = secrets.randbelow(10**9) if options.seed is None else options.seed
    samplers = [make_sampler(step, seed, options.device) for step in steps_in(options.steps)]
    backend_for(options.device, CpuBackend(None), None, worth_a_copy=False)
    smoter = next((sampler for sampler in samplers if isinstance(sampler, SMOTER)), None)
    if smoter and (len(samplers) > 1 or options.lookalikes):
        raise ValueError("--method smoter takes no other --method and no --lookalikes.")
    out_format, source = file_type_of(options.output), open_source(options, has_classes=not smoter)
    check_destination(options.output, [options.input, *source.files], options.force)
    if (first := samplers[0]).capabilities.reads is Reads.TABLE:
        require_room(first, sum(file.stat().st_size for file in source.files), holds_all=True)

    with progress_bar("Counting classes", source.n_rows, options.quiet) as advance:
        target = (
            RareRanges(source, smoter, advance)
            if smoter
            else Target(source, options.lookalikes, advance)
        )
    if len(target.counts) < 2:
        raise ValueError(
            f"Column {source.target!r} has only the class {next(iter(target.counts))!r}, "
            "and balancing needs two."
        )
    added: list[pa.Field] = []
    for option, kind in ("mark", pa.bool_()), ("donor", pa.int64()):
        if (name := getattr(options, option)) in [*source.schema.names, *(f.name for f in added)]:
            raise ValueError(f"The output has a column {name!r}. Give --{option} another name.")
        added += [] if name is None else [pa.field(name, kind)]

    continuous = source.named("--continuous", options.continuous, source.schema.names) or None
    for sampler in samplers:
        strategy = by_class(sampler.get_params()["sampling_strategy"], list(target.counts))
        sampler.set_params(sampling_strategy=strategy)
    steps = steps_of(target.row_sampler() if isinstance(target, RareRanges) else Chain(*samplers))
    for step in steps:
        set_where_known(step, continuous_features=continuous)
    resampling = _resampling(steps, source, target, as_text=out_format.is_text)
    n_rows = resampling.n_rows
    schema = output_schema(source.schema, n_rows, added)
    try:
        with (
            progress_bar("Writing", n_rows, options.quiet) as advance,
            atomic_file(options.output, options.force) as file,
        ):
            tables = _tables(resampling, options, advance)
            _write(file, out_format, schema, tables, source.compression)
    except OSError as error:
        raise ValueError(f"Cannot write {options.output}: {error.strerror or error}.") from error
    if not options.quiet:
        print_summary(resampling, samplers, seed, options.output)
    return 0


def _resampling(
    steps: list[BaseSampler], source: Source, target: Target | RareRanges, as_text: bool
) -> Resampling:
    """Random under-sampling at the start streams, and so does one over-sampler after it."""
    cuts = list(takewhile(lambda step: step.capabilities.reads is Reads.LABELS, steps))
    kept, rest = KeptRows(cuts, source, target, as_text), steps[len(cuts) :]
    if len(rest) == 1 and rest[0].capabilities.adds_rows:
        return Growing(rest[0], kept)
    return InMemory(rest, kept) if rest else Resampling(kept)


def _tables(
    resampling: Resampling, options: Namespace, advance: Callable[[int], None]
) -> Iterator[pa.Table]:
    for is_new, tables in (False, resampling.original_rows), (True, resampling.new_rows):
        for table, sources in tables():
            if options.mark is not None:
                table = table.append_column(options.mark, pa.repeat(is_new, len(table)))
            if options.donor is not None:
                table = table.append_column(options.donor, pa.array(sources))
            yield table
            advance(len(table))


def _write(
    file: BinaryIO, to: FileType, schema: pa.Schema, tables: Iterator[pa.Table], compression: str
) -> None:
    if to.separator is None:
        write_parquet(file, schema, tables, compression)
    else:
        check_writable(schema)
        write_csv(file, schema.names, tables, to.separator, to.is_gzipped)
