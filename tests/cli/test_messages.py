import re
import sys

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest

from gpusmote.backends.cuda import CudaBackend, device, sources
from tests.cli.tables import mixed_table


@pytest.fixture(autouse=True)
def parquet_input(command):
    pq.write_table(mixed_table(), "in.parquet")


def test_the_summary(command):
    options = "--categorical", "score", "--method", "fast"
    _, out, err = command.resample("in.parquet", "out.csv", *options)
    rows = [re.split(r"\s{2,}", line.strip()) for line in out.splitlines()]
    for row in [
        ["fraud", "40", "260", "300"],
        ["ok", "300", "0", "300"],
        ["amount", "double", "synthesised"],
        ["count", "int64", "synthesised"],
        ["score", "double", "copied (category)"],
        ["vip", "bool", "copied (flag)"],
    ]:
        assert row in rows
    assert "900 rows to out.csv, 535 of them new" in out and not err
    assert command.resample("in.parquet", "quiet.csv", "--quiet") == (0, "", "")
    out = command.resample("in.parquet", "linked.csv", "--set", "keep_together=[['vip','zip']]").out
    assert re.search(r"amount, score +double +crossed", out) and "(CrossoverSMOTE on" in out
    assert re.search(r"Kept together: .*zip, vip", out)


def test_progress_shows_on_a_terminal(command, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    err = command.resample("in.parquet", "out.csv").err
    assert "365 rows" in err and "900 rows" in err


def test_a_warning_is_one_line(command):
    pq.write_table(mixed_table((30, 9, 2)), "in.parquet")
    err = command.resample("in.parquet", "out.csv", "--method", "smote").err
    assert err.startswith("gpusmote: warning: Class 'refund' has 2") and err.count("\n") == 1


@pytest.mark.parametrize(
    ("arguments", "fact"),
    [
        ("in.parquet out.csv --target Lable", "Did you mean 'label'?"),
        ("in.parquet out.csv --categorical zap", "Did you mean 'zip'?"),
        ("in.parquet out.csv --target score", "continuous"),
        ("in.parquet out.csv --method best", "leaf"),
        ("in.parquet out.csv --method fast --set bins=3", "n_bins"),
        ("in.parquet out.csv --method fast --set n_bins=many", "n_bins must be an integer"),
        ("in.parquet out.csv --strategy 2", "--strategy must be"),
        ("in.parquet out.csv --strategy frod=99", "'fraud'"),
        ("in.parquet out.csv --strategy fraud=9", "already has 40"),
        ("in.parquet out.csv --device cuda:99", "CUDA|cuda:99"),
        ("in.parquet out.csv --mark vip", "another name"),
        ("in.parquet out.xlsx", ".csv.gz"),
        ("in.parquet nowhere/out.csv", "no folder"),
        ("absent.csv out.csv", "no file or folder absent.csv"),
    ],
)
def test_a_mistake_is_one_line(command, arguments, fact):
    assert re.search(fact, command.refusal(*arguments.split()))


def test_a_ratio_serves_several_classes(command):
    labels = ["ok"] * 100 + ["refund"] * 60 + ["fraud"] * 8 + ["error"] * 20
    pd.DataFrame({"amount": np.arange(188) / 7, "label": labels}).to_csv("four.csv", index=False)
    command.resample("four.csv", "out.csv", "--method", "fast", "--strategy", "0.5")
    counts = pd.read_csv("out.csv").label.value_counts().to_dict()
    assert counts == {"ok": 100, "refund": 60, "fraud": 50, "error": 50}


def test_a_missing_extra_says_how_to_install_it(command, monkeypatch):
    monkeypatch.setitem(sys.modules, "rich", None)
    assert re.search(r'pip install ".+\[cli\]"', command.refusal("in.parquet", "out.csv"))


def test_check_runs_every_kernel(command, gpu, monkeypatch):
    launched, launch = set(), CudaBackend.launch
    monkeypatch.setattr(
        CudaBackend, "launch", lambda self, name, *a: (launched.add(name), launch(self, name, *a))
    )
    status, out, _ = command("check")
    assert status == 0 and "compute capability" in out and "agree with NumPy" in out
    assert launched == set(sources.declarations()) - {"fill_signs"}  # no sampler stores those


def test_check_notices_a_kernel_that_writes_nothing(command, emulator, monkeypatch):
    launch = CudaBackend.launch
    monkeypatch.setattr(
        CudaBackend, "launch", lambda self, name, *a: name == "fill_modes" or launch(self, name, *a)
    )
    status, out, err = command("check")
    assert status == 1 and re.search("FastSMOTE +DIFFERS", out) and "--device cpu" in err


@pytest.mark.parametrize(
    ("driver", "advice"),
    [
        (None, "NVIDIA driver"),
        ((11, 8), "NVIDIA driver"),
        ((12, 4), "[cuda12]"),
        ((13, 0), "[cuda13]"),
    ],
)
def test_check_says_what_to_install(command, monkeypatch, driver, advice):
    monkeypatch.setitem(sys.modules, "cupy", None)
    monkeypatch.setattr("gpusmote.cli.check.driver_version", lambda: driver)
    status, out, _ = command("check")
    assert status == 0 and advice in out.splitlines()[-1] and device.INSTALL_HINT not in out
    assert command("check", "--device", "cuda").status == 1


@pytest.mark.parametrize("names", [[], ["cupy", "cupy-cuda12x"]])
def test_check_names_two_cupy_installs(command, monkeypatch, tmp_path, names):
    for name in names:
        record = tmp_path / f"{name.replace('-', '_')}-14.0.1.dist-info"
        record.mkdir()
        (record / "METADATA").write_text(f"Name: {name}\n")
        (record / "RECORD").write_text("cupy/__init__.py,,\n")
        (record / "top_level.txt").write_text("cupy\n")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(sys.modules, "cupy", None)
    out = command("check").out
    assert ("cupy and cupy-cuda12x" in out) == ("overwrite" in out) == bool(names)
