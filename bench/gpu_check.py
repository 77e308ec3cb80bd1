"""Tests, sanitizers and benchmarks on a real GPU, in under 8 minutes, with one results file.

Each step is its own process with its own time limit, so one run shows every failure.
"""

import argparse
import os
import shutil
import sys
from pathlib import Path
from time import monotonic

from bench.gpu import BENCHMARKS
from bench.gpu.steps import PASSED, Step, run_together

RESULTS_FILE = "gpu-check.md"
TOTAL_SECONDS = 478
UNTIMED_SECONDS = 180
TEST_FOLDERS = ("tests/backends", "tests/containers", "tests/samplers")
EMULATED_SLOWDOWN = 10  # g++ builds each kernel first
EMULATED_NOTICE = (
    "EMULATED: no GPU took part. This run shows that the check works, and measures no speed."
)
LOG_CHARACTERS = 20_000


def job(name, emulated):
    return [sys.executable, "-m", "bench.gpu", name, *["--emulated"] * emulated]


def suite_steps(emulated):
    """Several processes, since CuPy compiles hundreds of its own kernels on a first run."""
    if emulated:  # all modules are still imported, but only a few tests run: the suite has the rest
        selections = {"Tests": ["-m", "emulated", "-k", "originals and FastSMOTE", "tests"]}
    else:
        selections = {f"Tests in {folder}": ["-m", "gpu", folder] for folder in TEST_FOLDERS}
        selections["Other tests"] = [
            "-m",
            "gpu",
            "tests",
            *(f"--ignore={name}" for name in TEST_FOLDERS),
        ]
    options = ["-q", "-rfEs", "--tb=short", "--continue-on-collection-errors"]
    command = [sys.executable, "-m", "pytest", *options]
    return [
        Step(title, command + selection, UNTIMED_SECONDS, evidence=r"\d+ passed")
        for title, selection in selections.items()
    ]


def sanitizer_steps(emulated):
    workload = job("small_cases", emulated)
    if emulated:
        command = [sys.executable, "-m", "tests.emulator", *workload]
        return [Step("ASan and UBSan", command, UNTIMED_SECONDS)]
    toolkit = Path(os.environ.get("CUDA_PATH", "/usr/local/cuda"), "bin")
    name = "compute-sanitizer"
    program = shutil.which(name) or shutil.which(name, path=toolkit) or name
    # CuPy finds out what a driver supports by making calls that fail.
    options = {"memcheck": ["--report-api-errors", "no"], "racecheck": []}
    return [
        Step(
            f"{name} {tool}",
            [program, "--tool", tool, "--error-exitcode", "1", *more, *workload],
            UNTIMED_SECONDS,
        )
        for tool, more in options.items()
    ]


def plan(emulated):
    """Rounds of steps. Those of a round run at once, so each benchmark has a round to itself."""
    rounds = [
        [Step("Card", job("card", emulated), 20, prints_markdown=True)],
        [*suite_steps(emulated), *sanitizer_steps(emulated)],
        *(
            [Step(title, job(name, emulated), limit, prints_markdown=True)]
            for name, (title, limit) in BENCHMARKS.items()
        ),
    ]
    slowdown = EMULATED_SLOWDOWN if emulated else 1
    return [[step._replace(limit=step.limit * slowdown) for step in steps] for steps in rounds]


def render(finished, emulated):
    parts = ["# GPU check", *[EMULATED_NOTICE] * emulated]
    parts.append("\n".join(f"- {step.title}: {outcome.status}" for step, outcome in finished))
    for step, outcome in finished:
        parts.append(f"## {step.title}")
        logs = [outcome.errors]
        if step.prints_markdown:
            parts.append(outcome.output)
        else:
            logs.insert(0, outcome.output)
        parts.extend(f"```\n{_shortened(log)}\n```" for log in logs if log)
    return "\n\n".join(parts) + "\n"


def _shortened(log):
    half = LOG_CHARACTERS // 2
    return log if len(log) <= LOG_CHARACTERS else f"{log[:half]}\n[...]\n{log[-half:]}"


def run_check(rounds, results, seconds, emulated):
    """Whether all passed. The file is rewritten after each round, in case the run is cut short."""
    deadline, finished = monotonic() + seconds, []
    for steps in rounds:
        for step, outcome in zip(steps, run_together(steps, deadline - monotonic()), strict=True):
            print(f"{step.title}: {outcome.status}", flush=True)
            finished.append((step, outcome))
        results.write_text(render(finished, emulated))
    return all(outcome.status == PASSED for _, outcome in finished)


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True, help=f"folder for {RESULTS_FILE}")
    parser.add_argument("--emulated", action="store_true", help="small, untimed, and with no GPU")
    options = parser.parse_args(arguments)

    options.out.mkdir(parents=True, exist_ok=True)
    results = options.out / RESULTS_FILE
    seconds = TOTAL_SECONDS * (EMULATED_SLOWDOWN if options.emulated else 1)
    passed = run_check(plan(options.emulated), results, seconds, options.emulated)
    print(f"Results are in {results}")
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
