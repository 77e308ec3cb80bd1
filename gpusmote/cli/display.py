"""The progress bar, and the summary of what was done."""

import io
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn
from rich.table import Column, Table

from gpusmote.files.resampling import Resampling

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


def print_summary(resampling: Resampling, output: Path) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # whose encoding may lack a label's letters
        sys.stdout.reconfigure(errors="backslashreplace")
    # Names and labels are the user's text, in which [bold] and :smile: mean nothing.
    console = Console(markup=False, emoji=False, highlight=False)
    console.print(_counts(resampling), _treatments(resampling))
    sampler, result = resampling.job.sampler, resampling.result
    outcome = (
        f"Wrote {result.n_rows:,} rows to {_printable(output)}, "
        f"{result.new.n_rows:,} of them new "
        f"({type(sampler).__name__} on {result.backend.name}, --seed {sampler.random_state})."
    )
    groups = result.attributes.get("linked_columns_", [])[:MOST_CLASSES_SHOWN]
    links = [f"Kept together: {_listed(list(map(_printable, group)))}." for group in groups]
    for line in [*links, *resampling.source.notes(), outcome]:
        console.print(line, soft_wrap=True)


def _counts(resampling: Resampling) -> Table:
    counts, strategy = resampling.job.counts, resampling.job.strategy
    numbers = (Column(title, justify="right") for title in ("Before", "Added", "After"))
    table = Table(Column("Class", overflow="fold"), *numbers, box=box.SIMPLE_HEAD)
    for label in list(counts)[:MOST_CLASSES_SHOWN]:
        before, added = counts[label], strategy.get(label, 0)
        table.add_row(_printable(label), *(f"{n:,}" for n in (before, added, before + added)))
    if len(counts) > MOST_CLASSES_SHOWN:
        table.add_row(f"and {len(counts) - MOST_CLASSES_SHOWN:,} more")
    return table


def _treatments(resampling: Resampling) -> Table:
    source, result, can = resampling.source, resampling.result, resampling.job.sampler.capabilities
    treatments = dict.fromkeys(source.index_columns, "copied (index)")
    is_crossed = "linked_columns_" in result.attributes
    for name, kind in zip(resampling.features, result.schema.kinds(), strict=True):
        if kind == "category" and can.votes:
            treatments[name] = "voted (category)"
        elif can.copies:
            treatments[name] = "crossed" if is_crossed else "copied"
        else:
            treatments[name] = TREATMENTS[kind]
    treatments[source.target] = "the class"

    groups = defaultdict(list)
    for field in source.schema:
        groups[treatments[field.name], str(field.type)].append(_printable(field.name))
    columns = (Column(title, overflow="fold") for title in ("Columns", "Type", "In new rows"))
    table = Table(*columns, box=box.SIMPLE_HEAD)
    for (treatment, kind), names in groups.items():
        table.add_row(_listed(names), _printable(kind), treatment)
    return table


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - MOST_NAMES_SHOWN:,} more" if len(names) > MOST_NAMES_SHOWN else ""
    return ", ".join(names[:MOST_NAMES_SHOWN]) + more


def _printable(value: object) -> str:
    """Quoted where it has spaces that would not show, or characters that a terminal would obey."""
    text = str(value)
    return text if text and text.isprintable() and text == text.strip() else repr(text)
