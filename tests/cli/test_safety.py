"""Nothing is lost, and nothing half written is left."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import gpusmote
from gpusmote.files.resampling import Growing
from tests.cli.tables import mixed_table

resource = pytest.importorskip("resource")


@pytest.fixture(autouse=True)
def parquet_input(command):
    pq.write_table(mixed_table(), "in.parquet")


@pytest.fixture(params=["nameless", "named"])
def temporary_file(request, monkeypatch):
    if request.param == "named":
        monkeypatch.delattr(os, "O_TMPFILE", raising=False)


def contents():
    return {str(path): path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def midway(monkeypatch, act):
    """Act once the original rows have been written."""
    new_rows = Growing.new_rows
    monkeypatch.setattr(Growing, "new_rows", lambda self: (act(), new_rows(self))[1])


def test_replacing_needs_force_and_keeps_the_mode(command, temporary_file):
    Path("out.csv").write_text("old")
    Path("out.csv").chmod(0o640)
    assert "--force" in command.refusal("in.parquet", "out.csv")
    assert contents()["out.csv"] == b"old"
    command.resample("in.parquet", "out.csv", "--force")
    assert contents().keys() == {"in.parquet", "out.csv"}
    assert contents()["out.csv"].count(b"\n") == 901
    assert Path("out.csv").stat().st_mode & 0o777 == 0o640


def test_a_file_that_appears_meanwhile_is_not_replaced(command, monkeypatch):
    midway(monkeypatch, lambda: Path("out.csv").write_text("theirs"))
    assert "--force" in command.refusal("in.parquet", "out.csv")
    assert contents().keys() == {"in.parquet", "out.csv"} and contents()["out.csv"] == b"theirs"


@pytest.mark.parametrize(
    ("source", "out"),
    [
        ("in.parquet", "folder/../in.parquet"),
        ("in.parquet", "soft.parquet"),
        ("soft.parquet", "in.parquet"),
        ("in.parquet", "hard.parquet"),
        ("folder", "folder/new.parquet"),
        ("folder", "alias/new.parquet"),
        ("folder", "in.parquet"),
    ],
)
def test_the_input_is_never_replaced(command, source, out):
    Path("folder").mkdir()
    os.symlink("in.parquet", "soft.parquet")
    os.link("in.parquet", "hard.parquet")
    os.symlink("../in.parquet", "folder/part.parquet")
    os.symlink("folder", "alias")
    before = contents()
    assert "the input" in command.refusal(source, out, "--force")
    assert contents() == before


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
def test_a_signal_leaves_the_old_output(command, monkeypatch, temporary_file, name):
    Path("out.parquet").write_text("old")
    before, number = contents(), signal.Signals[name]
    handler = signal.signal(number, signal.default_int_handler)  # a background job ignores SIGINT
    midway(monkeypatch, lambda: signal.raise_signal(number))
    status, _, err = command.attempt("in.parquet", "out.parquet", "--force")
    assert signal.signal(number, handler) is signal.default_int_handler
    assert (status, err) == (128 + number, f"gpusmote: stopped by {name}.\n")
    assert contents() == before


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere a hidden temporary file is left")
def test_a_kill_leaves_nothing(command):
    script = (
        "import os, sys; from gpusmote.cli import main; "
        "os.fsync = lambda _: os.kill(os.getpid(), 9); main(sys.argv[1:])"
    )
    arguments = ["resample", "in.parquet", "out.csv", "--target", "label"]
    environment = os.environ | {"PYTHONPATH": str(Path(gpusmote.__file__).parents[1])}
    ended = subprocess.run([sys.executable, "-c", script, *arguments], env=environment)
    assert ended.returncode == -9 and os.listdir() == ["in.parquet"]


@pytest.mark.parametrize("out", ["out.parquet", "out.csv"])
def test_a_write_that_fails_leaves_nothing(command, monkeypatch, temporary_file, out):
    """A limit on file sizes makes the system refuse writes, as a full disk does."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (15_000, limits[1]))
    try:
        message = command.refusal("in.parquet", out)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert message == f"gpusmote: Cannot write {out}: File too large.\n"
    assert os.listdir() == ["in.parquet"]
