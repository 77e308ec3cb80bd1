"""Bugs planted in the product's own kernels must not get past the sanitized emulator."""

import pytest

from gpusmote.backends.cuda import sources
from tests.emulator import run_sanitized

pytestmark = pytest.mark.kernels

WRONG_ROWS = "the backends disagree"

# Takes the correct text and its replacement. The sizes leave ragged ends and unaligned new rows,
# and give each block several tiles.
COMPARE_BACKENDS = f"""
import sys
from gpusmote import FastSMOTE
from gpusmote.backends.cuda import slab, sources
from tests.catalogue import imbalanced, same_bits
from tests.emulator import SANITIZED
from tests.places import entered

assert SANITIZED
slab.SLAB_BYTES = 0
intact = sources.source
sources.source = lambda file: intact(file).replace(*sys.argv[1:])
X, y = imbalanced((5001, 302), width=11, dtype="float32")
expected, _ = FastSMOTE(random_state=0).fit_resample(X, y)
with entered("emulated") as place:
    for order in "CF":
        X_res, _ = place.resample(FastSMOTE(random_state=0), X.copy(order), y)
        assert same_bits(X_res, expected), "{WRONG_ROWS}"
"""

# Bug -> (file, correct text, planted text, symptom)
PLANTED_BUGS = {
    "read past the labels": (
        "labels.cu",
        "min(row + i * step, n - 1)",
        "min(row + i * step, n)",
        "heap-buffer-overflow",
    ),
    "write past the last row": (
        "tiles.cuh",
        "int(min(run.end_row - top, i64(tiling.rows)))",
        "int(min(run.end_row - top + 1, i64(tiling.rows)))",
        "heap-buffer-overflow",
    ),
    "shared table one slot short": (
        "labels.cu",
        "local_counts[SHARED_SLOTS + 1]",
        "local_counts[SHARED_SLOTS]",
        "out of bounds",
    ),
    "lost alignment shift": (
        "tiles.cuh",
        "(origin + u32(line) * u32(stride)) % SIZE",
        "0",
        "misaligned address",
    ),
    "no barrier before the stores": (
        "tiles.cuh",
        "__syncthreads();\n    if (low == 0",
        "if (low == 0",
        WRONG_ROWS,
    ),
    "no barrier before the next tile": (
        "tiles.cuh",
        "__syncthreads();\n  }\n}",
        "}\n}",
        WRONG_ROWS,
    ),
    "threads leave before a barrier": (
        "columns.cu",
        "high;\n  __syncthreads();\n  if (threadIdx.x >= band.width) return;",
        "high;\n  if (threadIdx.x >= band.width) return;\n  __syncthreads();",
        "divergent barrier",
    ),
    "uninitialised shared counts": (
        "labels.cu",
        "local_counts[slot] = 0;",
        "",
        "Unknown label type",  # the counts no longer add up
    ),
    "Philox off by one block": ("philox.cuh", "{block + 1,", "{block,", WRONG_ROWS),
}


def test_intact_kernels_pass():
    result = run_sanitized(COMPARE_BACKENDS, "", "", timeout=300)
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize("bug", PLANTED_BUGS)
def test_planted_bug_is_caught(bug):
    file, correct, planted, symptom = PLANTED_BUGS[bug]
    assert (sources.FOLDER / file).read_text().count(correct) == 1
    result = run_sanitized(COMPARE_BACKENDS, correct, planted, timeout=300)
    assert result.returncode != 0
    assert symptom in result.stderr
