"""What the columns hold, in a form that merges, so that chunks get the whole table's kinds."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from gpusmote.backends import HostArray
from gpusmote.backends.records import ValueSummary

# The dtypes that a column's values have. None stands for a value that is no number or time.
ValueDtypes: TypeAlias = frozenset[np.dtype[Any] | None]


@dataclass(frozen=True)
class ColumnSummary:
    values: ValueSummary  # of a time, a fraction is part of a second
    has_clock: HostArray  # a time that is not a midnight
    dtypes: list[ValueDtypes]  # for frames, where a column of objects is typed by what it holds

    @classmethod
    def of_matrix(cls, values: ValueSummary) -> "ColumnSummary":
        return cls(values, np.zeros(len(values.low), bool), [])

    @property
    def is_settled(self) -> HostArray:
        """The columns whose kind no further number could change."""
        return self.values.has_third & self.values.has_fraction

    def merge(self, other: "ColumnSummary") -> "ColumnSummary":
        dtypes = [own | theirs for own, theirs in zip(self.dtypes, other.dtypes, strict=True)]
        return ColumnSummary(
            self.values.merge(other.values), self.has_clock | other.has_clock, dtypes
        )
