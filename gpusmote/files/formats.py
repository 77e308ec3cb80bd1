"""A file's ending says what it holds."""

from pathlib import Path
from typing import NamedTuple


class Format(NamedTuple):
    separator: str | None = None  # None for Parquet
    is_gzipped: bool = False

    @property
    def is_text(self) -> bool:
        return self.separator is not None


PARQUET = Format()
ENDINGS = {
    ".parquet": PARQUET,
    ".pq": PARQUET,
    ".csv": Format(","),
    ".csv.gz": Format(",", is_gzipped=True),
    ".tsv": Format("\t"),
    ".tsv.gz": Format("\t", is_gzipped=True),
    ".txt": Format("\t"),
}


def format_of(path: Path) -> Format:
    for ending, found in ENDINGS.items():
        if path.name.lower().endswith(ending):
            return found
    raise ValueError(f"Cannot tell the format of {path}: it must end in {', '.join(ENDINGS)}.")
