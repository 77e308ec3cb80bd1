"""Parquet files and folders, read a batch at a time."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq

from gpusmote.files.parquet_file import choose_int96_unit, opened, read_columns
from gpusmote.files.source import MOST_BATCH_ROWS, Source

PROBE_ROWS = 1024
WRITABLE_CODECS = {"uncompressed": "none"} | {
    name: name for name in ("snappy", "gzip", "brotli", "zstd", "lz4")
}
SPARK_SCHEMA = b"org.apache.spark.sql.parquet.row.metadata"


class ParquetSource(Source):
    def __init__(self, path: Path, target: str, categorical: Sequence[str]) -> None:
        if any((path / log).exists() for log in ("_delta_log", ".hoodie")):
            raise ValueError(f"{path} is a versioned table, with outdated files. Export it first.")
        self.partitions, partition_fields = _partitions(path)
        self.files = list(self.partitions)
        if not self.files:
            raise ValueError(f"The folder {path} holds no Parquet files.")

        self._int96_unit = choose_int96_unit(self.files)
        self.n_rows, stored_bytes, schemas = 0, 0, []
        for file in self.files:
            with opened(file, self._int96_unit) as parquet:
                self.n_rows += parquet.metadata.num_rows
                if parquet.schema_arrow not in schemas:
                    schemas.append(parquet.schema_arrow)
                for group in map(parquet.metadata.row_group, range(parquet.num_row_groups)):
                    stored_bytes += group.total_byte_size
                    codec = group.column(0).compression.lower()
                    self.compression = WRITABLE_CODECS.get(codec, self.compression)
        self.schema = _common_schema(path, schemas, partition_fields)
        self._widen_dictionaries()
        self._choose_columns(self.schema.names, target, categorical)
        index = (self.schema.pandas_metadata or {}).get("index_columns", [])
        self.index_columns = [name for name in self.schema.names if name in index]

        # Dictionary pages make stored sizes too low, and the first rows may be unusually short.
        probe = next(self._read(self.schema, PROBE_ROWS), None)
        probed = 0 if probe is None else probe.nbytes // len(probe)
        self.bytes_per_row = max(1, probed, stored_bytes // max(1, self.n_rows))

    def labels(self) -> Iterator[pa.ChunkedArray]:
        only_target = pa.schema([self.schema.field(self.target)])
        return (table[0] for table in self._read(only_target, MOST_BATCH_ROWS))

    def batches(self) -> Iterator[pa.Table]:
        return self._read(self.schema, self.batch_rows)

    def _widen_dictionaries(self) -> None:
        """Each file or row group has its own categories, and together they may need more bits."""
        for position, field in enumerate(self.schema):
            if pa.types.is_dictionary(field.type) and field.type.index_type.bit_width < 32:
                wide = field.with_type(
                    pa.dictionary(pa.int32(), field.type.value_type, field.type.ordered)
                )
                most, levels = 2 ** (field.type.index_type.bit_width - 1) - 1, set()
                for table in self._read(pa.schema([wide]), MOST_BATCH_ROWS):
                    levels.update(table[0].chunk(0).dictionary.to_pylist())
                    if len(levels) > most:
                        self.schema = self.schema.set(position, wide)
                        break

    def _read(self, schema: pa.Schema, n_rows: int) -> Iterator[pa.Table]:
        for file, keys in self.partitions.items():
            for length, stored in read_columns(file, self._int96_unit, schema.names, n_rows):
                columns = [
                    stored[name] if name in stored else pa.repeat(keys.get(name), length)
                    for name in schema.names
                ]
                try:
                    table = pa.Table.from_arrays(columns, schema=schema)
                except pa.ArrowException as error:
                    raise ValueError(
                        f"{file} does not fit the types of the other files: {error}"
                    ) from error
                yield table.combine_chunks()


def _partitions(path: Path) -> tuple[dict[Path, dict[str, Any]], list[pa.Field]]:
    """Each file, with the ``name=value`` pairs of its folders; and the columns that those make."""
    if not path.is_dir():
        return {path: {}}, []

    def discover(names: list[str]) -> list[Any]:
        as_text = pa.schema(dict.fromkeys(names, pa.string()))  # Arrow would read 007 as 7
        layout = ds.HivePartitioning(as_text)
        return list(ds.dataset(path.absolute(), as_text, partitioning=layout).get_fragments())

    folders = (Path(part.path).relative_to(path.absolute()).parent for part in discover([]))
    levels = (level for folder in folders for level in folder.parts if "=" in level)
    names = list(dict.fromkeys(level.partition("=")[0] for level in levels))
    keys = {
        Path(part.path): ds.get_partition_keys(part.partition_expression)
        for part in discover(names)
    }
    fields = []
    for name in names:
        values = pa.array([pairs.get(name) for pairs in keys.values()], pa.string())
        with suppress(pa.ArrowInvalid):
            if values.cast(pa.int64()).cast(pa.string()).equals(values):
                values = values.cast(pa.int64())
        fields.append(pa.field(name, values.type))
    return keys, fields


def _common_schema(path: Path, schemas: list[pa.Schema], partitions: list[pa.Field]) -> pa.Schema:
    schema = schemas[0]
    if len(schemas) > 1:
        schemas = _decoded_where_mixed(schemas)
        try:
            schema = pa.unify_schemas(schemas, promote_options="permissive")
        except pa.ArrowException as error:
            raise ValueError(f"The files in {path} have different schemas: {error}") from error
        for field in chain.from_iterable(schemas):
            common = schema.field(field.name).type
            if _count_exact(field.type) > _count_exact(common):  # other casts check each value
                raise ValueError(
                    f"Column {field.name!r} is {field.type} in some files of {path}, and {common} "
                    "would not keep its values. Write all the files with one type."
                )
        for position, field in enumerate(schema):
            if any(field.name not in other.names for other in schemas):
                schema = schema.set(position, field.with_nullable(True))
    for field in partitions:
        schema = schema if field.name in schema.names else _with_field(schema, field)
    return schema


def _decoded_where_mixed(schemas: list[pa.Schema]) -> list[pa.Schema]:
    """A column that is categorical in only some of the files is read as its plain values."""
    plain = {
        field.name
        for field in chain.from_iterable(schemas)
        if not (pa.types.is_dictionary(field.type) or pa.types.is_null(field.type))
    }

    def decoded(field: pa.Field) -> pa.Field:
        is_mixed = field.name in plain and pa.types.is_dictionary(field.type)
        return field.with_type(field.type.value_type) if is_mixed else field

    return [pa.schema(map(decoded, schema), schema.metadata) for schema in schemas]


def _count_exact(kind: pa.DataType) -> int:
    """The decimals and texts within a type, which Arrow would promote to floats and bytes."""
    if pa.types.is_dictionary(kind):
        return _count_exact(kind.value_type)
    children = (kind.field(position).type for position in range(kind.num_fields))
    is_exact = pa.types.is_decimal(kind) or kind in (pa.string(), pa.large_string())
    return int(is_exact) + sum(map(_count_exact, children))


def _with_field(schema: pa.Schema, field: pa.Field) -> pa.Schema:
    """Spark believes its own list of the columns, so that must go if it would lack one."""
    kept = {key: value for key, value in (schema.metadata or {}).items() if key != SPARK_SCHEMA}
    return schema.append(field).with_metadata(kept)


def output_schema(schema: pa.Schema, n_rows: int, added: Sequence[pa.Field]) -> pa.Schema:
    """The input's schema with more columns, and a pandas range index that covers the new rows."""
    for field in added:
        schema = _with_field(schema, field)
    if not (pandas := schema.pandas_metadata):
        return schema
    for index in pandas.get("index_columns", []):
        if isinstance(index, dict) and index["kind"] == "range":
            index["stop"] = index["start"] + n_rows * index["step"]
    return schema.with_metadata(schema.metadata | {b"pandas": json.dumps(pandas)})


def write_parquet(
    file: BinaryIO, schema: pa.Schema, tables: Iterator[pa.Table], compression: str
) -> None:
    first = next(tables)
    repetitive = [name for name in schema.names if not _is_continuous(first[name])]
    options = {"use_dictionary": repetitive} if len(repetitive) < len(schema) else {}
    with pq.ParquetWriter(file, schema, compression=compression, **options) as writer:
        for table in chain([first], tables):
            writer.write_table(pa.Table.from_arrays(table.columns, schema=schema))


def _is_continuous(column: pa.ChunkedArray) -> bool:
    """A dictionary of such values takes most of the writer's time, and makes the file larger."""
    head = column[:PROBE_ROWS]
    return column.type in (pa.float32(), pa.float64()) and 2 * len(head.unique()) > len(head)
