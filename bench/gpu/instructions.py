"""SASS instructions of the float32 neighbour search, per pair of rows and column. Needs no GPU.

Run ``python -m bench.gpu.instructions``, with the dev extra. These are counts, not timings.
"""

import re
import subprocess
import tempfile
from pathlib import Path

from cuda.bindings import nvrtc
from cuda.pathfinder import find_nvidia_binary_utility

from bench.common import report
from gpusmote.backends.cuda import neighbors, sources

ARCHITECTURES = ("sm_80", "sm_90", "sm_120")
FORMS = {"differences": neighbors.EUCLIDEAN, "bounds": neighbors.EUCLIDEAN_BOUNDS}
PAIRS_PER_THREAD = 64
COLUMNS_PER_PANEL = 16


def disassemble(expression, architecture):
    """Address -> instruction."""
    _, program = nvrtc.nvrtcCreateProgram(sources.source("neighbors.cu").encode(), b"", 0, [], [])
    nvrtc.nvrtcAddNameExpression(program, expression.encode())
    options = [*sources.OPTIONS, "-ftz=true", f"-arch={architecture}"]
    nvrtc.nvrtcCompileProgram(program, len(options), [*map(str.encode, options)])
    cubin = bytes(nvrtc.nvrtcGetCUBINSize(program)[1])
    nvrtc.nvrtcGetCUBIN(program, cubin)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "search.cubin")
        path.write_bytes(cubin)
        command = [find_nvidia_binary_utility("cuobjdump"), "-sass", path]
        listing = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return {int(at, 16): text for at, text in re.findall(r"/\*([0-9a-f]{4,})\*/ +(.*?);", listing)}


def per_pair_and_column(code):
    """In the innermost loop of multiply-adds, and in the loop around it, which loads the panels."""
    loops = [
        [text for at, text in code.items() if int(branch[1], 16) <= at <= end]
        for end, last in code.items()
        if (branch := re.search(r"\bBRA\b.* 0x(\w+)", last))
    ]

    def columns_of(loop):
        return sum("FFMA" in text for text in loop) // PAIRS_PER_THREAD

    inner, outer, *_ = sorted(filter(columns_of, loops), key=len)
    per_column = len(inner) / columns_of(inner)
    loading = (len(outer) - len(inner)) / COLUMNS_PER_PANEL
    return per_column / PAIRS_PER_THREAD, (per_column + loading) / PAIRS_PER_THREAD


def main():
    def rows():
        for architecture in ARCHITECTURES:
            for name, form in FORMS.items():
                counts = per_pair_and_column(disassemble(f"nearest<float, {form}>", architecture))
                yield architecture, name, *(f"{count:.2f}" for count in counts)

    report.print_table(["Architecture", "Scan by", "Inner loop", "With the loads"], rows())


if __name__ == "__main__":
    main()
