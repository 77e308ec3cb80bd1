"""FastSMOTE on device arrays, against the card's copy bandwidth and against plain CuPy."""

from typing import NamedTuple

import numpy as np

from bench.common import report
from bench.common.checks import check_balanced, require
from bench.common.datasets import BUZZ, SHAPES, Shape
from bench.gpu import plain_cupy
from gpusmote import FastSMOTE

LARGE = Shape(10_000_000, 32, 0.01)
COPY_BYTES = 2**30  # far more than any L2 cache
COMPARED_ROWS = 200

LEAST_SHARE = 0.8
MOST_SECONDS_ON_BUZZ = 1e-3
LEAST_SPEED_UP = 3


class Result(NamedTuple):
    seconds: float
    plain_seconds: float
    share: float  # of the copy bandwidth, counting one read of X and y and one write of the outputs

    @property
    def speed_up(self):
        return self.plain_seconds / self.seconds


def copy_bandwidth(gpu):
    """Bytes a second, read and written, in a device-to-device copy."""
    source = gpu.cupy.ones(1024 if gpu.emulated else COPY_BYTES, np.uint8)
    target = gpu.cupy.zeros_like(source)
    times = gpu.best_times(
        {"copy": lambda: gpu.cupy.copyto(target, source)},
        lambda name, _: require(target.all(), name, "bytes are missing"),
    )
    return 2 * source.nbytes / times["copy"]


def check_against_the_cpu(on_cpu, n, X_res):
    """The first, middle and last new rows must be the CPU's, bit for bit."""
    n_new = len(X_res) - n
    for start in (0, n_new // 2, max(n_new - COMPARED_ROWS, 0)):
        expected, _ = on_cpu.sample(start, start + COMPARED_ROWS)
        rows = X_res[n + start : n + start + COMPARED_ROWS].get()
        require(np.array_equal(rows, expected), "FastSMOTE", "rows differ from the CPU's")


def measure(gpu, X, y, on_cpu, bandwidth):
    generator = gpu.cupy.random.default_rng(0)
    contenders = {
        "FastSMOTE": lambda: FastSMOTE(random_state=0).fit_resample(X, y),
        "plain CuPy": lambda: plain_cupy.fit_resample(gpu.cupy, X, y, generator),
    }

    def check(name, result):
        check_balanced(name, X, y, result)
        if name == "FastSMOTE":
            check_against_the_cpu(on_cpu, len(X), result[0])

    ours, plain = gpu.best_times(contenders, check).values()
    rows_moved = 2 * len(X) + on_cpu.sampling_strategy_[1]
    fewest_bytes = rows_moved * (X.shape[1] * X.itemsize + y.itemsize)
    return Result(ours, plain, fewest_bytes / ours / bandwidth)


def percent(share):
    return report.figure(share, "{:.0%}")


def targets(gpu, results):
    for order in "CF":
        share, seconds = results[LARGE, order].share, results[BUZZ, order].seconds
        least = np.min([result.speed_up for key, result in results.items() if key[1] == order])
        yield (
            f"Share of copy bandwidth, {gpu.sized(LARGE)}, {order} order",
            percent(share),
            f"at least {LEAST_SHARE:.0%}",
            report.verdict(share, at_least=LEAST_SHARE),
        )
        yield (
            f"Time, {gpu.sized(BUZZ)}, {order} order",
            report.milliseconds(seconds),
            f"under {MOST_SECONDS_ON_BUZZ * 1e3:g} millisecond",
            report.verdict(seconds, at_most=MOST_SECONDS_ON_BUZZ),
        )
        yield (
            f"Least speed-up over plain CuPy, {order} order",
            report.ratio(least),
            f"at least {LEAST_SPEED_UP} times",
            report.verdict(least, at_least=LEAST_SPEED_UP),
        )


def run(gpu):
    bandwidth = copy_bandwidth(gpu)
    print(f"Copy bandwidth: {report.figure(bandwidth / 1e9, '{:,.0f} GB/s')}.")
    print("Device arrays in and out: float32, with int64 labels. The targets are for an H100.")
    results = {}

    def rows():
        for shape in (LARGE, *SHAPES):
            X, y = gpu.sized(shape).generate()
            on_cpu = FastSMOTE(random_state=0, device="cpu").fit(X, y)
            X, y = gpu.cupy.asarray(X), gpu.cupy.asarray(y)
            for order in "CF":
                X = gpu.cupy.asarray(X, order=order)
                result = results[shape, order] = measure(gpu, X, y, on_cpu, bandwidth)
                times = map(report.milliseconds, (result.seconds, result.plain_seconds))
                shares = report.ratio(result.speed_up), percent(result.share)
                yield gpu.sized(shape), order, *times, *shares

    header = ["Shape", "Order", "FastSMOTE", "Plain CuPy", "Speed-up", "Share of copy bandwidth"]
    report.print_table(header, rows())
    report.print_targets(targets(gpu, results))
