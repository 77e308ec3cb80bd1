"""A streamed file gives the rows of the call in memory."""

import gzip
import re

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest

import gpusmote
from gpusmote.files import resampling
from tests.catalogue import FOR_CLASSES as METHODS
from tests.cli.tables import in_memory, mixed_table

TABLE = mixed_table()
pytestmark = pytest.mark.usefixtures("small_batches")


@pytest.fixture(autouse=True)
def parquet_input(command):
    pq.write_table(TABLE, "in.parquet", row_group_size=90)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("method", METHODS)
def test_each_method(command, method):
    sampler = METHODS[method]()
    strategy = "auto" if sampler.capabilities.adds_rows else "majority"  # the others overlap
    seed = {"random_state": 0} if hasattr(sampler, "random_state") else {}
    command.resample("in.parquet", "out.parquet", "--method", method, "--strategy", strategy)
    sampler.set_params(sampling_strategy=strategy, **seed)
    assert pq.read_table("out.parquet").equals(in_memory(sampler, TABLE))


@pytest.mark.parametrize("source", ["in.parquet", "in.csv", "in.csv.gz"])
@pytest.mark.parametrize("out", ["out.parquet", "out.csv", "out.csv.gz", "out.tsv"])
def test_each_pair_of_formats(command, source, out):
    if "csv" in source:
        with pa.output_stream(source) as stream:
            pyarrow.csv.write_csv(TABLE, stream)
    command.resample(source, out, "--method", "leaf", "--set", "n_rivals=20")

    if out.endswith("parquet"):
        result = pq.read_table(out).cast(TABLE.schema)
    else:
        with (gzip.open if out.endswith("gz") else open)(out, "rb") as file:
            result = pyarrow.csv.read_csv(
                file,
                parse_options=pyarrow.csv.ParseOptions(delimiter="\t" if "tsv" in out else ","),
                convert_options=pyarrow.csv.ConvertOptions(column_types=TABLE.schema),
            )
    assert result.equals(in_memory(gpusmote.LeafSMOTE(n_rivals=20, random_state=0), TABLE))


@pytest.mark.parametrize(
    ("options", "parameters"),
    [
        ("--strategy minority", {"sampling_strategy": "minority"}),
        ("--strategy not-minority", {"sampling_strategy": "not minority"}),
        ("--strategy ok=310,refund=99", {"sampling_strategy": {"ok": 310, "refund": 99}}),
        ("--strategy fraud=40", {"sampling_strategy": {"fraud": 40}}),
        ("--categorical day score", {"categorical_features": ["day", "score"]}),
        ("--categorical day,score", {"categorical_features": ["day", "score"]}),
        ("--set k_neighbors=3 --set n_jobs=1", {"k_neighbors": 3}),
    ],
)
def test_options(command, options, parameters):
    command.resample("in.parquet", "out.parquet", *options.split())
    expected = in_memory(gpusmote.CrossoverSMOTE(random_state=0, **parameters), TABLE)
    assert pq.read_table("out.parquet").equals(expected)


@pytest.mark.parametrize(
    ("rare", "common", "text", "strategy"),
    [(10, 9, "0.5", 0.5), (10, 9, "10=77", {10: 77}), (True, False, "true=77", {True: 77})],
)
def test_labels_that_are_not_text(command, rare, common, text, strategy):
    labels = [common if label == "ok" else rare for label in TABLE["label"].to_pylist()]
    table = TABLE.select(["score"]).append_column("label", pa.array(labels))
    pyarrow.csv.write_csv(table, "in.csv")
    command.resample("in.csv", "out.parquet", "--strategy", text)
    sampler = gpusmote.CrossoverSMOTE(random_state=0, sampling_strategy=strategy)
    assert pq.read_table("out.parquet").equals(in_memory(sampler, table))


def test_the_printed_seed_repeats_the_run(command):
    said = command("resample", "in.parquet", "out.parquet", "--target", "label").out
    sampler = gpusmote.CrossoverSMOTE(random_state=int(re.search(r"--seed (\d+)", said)[1]))
    assert pq.read_table("out.parquet").equals(in_memory(sampler, TABLE))


def test_on_a_gpu(command, gpu):
    assert "cuda:0" in command.resample("in.parquet", "out.csv", "--device", "cuda").out
    command.resample("in.parquet", "cpu.csv", "--device", "cpu")
    assert pyarrow.csv.read_csv("out.csv").equals(pyarrow.csv.read_csv("cpu.csv"))


def test_only_the_growing_classes_are_held(command, monkeypatch):
    sizes, fit = [], resampling.fit
    monkeypatch.setattr(resampling, "fit", lambda *a: sizes.append(a[1].table.n_rows) or fit(*a))
    command.resample("in.parquet", "out.parquet", "--method", "fast")
    assert 65 < sizes[0] < 85


def test_a_method_that_needs_every_row_refuses_before_reading(command, monkeypatch):
    monkeypatch.setattr("gpusmote.backends.cpu.CpuBackend.has_room", lambda n_bytes: False)
    monkeypatch.setattr("gpusmote.files.parquet.ParquetSource.labels", None)
    message = command.refusal("in.parquet", "out.parquet", "--method", "adasyn")
    assert "ADASYN holds every row" in message and "--method fast" in message


def test_the_donor_column_and_continuous_columns(command):
    options = "--method", "smote", "--donor", "--mark", "--continuous", "count"
    command.resample("in.parquet", "out.parquet", *options)
    sampler = gpusmote.SMOTE(random_state=0, continuous_features=["count"])
    result = pq.read_table("out.parquet")
    assert result.drop(["synthetic", "donor"]).equals(in_memory(sampler, TABLE))
    assert result["donor"].to_pylist() == sampler.sample_indices_.tolist()
    assert "Give --donor another" in command.refusal("in.parquet", "o.csv", "--donor", "count")


def test_batches_stay_small_when_the_rare_class_has_long_text(command, monkeypatch):
    monkeypatch.setattr(resampling, "BATCH_BYTES", 50_000)
    notes = ["w" * 5000 * (label == "fraud") for label in TABLE["label"].to_pylist()]
    pq.write_table(TABLE.append_column("note", pa.array(notes)), "long.parquet")
    command.resample("long.parquet", "out.parquet", "--mark")
    file = pq.ParquetFile("out.parquet")
    groups = [file.read_row_group(at) for at in range(file.num_row_groups)]
    assert max(group.nbytes for group in groups if group["synthetic"][0].as_py()) < 55_000
