"""The loop over classes: gather and encode their rows, plan each, and keep what outputs need."""

import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

from gpusmote._utils.tracing import stage
from gpusmote.backends import Array
from gpusmote.blueprint import Blueprint, room_to_plan
from gpusmote.containers.wrappers import Wrapper
from gpusmote.core.plans import Plan
from gpusmote.problem import ClassData, Problem

_held_warnings: ContextVar[list[str] | None] = ContextVar("held_warnings", default=None)


class Request(NamedTuple):
    """A class to oversample."""

    label: Any
    place: int  # among the sorted classes
    size: int
    n_new: int


def draft(
    problem: Problem,
    wrapper: Wrapper,
    requests: Sequence[Request],
    rows: Array,
    make_plan: Callable[[ClassData], Plan],
    *,
    copies: bool,
) -> Blueprint:
    """``rows`` lists the requested classes' rows, class by class."""
    table, home, backend = problem.table, problem.table.home, problem.backend
    parts, votes, first = [], [], 0
    problem.n_growing_classes = len(requests)
    with home.activate(), room_to_plan(backend):
        with stage("gather rows"):
            rows = problem.growing_rows = home.asarray(rows)
            raws = table.read(rows)
        for label, place, size, n_new in requests:
            span = slice(first, first + size)
            whose = f"the rows of class {label!r}" if problem.labels else "the rows given"
            with stage("column extremes"):
                points, codec = table.encode_class([raw.rows(span) for raw in raws], whose)
            data = ClassData(
                problem, label, place, n_new, rows[span], backend.asarray(points), codec
            )
            with stage("plan"), backend.activate():
                plan = make_plan(data)
            if data.warnings:
                warn(f"Class {label!r} has {size} row(s): {'; '.join(data.warnings)}.")
            if data.votes is not None:
                votes.append(rows[span][home.asarray(data.votes)])
            parts.append(table.part(plan, n_new, first, codec, points))
            first += size
        layout = table.layout(rows, raws, copies, home.xp.concatenate(votes) if votes else None)
    sizes = table.n_rows, table.schema.n_columns, table.bytes_per_row()
    return Blueprint(home, backend, layout, wrapper, parts, rows, *sizes)


@contextmanager
def holding_warnings() -> Iterator[list[str]]:
    """Collect this thread's messages to ``warn``, for a caller in another process to give."""
    messages: list[str] = []
    token = _held_warnings.set(messages)
    try:
        yield messages
    finally:
        _held_warnings.reset(token)


def warn(message: str) -> None:
    """Warn at the line that called into this package."""
    if (held := _held_warnings.get()) is not None:
        held.append(message)
        return
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals["__name__"].startswith("gpusmote."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, UserWarning, stacklevel=level)
