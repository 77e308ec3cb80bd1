import sys
from importlib import import_module

import pytest

pytest.importorskip("duckdb")
files = import_module("bench.scale.files")


def test_the_benchmark_runs(capsys):
    files.main(["--small", "--formats", "csv"])
    assert "| csv |" in capsys.readouterr().out


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_the_memory_cap_is_enforced():
    with pytest.raises(SystemExit, match="status -9"):
        files.run(["-c", "import time; held = b'x' * 60_000_000; time.sleep(60)"], 50_000_000)
