"""Reading one Parquet file with no value changed, in batches that are bounded in bytes."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from gpusmote.files.source import BATCH_BYTES

STEP_ROWS = 1024
READ_BUFFER_BYTES = 2**16  # without a buffer, a whole row group is read at once


@contextmanager
def opened(file: Path, int96_unit: str) -> Iterator[pq.ParquetFile]:
    with pa.OSFile(str(file)) as stream:
        try:
            yield pq.ParquetFile(
                stream,
                buffer_size=READ_BUFFER_BYTES,
                pre_buffer=False,
                coerce_int96_timestamp_unit=int96_unit,
                page_checksum_verification=True,
            )
        except (pa.ArrowInvalid, OSError) as error:
            raise ValueError(f"Cannot read {file} as Parquet: {error}") from error


def read_columns(
    file: Path, int96_unit: str, names: list[str], n_rows: int
) -> Iterator[tuple[int, dict[str, pa.ChunkedArray]]]:
    """Each batch's length, and its part of those of these columns that the file has."""
    with opened(file, int96_unit) as parquet:
        wanted = set(names)
        fields = [field for field in parquet.schema_arrow if field.name in wanted]
        varying = [field.name for field in fields if _varies_in_size(field.type)]
        fixed = [field.name for field in fields if not _varies_in_size(field.type)]
        n_rows -= n_rows % STEP_ROWS if n_rows > STEP_ROWS else 0
        batches = filter(len, parquet.iter_batches(n_rows, columns=fixed))
        tables = (pa.Table.from_batches([batch]) for batch in batches)
        if not varying:
            yield from ((len(table), {name: table[name] for name in fixed}) for table in tables)
            return
        # Small steps are slow, so only the columns that need them take them. Readers of one
        # ParquetFile would share a batch size.
        with opened(file, int96_unit) as twin:
            ahead = next(tables, None)
            for part in _in_small_steps(twin, varying, n_rows):
                columns = {name: part[name] for name in varying}
                if fixed and ahead is not None:
                    while len(ahead) < len(part):
                        ahead = pa.concat_tables([ahead, next(tables)])
                    columns |= {name: ahead[name][: len(part)] for name in fixed}
                    ahead = ahead[len(part) :]
                yield len(part), columns


def _in_small_steps(parquet: pq.ParquetFile, names: list[str], n_rows: int) -> Iterator[pa.Table]:
    """No metadata tells where text is long, so steps are joined until they fill a batch."""
    groups = map(parquet.metadata.row_group, range(parquet.num_row_groups))
    widest = max((group.total_byte_size // max(1, group.num_rows) for group in groups), default=0)
    step = min(n_rows, STEP_ROWS, 1 + BATCH_BYTES // max(1, widest))
    held: list[pa.RecordBatch] = []
    held_rows = held_bytes = 0
    for batch in filter(len, parquet.iter_batches(step, columns=names)):
        held.append(batch)
        held_rows += len(batch)
        held_bytes += batch.get_total_buffer_size()
        if held_rows + step > n_rows or held_bytes >= BATCH_BYTES:
            yield from _halved(pa.Table.from_batches(held))
            held, held_rows, held_bytes = [], 0, 0
    if held:
        yield from _halved(pa.Table.from_batches(held))


def _halved(table: pa.Table) -> Iterator[pa.Table]:
    if len(table) == 1 or table.nbytes <= BATCH_BYTES:
        yield table
    else:
        yield from _halved(table[: len(table) // 2])
        yield from _halved(table[len(table) // 2 :])


def _varies_in_size(kind: pa.DataType) -> bool:
    has_one_size = pa.types.is_primitive, pa.types.is_decimal, pa.types.is_dictionary
    return not any(test(kind) for test in has_one_size)


def choose_int96_unit(files: list[Path]) -> str:
    """Spark's and Impala's times have nanoseconds and any year. Arrow's have one or the other."""
    distant = precise = None
    for file in files:
        with opened(file, "us") as coarse, opened(file, "ns") as fine:
            for name in (leaf.path for leaf in coarse.schema if leaf.physical_type == "INT96"):
                readers = (each.iter_batches(columns=[name]) for each in (coarse, fine))
                for batches in zip(*readers, strict=True):
                    micros, nanos = (_ticks(batch[0]) for batch in batches)
                    if (abs(micros) >= 2**63 // 1000).any():
                        distant = name
                    if (micros * 1000 != nanos).any():  # both sides overflow alike
                        precise = name
    if distant and precise:
        raise ValueError(
            f"Column {distant!r} has times outside the years 1678 to 2261, and {precise!r} has "
            "nanoseconds. No timestamp type keeps both: write the input with microseconds."
        )
    return "us" if distant else "ns"


def _ticks(times: pa.Array) -> Any:
    """Of the one column of times that may lie within lists, maps and structs."""
    if pa.types.is_struct(times.type):
        return np.concatenate([_ticks(child) for child in times.flatten()])
    if times.type.num_fields:
        return _ticks(times.values)
    is_time = pa.types.is_timestamp(times.type)
    return times.drop_null().cast(pa.int64()).to_numpy() if is_time else np.empty(0, np.int64)
