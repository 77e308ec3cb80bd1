import decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from gpusmote import SMOTENC, CrossoverSMOTE
from tests.cli.tables import in_memory, mixed_table

TABLE = mixed_table()
pytestmark = pytest.mark.usefixtures("small_batches")


def test_the_schema_and_the_codec_are_kept(command):
    row = np.arange(len(TABLE))
    columns = {
        "label": TABLE["label"].dictionary_encode(),
        "a.b": row.astype(np.float32),
        "small": (row % 200).astype(np.uint8),
        "money": pa.array(map(decimal.Decimal, row.tolist()), pa.decimal128(9, 2)),
        "zoned": pa.array(row * 10**12, pa.timestamp("ns", "Europe/Berlin")),
        "clock": pa.array(row, pa.time64("us")),
        "tags": [[str(number)] for number in row],
        "point": [{"x": number} for number in row],
        "view": TABLE["zip"].cast(pa.string_view()),
        "nothing": pa.nulls(len(row)),
    }
    if int(pa.__version__.split(".")[0]) < 21:  # which cannot write views
        del columns["view"]
    table = pa.table(columns, metadata={"origin": "a test"})
    strict = pa.field("small", pa.uint8(), nullable=False, metadata={"unit": "kg"})
    pq.write_table(table.cast(table.schema.set(2, strict)), "in.parquet", compression="zstd")
    command.resample("in.parquet", "out.parquet")

    source, result = pq.read_table("in.parquet"), pq.read_table("out.parquet")
    assert result.schema.equals(source.schema, check_metadata=True)
    assert result.to_pylist() == in_memory(CrossoverSMOTE(random_state=0), source).to_pylist()
    assert pq.read_metadata("out.parquet").row_group(0).column(0).compression == "ZSTD"
    assert "'tags'" in command.refusal("in.parquet", "out.csv")


def test_a_pandas_index_is_no_feature_and_names_the_donor(command):
    frame = TABLE.to_pandas().astype({"count": "Int32", "zip": "category"})
    frame.index = pd.Index(frame.index.to_numpy() ** 2, name="id")
    frame.to_parquet("in.parquet")
    command.resample("in.parquet", "out.parquet", "--method", "smotenc", "--mark")

    sampler = SMOTENC(random_state=0)
    X, y = sampler.fit_resample(frame.drop(columns="label"), frame["label"])
    expected = X.assign(label=y)[frame.columns].set_index(frame.index[sampler.sample_indices_])
    expected["synthetic"] = np.arange(len(X)) >= len(frame)
    pd.testing.assert_frame_equal(pd.read_parquet("out.parquet"), expected, check_exact=True)


def test_a_range_index_goes_on(command):
    TABLE.to_pandas().set_index(pd.RangeIndex(5, 735, 2, name="n")).to_parquet("in.parquet")
    command.resample("in.parquet", "out.parquet")
    index = pd.read_parquet("out.parquet").index
    pd.testing.assert_index_equal(index, pd.RangeIndex(5, 1805, 2, name="n"))


@pytest.mark.parametrize("keys", [["zip", "count"], ["label"]])
def test_hive_partitions_are_columns(command, keys):
    pq.write_to_dataset(TABLE, "year=1 [a]", keys)
    Path("year=1 [a]/_SUCCESS").touch()
    command.resample("year=1 [a]", "out.parquet")

    names = [name for name in TABLE.column_names if name not in keys] + keys
    whole = TABLE.select(names).sort_by([(key, "ascending") for key in keys])
    assert pq.read_table("out.parquet").equals(in_memory(CrossoverSMOTE(random_state=0), whole))


def test_files_of_a_folder_may_be_empty_or_lack_a_column(command):
    Path("in").mkdir()
    parts = [TABLE[:0], TABLE[:200].drop_columns("zip"), TABLE[200:]]
    for number, part in enumerate(parts):
        pq.write_table(part, f"in/{number}.parquet")
    command.resample("in", "out.parquet")
    whole = pa.concat_tables(parts, promote_options="default")
    assert pq.read_table("out.parquet").equals(in_memory(CrossoverSMOTE(random_state=0), whole))

    pq.write_table(pa.table({"score": ["high"]}), "in/3.parquet")
    assert "different schemas" in command.refusal("in", "other.parquet")
    Path("in/notes.txt").write_text("These are not rows.")
    assert "notes.txt as Parquet" in command.refusal("in", "other.parquet")


def test_lookalike_labels_merge_within_a_dictionary(command):
    labels = pa.array(["ok"] * 5 + ["Fraud", "fraud ", "Fraud"]).dictionary_encode()
    pq.write_table(pa.table({"x": np.arange(8.0), "label": labels}), "in.parquet")
    assert "--lookalikes" in command.refusal("in.parquet", "out.parquet")
    command.resample("in.parquet", "out.parquet", "--lookalikes", "merge")
    result = pq.read_table("out.parquet")["label"]
    assert result.type == labels.type and result.to_pylist() == ["ok"] * 5 + ["Fraud"] * 5
