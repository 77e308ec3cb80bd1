"""What resampling needs of an input, whatever its format."""

import difflib
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import pyarrow as pa

BATCH_BYTES = 2**24
MOST_BATCH_ROWS = 2**20


class Source(ABC):
    """A table that is read twice: by ``labels``, which settles the schema, then by ``batches``.

    Batches hold cells as they are stored, which for CSV is text. ``typed`` gives their values.
    """

    files: list[Path]
    target: str
    categorical: list[str]
    schema: pa.Schema
    bytes_per_row: int
    n_rows: int | None = None  # where it is known without reading
    index_columns: Sequence[str] = ()  # which name rows, and are no features
    spelled_columns: Sequence[str] = ()  # whose values have several spellings, as true has
    compression = "snappy"  # for Parquet output

    @abstractmethod
    def labels(self) -> Iterator[pa.ChunkedArray]:
        """The target column, piece by piece."""

    @abstractmethod
    def batches(self) -> Iterator[pa.Table]:
        """All rows, in order. No batch is empty."""

    def label_values(self, labels: pa.Array) -> pa.Array:
        """What ``labels`` gave, with the schema's type."""
        return labels

    def typed(self, stored: pa.Table) -> pa.Table:
        """Any of the columns, with the schema's types."""
        return stored

    def spelled(self, new: pa.Table) -> pa.Table:
        """New rows, ready to follow the stored ones in a text file."""
        return new

    def notes(self) -> list[str]:
        """What the reader decided, where a user might expect something else."""
        return []

    @property
    def batch_rows(self) -> int:
        return min(MOST_BATCH_ROWS, max(1, BATCH_BYTES // self.bytes_per_row))

    def _choose_columns(self, names: list[str], target: str, categorical: Sequence[str]) -> None:
        for name, count in Counter(names).items():
            if count > 1:
                raise ValueError(f"{count} columns are named {name!r}. Give each its own name.")
        if target not in names:
            raise _no_column("--target", target, names)
        self.target, self.categorical = target, self.named("--categorical", categorical, names)

    @staticmethod
    def named(option: str, entries: Sequence[str], names: list[str]) -> list[str]:
        """The columns that an option lists, with spaces or commas between them."""
        listed = [name for at in entries for name in ([at] if at in names else at.split(","))]
        for name in listed:
            if name not in names:
                raise _no_column(option, name, names)
        return listed


def _no_column(option: str, name: str, names: list[str]) -> ValueError:
    return ValueError(f"{option}: there is no column {name!r}. {suggest(name, names)}")


def suggest(wanted: str, names: Sequence[str]) -> str:
    """The names that are near to a misspelled one, or else the first few."""
    near = difflib.get_close_matches(wanted.casefold(), [name.casefold() for name in names])
    if near:
        matches = [name for name in names if name.casefold() in near]
        return f"Did you mean {' or '.join(map(repr, matches))}?"
    return f"There are {', '.join(map(repr, names[:8]))}{', ...' if len(names) > 8 else '.'}"


def with_column(table: pa.Table, name: str, column: pa.ChunkedArray) -> pa.Table:
    position = table.schema.get_field_index(name)
    return table.set_column(position, table.field(position).with_type(column.type), column)
