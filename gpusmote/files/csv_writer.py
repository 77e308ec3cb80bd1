"""Writing CSV. Arrow's own writer would quote every number that travels as text."""

import gzip
from collections.abc import Iterable
from itertools import chain
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpusmote.files.overlap import map_in_order

GZIP_LEVEL = 4


def check_writable(schema: pa.Schema) -> None:
    for field in schema:
        if field.type.num_fields or "binary" in str(field.type) or "extension" in str(field.type):
            raise ValueError(
                f"CSV cannot hold column {field.name!r}, of type {field.type}. Write Parquet."
            )


def write_csv(
    file: BinaryIO, names: list[str], tables: Iterable[pa.Table], separator: str, compress: bool
) -> None:
    def encode(table: pa.Table) -> bytes | memoryview:
        *cells, last = (_quoted(as_text(column), separator) for column in table.columns)
        last = pc.binary_join_element_wise(last, "", "\n", null_handling="replace")
        lines = _bytes(
            pc.binary_join_element_wise(*cells, last, separator, null_handling="replace")
        )
        # A gzip file may be a series of members, so batches are compressed side by side.
        return gzip.compress(lines, GZIP_LEVEL, mtime=0) if compress else lines

    header = pa.table([[name] for name in names], names)
    file.writelines(map_in_order(encode, chain([header], tables)))


def as_text(column: pa.ChunkedArray) -> pa.Array:
    text = column.cast(pa.string())
    return text.chunk(0) if text.num_chunks == 1 else text.combine_chunks()


def _quoted(cells: pa.Array, separator: str) -> pa.Array:
    special, raw = separator + '"\r\n', bytes(_bytes(cells))
    if not any(character.encode() in raw for character in special):
        return cells
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(cells, '"', '""'), '"', "")
    return pc.if_else(pc.match_substring_regex(cells, f"[{special}]"), quoted, cells)


def _bytes(cells: pa.Array) -> memoryview:
    """All the cells' characters, with nothing between them."""
    _, offsets, characters = cells.buffers()
    start, stop = np.frombuffer(offsets, np.int32)[[cells.offset, cells.offset + len(cells)]]
    return memoryview(characters or b"")[start:stop]
