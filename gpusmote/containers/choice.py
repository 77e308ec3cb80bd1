"""The columns that a user names, by name, position, mask or function."""

import difflib
import sys
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np

from gpusmote.backends import HostArray


class ColumnChoice(NamedTuple):
    """The ``categorical_features`` and ``continuous_features`` that override the values."""

    categorical: Any = None
    continuous: Any = None

    def of(self, X: Any) -> "ColumnChoice":
        """With what each function chooses of X in its place."""
        return self._replace(
            categorical=_selected("categorical_features", self.categorical, X),
            continuous=_selected("continuous_features", self.continuous, X),
        )

    def masks(self, n_columns: int, names: Sequence[Any] | None) -> tuple[HostArray, HostArray]:
        is_category = column_mask("categorical_features", self.categorical, n_columns, names)
        is_continuous = column_mask("continuous_features", self.continuous, n_columns, names)
        if not isinstance(self.continuous, str) and (both := is_category & is_continuous).any():
            raise ValueError(
                "categorical_features and continuous_features both name "
                f"{describe(int(both.argmax()), names)}."
            )
        return is_category, is_continuous


def _selected(parameter: str, chosen: Any, X: Any) -> Any:
    if not callable(chosen):
        return chosen
    columns = chosen(X)
    if not isinstance(columns, Collection) or isinstance(columns, str | bytes):
        raise ValueError(
            f"{parameter} must return a list of names, positions or booleans, not {columns!r}."
        )
    compose = sys.modules.get("sklearn.compose")
    if compose and isinstance(chosen, compose.make_column_selector):
        return X.columns.isin(columns)  # it gives names, even where they are integers
    return columns


def describe(position: int, names: Sequence[Any] | None) -> str:
    return f"column {int(position) if names is None else names[position]!r}"


def column_mask(
    parameter: str, chosen: Any, n_columns: int, names: Sequence[Any] | None
) -> HostArray:
    """Of "all", "auto" or None for no column, a mask, or a list of positions and names."""
    if chosen is None or isinstance(chosen, str):
        return np.full(n_columns, chosen == "all")
    chosen = chosen.ravel() if getattr(chosen, "ndim", 1) > 1 else chosen  # shaped like a row
    entries = chosen.tolist() if hasattr(chosen, "tolist") else list(chosen)
    if entries and all(isinstance(entry, bool | np.bool_) for entry in entries):
        if len(entries) != n_columns:
            raise ValueError(
                f"{parameter} is a mask of {len(entries)} entries, but X has {n_columns} columns."
            )
        return np.array(entries)
    mask = np.zeros(n_columns, bool)
    mask[column_positions(parameter, entries, n_columns, names)] = True
    return mask


def column_positions(
    parameter: str, entries: Sequence[Any], n_columns: int, names: Sequence[Any] | None
) -> list[int]:
    """Integers are positions. Anything else is a name, and stands for each column that has it."""
    by_name: dict[Any, list[int]] = {}
    for position, name in enumerate(names or ()):
        by_name.setdefault(name, []).append(position)
    positions = []
    for entry in entries:
        if isinstance(entry, int | np.integer) and not isinstance(entry, bool):
            if not -n_columns <= entry < n_columns:
                raise ValueError(
                    f"{parameter} has position {entry}, but X has {n_columns} columns."
                )
            positions.append(int(entry) % n_columns)
        elif entry in by_name:
            positions += by_name[entry]
        elif names is None:
            raise ValueError(
                f"{parameter} names {entry!r}, but X has no column names: give positions."
            )
        else:
            near = difflib.get_close_matches(str(entry), [str(name) for name in names])
            hint = f" Did you mean {' or '.join(map(repr, near))}?" if near else ""
            raise ValueError(f"{parameter} names {entry!r}, which X lacks.{hint}")
    return positions
