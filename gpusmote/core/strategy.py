"""``sampling_strategy`` to the number of rows that each class gains."""

import math
import numbers
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import numpy as np

Strategy: TypeAlias = str | float | Mapping[Any, int] | Callable[[Any], Mapping[Any, int]]

NAMES = ("auto", "not majority", "minority", "not minority", "all")


def rows_to_add(strategy: Strategy, counts: Mapping[Any, int], y: Any) -> dict[Any, int]:
    """For each class that the strategy covers. ``counts`` has the classes in sorted order."""
    majority, minority = max(counts, key=counts.__getitem__), min(counts, key=counts.__getitem__)
    most = counts[majority]
    if isinstance(strategy, str):
        left_out = {"not minority": [minority], "all": []}.get(strategy, [majority])
        chosen = [minority] if strategy == "minority" else [c for c in counts if c not in left_out]
        return {label: most - counts[label] for label in chosen}
    if isinstance(strategy, numbers.Real):
        if len(counts) != 2:
            raise ValueError(
                f"A float sampling_strategy needs two classes, but y has {len(counts)}. "
                "Use a dict of final counts."
            )
        (label,) = counts.keys() - {majority}
        return {label: max(0, share_of(most, strategy) - counts[label])}
    return _from_final_counts(strategy(y) if callable(strategy) else strategy, counts)


def share_of(count: int, ratio: Any) -> int:
    """Rounded down, but not for a ratio's own rounding: 0.29 is stored as slightly less."""
    slack = 4 * np.finfo(type(ratio) if isinstance(ratio, np.floating) else float).eps
    exact = count * float(ratio)
    return round(exact) if 0 <= round(exact) - exact <= exact * float(slack) else math.floor(exact)


def _from_final_counts(wanted: Any, counts: Mapping[Any, int]) -> dict[Any, int]:
    if not isinstance(wanted, Mapping):
        raise ValueError(
            f"A callable sampling_strategy must return a dict of final counts, not {wanted!r}."
        )
    classes = list(counts)
    for label, total in wanted.items():
        if label not in counts:
            shown = ", ".join(map(repr, classes[:10])) + (", ..." if len(classes) > 10 else "")
            raise ValueError(f"sampling_strategy names class {label!r}, but y has only {shown}.")
        if not isinstance(total, numbers.Real) or not float(total).is_integer():
            raise ValueError(
                f"sampling_strategy asks for {total!r} rows of class {label!r}: "
                "a count must be a whole number."
            )
        if total < counts[label]:
            raise ValueError(
                f"sampling_strategy asks for {total} rows of class {label!r}, which already has "
                f"{counts[label]}. Oversampling cannot remove rows."
            )
    return {label: int(wanted[label]) - size for label, size in counts.items() if label in wanted}
