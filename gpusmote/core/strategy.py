"""``sampling_strategy`` to the number of rows that each class gains."""

import numbers
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

Strategy: TypeAlias = str | float | Mapping[Any, int] | Callable[[Any], Mapping[Any, int]]

NAMES = ("auto", "not majority", "minority", "not minority", "all")


def rows_to_add(
    strategy: Strategy, classes: Sequence[Any], counts: Sequence[int], y: Any
) -> dict[int, int]:
    """Place among the sorted classes -> rows to add, for each class that the strategy covers."""
    if len(classes) < 2:
        raise ValueError(
            f"y has only one class ({classes[0]!r}), and balancing needs more than one class. "
            "To draw rows from a single class, use fast_smote."
        )
    most = max(counts)
    majority, minority = counts.index(most), counts.index(min(counts))
    if isinstance(strategy, str):
        chosen = {
            "minority": {minority},
            "not minority": set(range(len(counts))) - {minority},
            "all": set(range(len(counts))),
        }.get(strategy, set(range(len(counts))) - {majority})
        return {index: most - counts[index] for index in sorted(chosen)}
    if isinstance(strategy, numbers.Real):
        if len(classes) != 2:
            raise ValueError(
                f"A float sampling_strategy needs two classes, but y has {len(classes)}. "
                "Use a dict of final counts."
            )
        return {1 - majority: max(0, int(most * float(strategy) - counts[1 - majority]))}
    return _from_final_counts(strategy(y) if callable(strategy) else strategy, classes, counts)


def _from_final_counts(
    wanted: Any, classes: Sequence[Any], counts: Sequence[int]
) -> dict[int, int]:
    if not isinstance(wanted, Mapping):
        raise ValueError(
            f"A callable sampling_strategy must return a dict of final counts, not {wanted!r}."
        )
    places = {label: index for index, label in enumerate(classes)}
    added = {}
    for label, total in wanted.items():
        if label not in places:
            shown = ", ".join(map(repr, classes[:10])) + (", ..." if len(classes) > 10 else "")
            raise ValueError(f"sampling_strategy names class {label!r}, but y has only {shown}.")
        if not isinstance(total, numbers.Real) or not float(total).is_integer():
            raise ValueError(
                f"sampling_strategy asks for {total!r} rows of class {label!r}: "
                "a count must be a whole number."
            )
        present = counts[places[label]]
        added[places[label]] = int(total) - present  # type: ignore[call-overload]
        if total < present:
            raise ValueError(
                f"sampling_strategy asks for {total} rows of class {label!r}, which already has "
                f"{present}. Oversampling cannot remove rows."
            )
    return dict(sorted(added.items()))
