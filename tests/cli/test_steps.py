"""Methods that drop rows, and several methods in turn."""

from pathlib import Path

import pyarrow.csv
import pyarrow.parquet as pq
import pytest

from gpusmote import (
    SMOTE,
    Chain,
    EditedNearestNeighbours,
    FastSMOTE,
    RandomUnderSampler,
    TomekLinks,
)
from gpusmote.files import resampling
from tests.cli.tables import in_memory, mixed_table

TABLE = mixed_table()
CUT = "--method random-under --strategy ok=90"
pytestmark = pytest.mark.usefixtures("small_batches")


@pytest.fixture(autouse=True)
def files(command, monkeypatch):
    monkeypatch.setattr("gpusmote.samplers.under.random.BLOCK_RANKS", 32)
    pq.write_table(TABLE, "in.parquet")
    pyarrow.csv.write_csv(TABLE, "in.csv")


def cut(sizes=None, **parameters):
    return RandomUnderSampler(sampling_strategy=sizes or {"ok": 90}, random_state=0, **parameters)


CHAINS = {
    "--strategy ok=1,fraud=1,refund=1 --method random-under": [
        cut({"ok": 1, "fraud": 1, "refund": 1})
    ],
    f"{CUT} --set replacement=True --method random-under --strategy majority": [
        cut(replacement=True),
        cut("majority"),
    ],
    f"{CUT} --method smote --set k_neighbors=2 --strategy minority": [
        cut(),
        SMOTE(k_neighbors=2, sampling_strategy="minority", random_state=0),
    ],
    f"{CUT} --method tomek --strategy ok,fraud": [
        cut(),
        TomekLinks(sampling_strategy=["ok", "fraud"]),
    ],
    f"--method fast {CUT} --method enn --strategy all --set kind_sel=mode": [
        FastSMOTE(random_state=0),
        cut(),
        EditedNearestNeighbours(sampling_strategy="all", kind_sel="mode"),
    ],
}


@pytest.mark.parametrize("options", CHAINS)
def test_the_rows_are_those_of_the_chain(command, options):
    command.resample("in.parquet", "out.parquet", "--donor", "--mark", *options.split())
    chain, out = Chain(*CHAINS[options]), pq.read_table("out.parquet")
    assert out.select(TABLE.column_names).equals(in_memory(chain, TABLE))
    assert out["donor"].to_pylist() == chain.sample_indices_.tolist()
    is_new = out["score"].to_numpy() != TABLE["score"].to_numpy()[chain.sample_indices_]
    assert out["synthetic"].to_pylist() == is_new.tolist()


@pytest.mark.parametrize("method", ["random-under", "near-miss", "smote-enn"])
def test_kept_lines_keep_their_text(command, method):
    Path("in.csv").write_text(
        "x,label\n" + "".join(f"{n}.50,{'ab'[n % 40 > 30]}\n" for n in range(300))
    )
    command.resample("in.csv", "out.csv", "--method", method, "--donor", "--mark")
    lines, out = (Path(name).read_text().splitlines()[1:] for name in ("in.csv", "out.csv"))
    kept = [line.split(",false,") for line in out if ",false," in line]
    assert 100 < len(kept) < 300 and all(lines[int(row)] == text for text, row in kept)


def test_cutting_and_growing_holds_only_the_rare_classes(command, monkeypatch):
    sizes, fit = [], resampling.fit
    monkeypatch.setattr(resampling, "fit", lambda *a: sizes.append(a[1].table.n_rows) or fit(*a))
    summary = command.resample("in.csv", "out.csv", *CUT.split(), "--method", "smote").out
    assert 65 <= sizes[0] <= 70
    assert "-210" in summary and "115 of them new (RandomUnderSampler, then SMOTE" in summary


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--method random-under --strategy minority", "must be auto, not-minority, majority"),
        ("--method enn --strategy 0.5", "names class '0.5'"),
        ("--method smote --method tomek --set k_neighbors=3", "for --method tomek"),
        ("--method enn --strategy all --set n_neighbors=99", "would drop all"),
    ],
)
def test_refusals(command, options, message):
    assert message in command.refusal("in.parquet", "out.parquet", *options.split())
    assert not Path("out.parquet").exists()
