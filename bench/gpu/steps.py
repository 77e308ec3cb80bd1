"""Running commands under time limits, whatever becomes of each."""

import os
import re
import signal
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from time import monotonic
from typing import NamedTuple

REPOSITORY = Path(__file__).resolve().parents[2]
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


def run_together(steps, time_left):
    """Start all the steps at once, and give their outcomes."""
    if time_left <= 0:
        return [Outcome("not run: no time left")] * len(steps)
    with ExitStack() as stack:
        waits = [stack.enter_context(_started(step, min(step.limit, time_left))) for step in steps]
        return [wait() for wait in waits]


@contextmanager
def _started(step, limit):
    """Yields a function that waits for the outcome."""
    deadline = monotonic() + limit
    # Files keep what was printed before a time-out, and never block as a full pipe would.
    with (
        tempfile.TemporaryFile("w+", errors="replace") as output,
        tempfile.TemporaryFile("w+", errors="replace") as errors,
    ):
        try:
            process = subprocess.Popen(
                step.command,
                cwd=REPOSITORY,
                env=os.environ | {"PYTHONUNBUFFERED": "1"},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=errors,
                process_group=0,
            )
        except FileNotFoundError:
            yield lambda: Outcome(f"not run: {step.command[0]} was not found")
            return

        def wait():
            try:
                code = process.wait(max(0, deadline - monotonic()))
                status = PASSED if code == 0 else f"failed: exit status {code}"
            except subprocess.TimeoutExpired:
                _stop(process)
                status = f"failed: stopped after {limit:.0f} seconds"
            output.seek(0)
            errors.seek(0)
            outcome = Outcome(status, output.read().strip(), errors.read().strip())
            if status == PASSED and not re.search(step.evidence, outcome.output):
                return outcome._replace(status="failed: nothing ran")
            return outcome

        try:
            yield wait
        finally:
            _stop(process)


def _stop(process):
    if process.returncode is None:  # its children go too, or they would keep the GPU busy
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
