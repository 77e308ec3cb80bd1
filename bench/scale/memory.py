"""Peak memory of fit_resample on the CPU, against what the library promises."""

import argparse
import multiprocessing
import re
import resource
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import gpusmote
from bench.common import report
from bench.common.checks import check_balanced
from bench.common.datasets import SHAPES

SAMPLERS = ("FastSMOTE", "NDO", "RandomOverSampler")
BYTES_PER_INPUT_ROW = 8
BLOCK_BYTES = 32_000_000
HEADER = ["Shape, float32", "Sampler", "Outputs", "Peak", "Promised", "Result"]


def memory_row(shape, name, X, y, result, peak):
    """The promise: the outputs, the class's rows, 8 bytes an input row and 32 MB of blocks."""
    outputs = sum(part.nbytes for part in result)
    class_rows = int(y.sum()) * X.shape[1] * X.itemsize
    promised = outputs + class_rows + BYTES_PER_INPUT_ROW * len(X) + BLOCK_BYTES
    sizes = map(report.megabytes, (outputs, peak, promised))
    return str(shape), name, *sizes, report.verdict(peak, at_most=promised)


def resident_bytes():
    """This process's resident memory: (now, at its highest)."""
    status = Path("/proc/self/status")
    if not status.exists():  # macOS keeps only the highest, in bytes
        return (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss,) * 2
    kibibytes = dict(re.findall(r"(Vm\w+):\s+(\d+) kB", status.read_text()))
    highest = kibibytes.get("VmHWM") or resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return 1024 * int(kibibytes["VmRSS"]), 1024 * int(highest)


def measure(shape, name):
    sampler = getattr(gpusmote, name)(random_state=0, device="cpu")
    sampler.fit_resample(*shape.small().generate())  # late imports are not the method's memory
    X, y = shape.generate()
    before, _ = resident_bytes()
    result = sampler.fit_resample(X, y)
    _, highest = resident_bytes()
    check_balanced(name, X, y, result, bounded=name != "NDO")
    return memory_row(shape, name, X, y, result, highest - before)


def measure_in_a_new_process(shape, name):
    """A process's highest mark cannot be lowered again, so each case needs its own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(measure, shape, name).result()


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samplers", nargs="+", choices=gpusmote.__all__, default=SAMPLERS)
    parser.add_argument("--small", action="store_true", help="one tiny shape, as a trial run")
    options = parser.parse_args(arguments)

    print(report.hardware())
    print("Peak is the growth of resident memory during the call, in a new process.")
    shapes = [SHAPES[0].small()] if options.small else SHAPES
    rows = (measure_in_a_new_process(shape, name) for shape in shapes for name in options.samplers)
    report.print_table(HEADER, rows)


if __name__ == "__main__":
    main()
