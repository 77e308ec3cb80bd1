"""Running commands under time limits, whatever becomes of each."""

import os
import re
import signal
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

REPOSITORY = Path(__file__).resolve().parents[1]
PASSED = "passed"


class Step(NamedTuple):
    title: str
    command: list[str]
    limit: float  # seconds
    prints_markdown: bool = False
    evidence: str = ""  # a pattern that the output must hold, where an exit status is not enough


class Outcome(NamedTuple):
    status: str
    output: str = ""
    errors: str = ""


def run_step(step, time_left):
    limit = min(step.limit, time_left)
    if limit <= 0:
        return Outcome("not run: no time left")
    # Files keep what was printed before a time-out, and never block as a full pipe would.
    with (
        tempfile.TemporaryFile("w+", errors="replace") as output,
        tempfile.TemporaryFile("w+", errors="replace") as errors,
    ):
        status = _run(step.command, limit, output, errors)
        output.seek(0)
        errors.seek(0)
        outcome = Outcome(status, output.read().strip(), errors.read().strip())
    if status == PASSED and not re.search(step.evidence, outcome.output):
        return outcome._replace(status="failed: nothing ran")
    return outcome


def _run(command, limit, output, errors):
    try:
        process = subprocess.Popen(
            command,
            cwd=REPOSITORY,
            env=os.environ | {"PYTHONUNBUFFERED": "1"},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=errors,
            process_group=0,
        )
    except FileNotFoundError:
        return f"not run: {command[0]} was not found"
    try:
        code = process.wait(limit)
    except subprocess.TimeoutExpired:
        return f"failed: stopped after {limit:.0f} seconds"
    finally:
        if process.returncode is None:  # its children go too, or they would keep the GPU busy
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
    return PASSED if code == 0 else f"failed: exit status {code}"
