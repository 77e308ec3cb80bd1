"""``sampling_strategy`` to the number of rows that each class gains, or keeps."""

import math
import numbers
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np

Strategy: TypeAlias = str | float | Mapping[Any, int] | Callable[[Any], Mapping[Any, int]]

NAMES = ("auto", "not majority", "minority", "not minority", "all")
UNDER_NAMES = ("auto", "not minority", "majority", "not majority", "all")


def rows_to_add(strategy: Strategy, counts: Mapping[Any, int], y: Any) -> dict[Any, int]:
    """For each class that the strategy covers. ``counts`` has the classes in sorted order."""
    majority, minority = max(counts, key=counts.__getitem__), min(counts, key=counts.__getitem__)
    most = counts[majority]
    if isinstance(strategy, str):
        left_out = {"not minority": [minority], "all": []}.get(strategy, [majority])
        chosen = [minority] if strategy == "minority" else [c for c in counts if c not in left_out]
        return {label: most - counts[label] for label in chosen}
    if isinstance(strategy, numbers.Real):
        least = share_of(most, strategy)
        return {c: max(0, least - size) for c, size in counts.items() if c is not majority}
    wanted = _final_counts(strategy, counts, y)
    for label, total in wanted.items():
        if total < counts[label]:
            raise ValueError(
                f"sampling_strategy asks for {total} rows of class {label!r}, which already has "
                f"{counts[label]}. Oversampling cannot remove rows."
            )
    return {label: total - counts[label] for label, total in wanted.items()}


def share_of(count: int, ratio: Any) -> int:
    """Rounded down, but not for a ratio's own rounding: 0.29 is stored as slightly less."""
    slack = 4 * np.finfo(type(ratio) if isinstance(ratio, np.floating) else float).eps
    exact = count * float(ratio)
    return round(exact) if 0 <= round(exact) - exact <= exact * float(slack) else math.floor(exact)


def rows_to_keep(strategy: Any, counts: Mapping[Any, int], y: Any = None) -> dict[Any, int]:
    """As ``rows_to_add``. Cleaning methods may list their classes, and use only the keys."""
    majority, minority = max(counts, key=counts.__getitem__), min(counts, key=counts.__getitem__)
    if isinstance(strategy, str):
        left_out = {"not majority": [majority], "all": []}.get(strategy, [minority])
        strategy = [majority] if strategy == "majority" else list(counts.keys() - left_out)
    if isinstance(strategy, list):
        _require_classes(named := set(strategy), counts)
        return {label: counts[minority] for label in counts if label in named}
    if isinstance(strategy, numbers.Real):
        most = counts[minority] / float(strategy)
        return {c: int(min(size, most)) for c, size in counts.items() if c is not minority}
    wanted = _final_counts(strategy, counts, y)
    for label, total in wanted.items():
        if not 0 < total <= counts[label]:
            raise ValueError(
                f"sampling_strategy asks for {total} rows of class {label!r}, which has "
                f"{counts[label]}. Under-sampling can neither add rows nor empty a class."
            )
    return wanted


def _require_classes(labels: Iterable[Any], counts: Mapping[Any, int]) -> None:
    for label in labels:
        if label not in counts:
            shown = ", ".join(map(repr, list(counts)[:10])) + (", ..." if len(counts) > 10 else "")
            raise ValueError(f"sampling_strategy names class {label!r}, but y has only {shown}.")


def _final_counts(strategy: Any, counts: Mapping[Any, int], y: Any) -> dict[Any, int]:
    wanted = strategy(y) if callable(strategy) else strategy
    if not isinstance(wanted, Mapping):
        raise ValueError(
            f"A callable sampling_strategy must return a dict of final counts, not {wanted!r}."
        )
    _require_classes(wanted, counts)
    for label, total in wanted.items():
        if not isinstance(total, numbers.Real) or not float(total).is_integer():
            raise ValueError(
                f"sampling_strategy asks for {total!r} rows of class {label!r}: "
                "a count must be a whole number."
            )
    return {label: int(wanted[label]) for label in counts if label in wanted}
