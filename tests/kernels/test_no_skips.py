import subprocess
import sys

import pytest

from tests.emulator.sanitizers import REPOSITORY

pytestmark = pytest.mark.kernels


def test_a_skipped_or_unsanitized_test_fails_the_run(tmp_path):
    (tmp_path / "test_layer.py").write_text(
        "import pytest\n"
        "def test_skipped(): pytest.importorskip('absent_compiler')\n"
        "@pytest.mark.emulated\n"
        "def test_unsanitized(): pass\n"
    )
    command = [sys.executable, "-m", "pytest", "-p", "tests.kernels.no_skips", tmp_path]
    result = subprocess.run(command, cwd=REPOSITORY, capture_output=True, text=True)
    assert result.returncode == pytest.ExitCode.TESTS_FAILED
    assert "may not be skipped" in result.stdout and "sanitizers are off" in result.stdout
