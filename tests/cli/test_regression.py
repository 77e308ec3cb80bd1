"""--method smoter."""

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest

from gpusmote import SMOTER, CrossoverSMOTE, LeafSMOTE, SafeLevelSMOTE

X = np.random.default_rng(0).standard_t(2, (600, 2))
TABLE = pa.table({"a": X[:, 0], "label": X.sum(axis=1), "b": X[:, 1], "kind": ["u", "v"] * 300})


def in_memory(sampler, table):
    rows, targets = sampler.fit_resample(table.drop_columns("label"), table["label"])
    return rows.add_column(1, "label", targets)


@pytest.mark.parametrize(
    ("options", "parameters"),
    [
        ("--strategy 0.5 --set k_neighbors=2", {"sampling_strategy": 0.5, "k_neighbors": 2}),
        ("--set ranges=[(3,None)]", {"ranges": [(3, None)]}),
        ("--set sampler=crossover", {"sampler": CrossoverSMOTE()}),
        ("--set sampler=leaf", {"sampler": LeafSMOTE()}),
        ("--set sampler=safe-level", {"sampler": SafeLevelSMOTE()}),
    ],
)
def test_gives_the_rows_of_the_library(command, small_batches, options, parameters):
    pq.write_table(TABLE, "in.parquet")
    outcome = command.resample("in.parquet", "out.parquet", "--method", "smoter", *options.split())
    assert pq.read_table("out.parquet").equals(
        in_memory(SMOTER(random_state=0, **parameters), TABLE)
    )
    assert "common" in outcome.out and "the target" in outcome.out


@pytest.mark.parametrize("label", [X.sum(axis=1), (X[:, 0] * 50).astype(int)])
def test_text_files_get_new_targets(command, small_batches, label):
    table = TABLE.set_column(1, "label", pa.array(label))
    pyarrow.csv.write_csv(table, "in.csv")
    command.resample("in.csv", "out.csv", "--method", "smoter")
    assert pyarrow.csv.read_csv("out.csv").equals(in_memory(SMOTER(random_state=0), table))


@pytest.mark.parametrize(
    ("cells", "options", "message"),
    [
        ("1 2 3 4", "", "no rare range"),
        ("1 2 NA 4", "", "missing"),
        ("u v u v", "", "must hold numbers"),
        ("1 2 3 4", "--strategy minority", "--strategy must be 'auto'"),
        ("1 2 3 4", "--method enn", "no other --method"),
        ("1 2 3 4", "--set sampler=enn", "over-sampler"),
    ],
)
def test_refusals(command, tmp_path, cells, options, message):
    (tmp_path / "in.csv").write_text("a,label\n" + "".join(f"1.5,{c}\n" for c in cells.split()))
    assert message in command.refusal("in.csv", "out.csv", "--method", "smoter", *options.split())
