"""A file's ending says what it holds."""

from pathlib import Path
from typing import NamedTuple


class FileType(NamedTuple):
    separator: str | None = None  # None for Parquet
    is_gzipped: bool = False

    @property
    def is_text(self) -> bool:
        return self.separator is not None


PARQUET, CSV = FileType(), FileType(",")
ENDINGS = {
    ".parquet": PARQUET,
    ".pq": PARQUET,
    ".csv": CSV,
    ".csv.gz": FileType(",", is_gzipped=True),
    ".tsv": FileType("\t"),
    ".tsv.gz": FileType("\t", is_gzipped=True),
    ".txt": FileType("\t"),
}


def file_type_of(path: Path, default: FileType | None = None) -> FileType:
    for ending, found in ENDINGS.items():
        if path.name.lower().endswith(ending):
            return found
    if default is None:
        raise ValueError(f"Cannot tell the format of {path}: it must end in {', '.join(ENDINGS)}.")
    return default
