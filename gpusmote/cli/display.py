"""The progress bar, and the summary of what was done."""

import io
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn
from rich.table import Column, Table

from gpusmote.core.composite import Sampler
from gpusmote.core.result import Result
from gpusmote.files.resampling import Resampling
from gpusmote.reports.display import listed, printable

MOST_CLASSES_SHOWN = 50
MOST_NAMES_SHOWN = 100
TREATMENTS = {
    "continuous": "synthesised",
    "time": "synthesised",
    "integer": "synthesised",
    "flag": "copied (flag)",
    "category": "copied (category)",
}


@contextmanager
def progress_bar(title: str, n_rows: int | None, quiet: bool) -> Iterator[Callable[[int], None]]:
    """Yields a function to call with each number of rows done."""
    columns = title, BarColumn(), TextColumn("{task.completed:,} rows"), TimeRemainingColumn()
    if quiet or not sys.stderr.isatty():
        yield lambda n_rows: None
        return
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        yield partial(bar.advance, bar.add_task(title, total=n_rows))


def show(text: str) -> None:
    _console().print(text, soft_wrap=True)


def _console() -> Console:
    if isinstance(sys.stdout, io.TextIOWrapper):  # whose encoding may lack a label's letters
        sys.stdout.reconfigure(errors="backslashreplace")
    # Names and labels are the user's text, in which [bold] and :smile: mean nothing.
    return Console(markup=False, emoji=False, highlight=False)


def print_summary(
    resampling: Resampling, samplers: Sequence[Sampler], seed: int, output: Path
) -> None:
    console = _console()
    console.print(_counts(resampling))
    method, groups = ", then ".join(type(sampler).__name__ for sampler in samplers), []
    if resampling.fitted:
        sampler, result = resampling.fitted
        method += f" on {result.backend.name}"
        groups = result.attributes.get("linked_columns_", [])[:MOST_CLASSES_SHOWN]
        if sampler.capabilities.adds_rows:
            console.print(_treatments(resampling, sampler, result))
    outcome = (
        f"Wrote {resampling.n_rows:,} rows to {printable(output)}, "
        f"{resampling.n_new:,} of them new ({method}, --seed {seed})."
    )
    links = [f"Kept together: {listed(group, MOST_NAMES_SHOWN)}." for group in groups]
    for line in [*links, *resampling.source.notes(), outcome]:
        console.print(line, soft_wrap=True)


def _counts(resampling: Resampling) -> Table:
    counts, after = resampling.kept.target.counts, resampling.counts
    only_adds = resampling.n_rows - resampling.n_new == sum(counts.values())
    titles = "Before", "Added" if only_adds else "Change", "After"
    numbers = (Column(title, justify="right") for title in titles)
    table = Table(Column("Class", overflow="fold"), *numbers, box=box.SIMPLE_HEAD)
    for label in list(counts)[:MOST_CLASSES_SHOWN]:
        before, added = counts[label], after[label] - counts[label]
        table.add_row(printable(label), *(f"{n:,}" for n in (before, added, before + added)))
    if len(counts) > MOST_CLASSES_SHOWN:
        table.add_row(f"and {len(counts) - MOST_CLASSES_SHOWN:,} more")
    return table


def _treatments(resampling: Resampling, sampler: Sampler, result: Result) -> Table:
    source, can = resampling.source, sampler.capabilities
    treatments = dict.fromkeys(source.index_columns, "copied (index)")
    is_crossed = "linked_columns_" in result.attributes
    for name, kind in zip(resampling.features, result.schema.kinds(), strict=True):
        if kind == "category" and can.votes:
            treatments[name] = "voted (category)"
        elif can.copies:
            treatments[name] = "crossed" if is_crossed else "copied"
        else:
            treatments[name] = TREATMENTS[kind]
    treatments[source.target] = "the target" if result.new.targets else "the class"

    groups = defaultdict(list)
    for field in source.schema:
        groups[treatments[field.name], str(field.type)].append(field.name)
    columns = (Column(title, overflow="fold") for title in ("Columns", "Type", "In new rows"))
    table = Table(*columns, box=box.SIMPLE_HEAD)
    for (treatment, kind), names in groups.items():
        table.add_row(listed(names, MOST_NAMES_SHOWN), printable(kind), treatment)
    return table
