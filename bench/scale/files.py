"""The command on files larger than its memory, against only reading and writing as many rows."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import NamedTuple

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

from bench.common import report
from bench.common.datasets import Shape

PIECE = Shape(100_000, 30, 0.01)
SHOPS = pa.array([f"shop {number}" for number in range(200)])
CAP_BYTES = 10**9
TARGET_RATIO = 1.5
HEADER = ["Format", "Input", "Output", "Peak memory", "Command", "Read and write", "Ratio"]

# Each reads its input once, and writes every row twice: balancing 1% nearly doubles a table.
BASELINES = {
    "parquet": """
import pyarrow.parquet as pq
source = pq.ParquetFile(sys.argv[1], pre_buffer=False)
repetitive = ["items", "shop", "label"]  # as the command chooses; the default is far slower
with pq.ParquetWriter(sys.argv[2], source.schema_arrow, use_dictionary=repetitive) as writer:
    for batch in source.iter_batches(2**17):
        writer.write(batch)
        writer.write(batch)
""",
    "csv": """
import duckdb
duckdb.execute("SET enable_progress_bar = false")
duckdb.read_csv(sys.argv[1]).cross(duckdb.sql("VALUES (0), (1)")).select(
    "* EXCLUDE col0"
).write_csv(sys.argv[2])
""",
}
BASELINE = "import os, sys\n{}\nos.fsync(os.open(sys.argv[2], os.O_RDONLY))"


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_bytes: int

    def __str__(self):
        return f"{self.seconds:,.1f} s ({self.cpu_seconds:,.1f} s of CPU)"


def piece(shape, seed):
    X, y = shape.generate(seed=seed)
    rng = np.random.default_rng(seed)
    columns = {f"x{position}": column for position, column in enumerate(X.T)}
    shops = SHOPS.take(rng.integers(0, len(SHOPS), len(y)))
    return pa.table(columns | {"items": rng.integers(0, 50, len(y)), "shop": shops, "label": y})


def write_input(path, shape, n_bytes):
    """Add pieces until the file has this size, and return the number of majority rows."""
    tables = [piece(shape, seed) for seed in range(4)]
    open_parquet = partial(pq.ParquetWriter, use_dictionary=["items", "shop", "label"])
    open_writer = open_parquet if path.suffix == ".parquet" else pyarrow.csv.CSVWriter
    n_pieces = 0
    with open_writer(path, tables[0].schema) as writer:
        while not n_pieces or path.stat().st_size < n_bytes:
            writer.write(tables[n_pieces % len(tables)])
            n_pieces += 1
    return n_pieces * tables[0]["label"].to_pylist().count(0)


def run(arguments, cap_bytes=None):
    """Run Python in a new process, and kill it if its resident memory passes the cap."""
    start = time.perf_counter()
    process, peak = subprocess.Popen([sys.executable, *map(str, arguments)]), 0
    while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
        peak = max(peak, highest_resident_bytes(process.pid))
        if cap_bytes and peak > cap_bytes:
            process.kill()
        time.sleep(0.02)
    _, status, usage = ended
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise SystemExit(f"Exit status {process.returncode}, at {report.megabytes(peak)}.")
    return Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, peak or np.nan)


def highest_resident_bytes(pid):
    """From Linux, which keeps the mark. ru_maxrss would include this process's own memory."""
    status = Path(f"/proc/{pid}/status")
    lines = status.read_text().splitlines() if status.exists() else []
    return max((1024 * int(line.split()[1]) for line in lines if line[:6] == "VmHWM:"), default=0)


def check_balanced(path, n_majority):
    read = duckdb.read_parquet if path.suffix == ".parquet" else duckdb.read_csv
    counts = read(str(path)).aggregate("count(*)", "label").fetchall()
    assert counts == [(n_majority,)] * 2, counts


def measure(kind, folder, options):
    source, out = folder / f"in.{kind}", folder / f"out.{kind}"
    shape, n_bytes = (PIECE.small(), 0) if options.small else (PIECE, options.gigabytes * 1e9)
    n_majority = write_input(source, shape, n_bytes)

    baseline = run(["-c", BASELINE.format(BASELINES[kind]), source, out])
    out.unlink()
    settings = ["--target", "label", "--method", options.method, "--seed", 0, "--device", "cpu"]
    command = run(["-m", "gpusmote", "resample", source, out, *settings, "--quiet"], CAP_BYTES)
    check_balanced(out, n_majority)

    sizes = [path.stat().st_size for path in (source, out)]
    source.unlink()
    out.unlink()
    return sizes, command, baseline


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--formats", nargs="+", choices=BASELINES, default=list(BASELINES))
    parser.add_argument("--gigabytes", type=float, default=4, help="the size of each input")
    parser.add_argument("--method", default="fast")
    parser.add_argument("--folder", help="for the files, which take up to five times --gigabytes")
    parser.add_argument("--small", action="store_true", help="tiny files, as a trial run")
    options = parser.parse_args(arguments)

    print(report.hardware("duckdb", "pyarrow"))
    print(f"The command is killed if its resident memory passes {report.megabytes(CAP_BYTES)}.")
    print("Read and write is pyarrow for Parquet and DuckDB for CSV. Times include start-up.")
    targets = []

    def rows(folder):
        for kind in options.formats:
            sizes, command, baseline = measure(kind, folder, options)
            ratio = command.seconds / baseline.seconds
            outcome = report.verdict(ratio, at_most=TARGET_RATIO)
            target = f"at most {TARGET_RATIO}x"
            targets.append((f"Time ratio, {kind}", report.ratio(ratio), target, outcome))
            megabytes = map(report.megabytes, [*sizes, command.peak_bytes])
            yield kind, *megabytes, command, baseline, report.ratio(ratio)

    with tempfile.TemporaryDirectory(dir=options.folder) as folder:
        report.print_table(HEADER, rows(Path(folder)))
    if not options.small:
        report.print_targets(targets)


if __name__ == "__main__":
    main()
