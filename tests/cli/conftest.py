from importlib.util import find_spec
from typing import NamedTuple

import pytest

from gpusmote.cli import EXTRA, main

collect_ignore_glob = [] if all(map(find_spec, EXTRA)) else ["test_*.py"]


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


class Command:
    """The command, run in this process and in an empty folder."""

    def __init__(self, capture):
        self.capture = capture

    def __call__(self, *arguments):
        try:
            status = main(list(map(str, arguments)))
        except SystemExit as stop:
            status = stop.code
        return Outcome(status, *self.capture.readouterr())

    def attempt(self, source, out, *options):
        return self("resample", source, out, "--target", "label", "--seed", 0, *options)

    def resample(self, *arguments):
        outcome = self.attempt(*arguments)
        assert outcome.status == 0, outcome.err
        return outcome

    def refusal(self, *arguments):
        """The one line that a failure prints."""
        status, out, err = self.attempt(*arguments)
        assert status and not out and err.startswith("gpusmote: ") and err.count("\n") == 1, err
        assert "GPUSMOTE_TRACEBACK" not in err
        return err


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "200")
    monkeypatch.delenv("GPUSMOTE_TRACEBACK", raising=False)
    return Command(capsys)


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr("gpusmote.files.source.MOST_BATCH_ROWS", 128)
    monkeypatch.setattr("gpusmote.files.parquet.MOST_BATCH_ROWS", 100)
