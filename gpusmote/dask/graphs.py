"""Task graphs, a layer at a time.

``dask.delayed`` makes a layer of every call, which is slow with thousands of partitions, and it
takes apart arguments that are dataclasses, as samplers are.
"""

# mypy: allow-untyped-calls

from collections.abc import Callable, Iterable, Sequence
from typing import Any
from uuid import uuid4

from dask.delayed import Delayed
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import Task, TaskRef

from gpusmote._utils.blocks import spans

Lazy = Any  # a Delayed

FAN_IN = 32


def each(function: Callable[..., Any], calls: Iterable[Sequence[Any]]) -> list[Lazy]:
    """One task per list of arguments, of which those that are lazy are computed first."""
    name = unique_name(function)
    return layer(name, function, {(name, index): call for index, call in enumerate(calls)})


def call(function: Callable[..., Any], *arguments: Any) -> Lazy:
    name = unique_name(function)
    return layer(name, function, {name: arguments})[0]


def merged(merge: Callable[..., Any], parts: Sequence[Lazy], *first: Any) -> Lazy:
    """``merge(*first, *parts)`` as a tree that keeps their order, so that no task takes many."""
    while len(parts) > FAN_IN:
        parts = each(merge, [(*first, *parts[span]) for span in spans(len(parts), FAN_IN)])
    return call(merge, *first, *parts)


def unique_name(function: Callable[..., Any]) -> str:
    return f"gpusmote-{function.__name__.strip('_')}-{uuid4().hex}"


def layer(name: str, function: Callable[..., Any], calls: dict[Any, Sequence[Any]]) -> list[Lazy]:
    """A task for each key."""
    sources: dict[Any, Lazy] = {}

    def reference(argument: Any) -> Any:
        if not isinstance(argument, Delayed):
            return argument
        sources[argument.__dask_layers__()] = argument
        return TaskRef(argument.key)

    tasks = {key: Task(key, function, *map(reference, call)) for key, call in calls.items()}
    graph = HighLevelGraph.from_collections(name, tasks, list(sources.values()))
    return [Delayed(key, graph, layer=name) for key in tasks]
