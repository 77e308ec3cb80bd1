"""Opening the file or folder that a command is given."""

import os
from argparse import Namespace

from gpusmote.files.csv import CsvSource
from gpusmote.files.csv_rows import Dialect
from gpusmote.files.file_types import CSV, file_type_of
from gpusmote.files.parquet import ParquetSource
from gpusmote.files.source import Source
from gpusmote.files.spelling import Spelling


def open_source(options: Namespace, has_classes: bool = True) -> Source:
    path = options.input
    if not path.exists():
        raise ValueError(f"There is no file or folder {path}.")
    if not (path.is_file() or path.is_dir()):
        raise ValueError(
            f"{path} is not an ordinary file. The input is read twice, so save it first."
        )
    if not os.access(path, os.R_OK):
        raise ValueError(f"Cannot read {path}: permission denied.")
    if path.is_dir() or not file_type_of(path, default=CSV).is_text:
        return ParquetSource(path, options.target, options.categorical)
    dialect = Dialect(
        options.separator, options.skip_rows, options.encoding, options.quote, not options.no_header
    )
    said = Spelling(
        options.decimal, options.thousands, options.unit, options.missing, options.date_format
    )
    if said.thousands == said.decimal_mark:
        raise ValueError("--thousands and --decimal must differ.")
    return CsvSource(path, options.target, options.categorical, dialect, said, has_classes)
