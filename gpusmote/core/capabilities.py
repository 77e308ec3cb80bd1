"""What a sampler needs and what it can do: all that the rest of the library knows of it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import IntEnum, StrEnum
from typing import Any

from sklearn.utils import InputTags, Tags, TargetTags


class Reads(IntEnum):
    """How much of the table. A minority is a class that gains rows."""

    LABELS = 0  # no cell: it keeps rows by their ranks within their classes
    SUMMARIES = 1  # of the minorities: their ranges, and the tallies that the sampler defines
    MINORITIES = 2  # their rows, and perhaps a bounded sample of the others
    TABLE = 3


class Targets(StrEnum):
    """What y holds."""

    CLASSES = "class labels"
    CONTINUOUS = "a continuous target"
    MULTI_LABEL = "a label matrix"


@dataclass(frozen=True)
class Capabilities:
    reads: Reads = Reads.TABLE
    searches: Reads | None = None  # where it looks for exact neighbours, which a GPU repays
    targets: Targets = Targets.CLASSES
    sparse: bool = False
    needs_numbers: bool = False  # it cannot work on a table of categories alone
    adds_rows: bool = True
    copies: bool = False  # every new cell is a real one
    copies_rows: bool = False  # and every new row too
    votes: bool = False  # categories are chosen among neighbours, not taken from the donor
    stays_in_class_range: bool = True
    is_bit_exact: bool = False  # between the CPU and a GPU
    # Fitted attributes that are there even if no class grows, with what makes them empty.
    empty_attributes: Mapping[str, Callable[[], Any]] = field(default_factory=dict)
    revealing_attributes: tuple[str, ...] = ()  # fitted ones that hold values of real rows

    @property
    def takes_1d(self) -> bool:
        """Whether X may be a list or series, such as one of texts."""
        return self.copies_rows or not self.adds_rows

    def tags(self) -> Tags:
        """scikit-learn's estimator tags, with the fields that imbalanced-learn adds."""
        # imbalanced-learn tests the last two tags on a table of one column with three values.
        free = not self.needs_numbers
        inputs = _InputTags(sparse=self.sparse, categorical=True, string=free, allow_nan=free)
        targets = TargetTags(required=True)
        return _Tags(estimator_type="sampler", target_tags=targets, input_tags=inputs)


@dataclass
class _InputTags(InputTags):
    dataframe: bool = True


@dataclass
class _SamplerTags:
    sample_indices: bool = True


@dataclass
class _Tags(Tags):
    sampler_tags: _SamplerTags = field(default_factory=_SamplerTags)
