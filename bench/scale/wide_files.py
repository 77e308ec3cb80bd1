"""The command on a table of 5,000 columns, as CSV against Parquet, in CPU time."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

from bench.common import report
from bench.scale.files import run

N_ROWS = 60
TARGET_RATIO = 3
CELLS = {
    "floats": lambda rng: rng.normal(size=N_ROWS).round(2),
    "integers": lambda rng: rng.integers(0, 1000, N_ROWS),
    "text": lambda rng: rng.choice(["a1", "b2", "none"], N_ROWS),
}
WRITERS = {"csv": pyarrow.csv.write_csv, "parquet": pq.write_table}


def cpu_seconds(table, ending, folder):
    source, out = folder / f"in.{ending}", folder / "out.parquet"
    WRITERS[ending](table, source)
    settings = ["--target", "label", "--seed", 0, "--device", "cpu", "--force", "--quiet"]
    return run(["-m", "gpusmote", "resample", source, out, *settings]).cpu_seconds, pq.read_table(
        out
    )


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--columns", type=int, default=5000)
    options = parser.parse_args(arguments)

    rng, targets = np.random.default_rng(0), []
    for kind, cells in CELLS.items():
        columns = {f"x{position}": cells(rng) for position in range(options.columns)}
        table = pa.table(columns | {"size": rng.random(N_ROWS), "label": np.arange(N_ROWS) < 12})
        with tempfile.TemporaryDirectory() as folder:
            (csv, result), (parquet, expected) = (
                cpu_seconds(table, ending, Path(folder)) for ending in WRITERS
            )
        assert result.equals(expected)
        ratio, target = csv / parquet, f"at most {TARGET_RATIO}x"
        outcome = report.verdict(ratio, at_most=TARGET_RATIO)
        targets.append((f"CSV over Parquet, {kind}", report.ratio(ratio), target, outcome))
    report.print_targets(targets)


if __name__ == "__main__":
    main()
