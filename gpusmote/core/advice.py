"""Noticing input that is probably a mistake. Each kind gives one warning, and clean input none."""

import math
import numbers
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from gpusmote._utils.blocks import spaced
from gpusmote.backends import Array, to_host
from gpusmote.backends.protocol import PROBE_ROWS
from gpusmote.core.context import Fit, Minority
from gpusmote.core.plans import CopyPlan, Plan

MOST_NAMED = 3
MANY_CLASSES = 20
COUNTER_ROWS = 20  # fewer may ascend by accident
MOST_COUNTER_ROWS = 2**16
# Not codes: those have leading zeros or a plus sign, or more digits than a float keeps.
AMOUNT = re.compile(r"-?(0|[1-9]\d{0,14})?(\.\d+)?([eE][-+]?\d+)?")


def on_indexes(X: Any, y: Any) -> str | None:
    if not (hasattr(X, "iloc") and hasattr(y, "iloc")) or X.index is y.index:
        return None
    libraries = {type(data.index).__module__.partition(".")[0] for data in (X, y)}
    if len(libraries) > 1 or X.index.nlevels != y.index.nlevels or X.index.equals(y.index):
        return None
    if not (X.index.isin(y.index).all() and y.index.isin(X.index).all()):
        return None
    return (
        "X and y have the same index labels in another order, but rows are paired by position. "
        "Pass y.loc[X.index] to pair them by label, or y.to_numpy() if the positions are right."
    )


def on_fit(fit: Fit, plans: Sequence[Plan]) -> list[str]:
    if not plans:
        return []
    found = _on_classes(fit, plans), _on_text(fit), _on_counter(fit), _on_repeats(fit, plans)
    name, idle = type(fit.job.sampler).__name__, fit.job.sampler._idle_parameters()
    notes = (f"{parameter} has no effect, since {name} {why}." for parameter, why in idle.items())
    return [message for message in (*found, *notes) if message]


def _on_classes(fit: Fit, plans: Sequence[Plan]) -> str | None:
    job, sizes = fit.job, () if fit.chunk.labels.targets else fit.job.counts.values()
    are_tiny = len(sizes) >= MANY_CLASSES and 4 * sum(size <= 2 for size in sizes) >= len(sizes)
    if are_tiny and all(isinstance(label, numbers.Real) for label in job.counts):
        return (
            f"y looks continuous: it has {len(sizes):,} distinct numbers in {job.n_rows:,} rows, "
            "and each is treated as a class to balance."
        )
    notes = {
        label: plan.donors.warnings for label, plan in zip(job.minorities, plans, strict=False)
    }
    if 1 in job.sizes.sizes:
        notes |= {label: ("it is copied",) for label in job.minorities if job.counts[label] == 1}
    said = [
        f"Class {label!r} has {job.counts[label]} row(s): {'; '.join(own)}."
        for label, own in notes.items()
        if own
    ]
    more = [f"So it is with {len(said) - MOST_NAMED:,} more."] if len(said) > MOST_NAMED else []
    return " ".join(said[:MOST_NAMED] + more)


def _on_text(fit: Fit) -> str | None:
    schema, table, can = fit.schema, fit.chunk.table, fit.job.sampler.capabilities
    unnamed = schema.categories[~schema.named_categories[schema.categories]].tolist()
    if not unnamed or can.copies:
        return None
    with table.home.activate():
        rows, suspects = spaced(table.home.xp, table.n_rows, PROBE_ROWS), []
    for position, column in zip(unnamed, table.columns(unnamed), strict=True):
        cells = column.take(rows).distinct_texts() if column.is_text else []
        amounts = [cell for cell in map(str.strip, cells) if cell and AMOUNT.fullmatch(cell)]
        # Whole numbers may be codes, unless there are many of several lengths.
        is_varied = len(amounts) > 12 and len(set(map(len, amounts))) > 1
        has_fractions = len(amounts) > 3 and any("." in cell for cell in amounts)
        if (is_varied or has_fractions) and len(amounts) >= 0.8 * len(cells):
            suspects.append(schema.describe(position))
    if not suspects:
        return None
    more = f" and {len(suspects) - MOST_NAMED:,} more" if len(suspects) > MOST_NAMED else ""
    return (
        f"X has numbers stored as text in {', '.join(suspects[:MOST_NAMED])}{more}, so they are "
        "treated as categories. Convert them to numbers, or name them in categorical_features."
    )


def _on_counter(fit: Fit) -> str | None:
    """A column of distinct whole numbers that is far wider than all others together."""
    schema, encoding = fit.schema, fit.minorities.encoding
    if not fit.job.sampler.capabilities.searches or len(schema.measured) < 2:
        return None
    if not schema.is_rounded.any() or fit.chunk.table.is_sparse:
        return None
    low, high = encoding.extremes.at(largest := int(np.argmax(fit.job.sizes.sizes))).limits()
    widths = np.minimum(high - low, 1e100)
    widths[[slot for slot in schema.time_slots if slot < len(widths)]] = 0  # times are rescaled
    slot, table = int(widths.argmax()), fit.chunk.table
    rest = math.hypot(*np.delete(widths, slot), len(schema.flags) ** 0.5)
    if not schema.is_rounded[slot] or widths[slot] <= 3 * rest or table.n_rows < COUNTER_ROWS:
        return None
    # Among this many rows, a measured quantity would repeat a value.
    enough = min(MOST_COUNTER_ROWS, int(6 * widths[slot] ** 0.5))
    for n_rows in (PROBE_ROWS, max(PROBE_ROWS, enough)):
        rows = spaced(fit.backend.xp, table.n_rows, n_rows)
        values = fit.table_points(encoding.at(slice(largest, largest + 1)), rows)[:, slot]
        if not (fit.backend.xp.diff(fit.backend.xp.sort(values)) > 0).all():
            return None
    rises = int((values[1:] > values[:-1]).sum())
    if 0 < rises < len(values) - 1 and len(values) ** 2 < 20 * widths[slot]:
        return None
    return (
        f"X has a row counter or an id in {schema.describe(schema.numeric[slot])}, and it decides "
        "which rows are neighbours. Drop it, or name it in categorical_features."
    )


def _on_repeats(fit: Fit, plans: Sequence[Plan]) -> str | None:
    """Judged by the first new rows of the class that gains most."""
    place = int(np.argmax(fit.job.new.sizes)) if len(plans) > 1 else 0
    plan, schema = plans[place], fit.schema
    mixes_categories = len(schema.categories) and (
        plan.votes is not None or isinstance(plan, CopyPlan)
    )
    if not plan.n_partners or plan.other_rows is not None or mixes_categories:
        return None
    minority = Minority(fit, place)
    runs, points = minority.runs(0, PROBE_ROWS), minority.points
    lists: Array = plan.partners_of(runs)
    donors, partners, first = plan.donors.rows_of(runs), lists[:, -1], minority.span.start
    donors = donors - first if first else donors
    differs = (abs(to_host(points[donors] - points[partners])) > 0).sum(axis=1) > 0
    # A row may be its own partner for want of any other.
    if differs.mean() > 0.1 or (differs | to_host(donors == partners)).mean() > 0.1:
        return None
    return (
        f"Class {minority.label!r} repeats its rows so often that their neighbours are copies of "
        "them, and so are the new rows. Drop the repeats, or raise the number of neighbours."
    )
