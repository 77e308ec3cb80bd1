"""Dask on data larger than the workers' memory: their peak memory, and the time."""

import argparse
from contextlib import contextmanager
from time import perf_counter

import numpy as np

import gpusmote
from bench.common import report
from bench.common.checks import WrongResultError
from bench.common.datasets import Shape
from bench.scale.memory import resident_bytes

PARTITION_ROWS = 200_000
WORKERS, WORKER_BYTES = 2, 1e9
SMALL = Shape(2_000, 4, 0.1)
# FastSMOTE's class alone is larger than the cluster's memory. The others must gather theirs.
CASES = (
    (Shape(100_000_000, 32, 0.2), "FastSMOTE", "array"),
    (Shape(100_000_000, 32, 0.2), "FastSMOTE", "frame"),
    (Shape(100_000_000, 32, 0.002), "NDO", "array"),
    (Shape(100_000_000, 32, 0.002), "LeafSMOTE", "array"),
)
HEADER = [
    *("Sampler", "Shape, float32", "Input", "Class", "Output"),
    *("Read input", "Fit", "Read output", "Peak of a worker"),
]


@contextmanager
def local_client(n_workers, memory_limit):
    """Worker processes of one thread each, which listen only on the loopback interface."""
    from distributed import Client, LocalCluster

    with (
        LocalCluster(
            n_workers=n_workers,
            threads_per_worker=1,
            memory_limit=memory_limit,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
        ) as cluster,
        Client(cluster) as client,
    ):
        client.wait_for_workers(n_workers)
        yield client


def generate(shape, container):
    """X and y, whose partitions are made again whenever they are read."""
    import dask.array as da

    rng, rows = da.random.default_rng(0), min(PARTITION_ROWS, shape.rows // 4)
    y = (rng.random(shape.rows, chunks=rows) < shape.minority_share).astype(np.int8)
    X = rng.random((shape.rows, shape.columns), np.float32, chunks=(rows, -1)) + y[:, None]
    return (X, y) if container == "array" else (X.to_dask_dataframe(), y.to_dask_dataframe())


def summarise(X, y):
    """One pass over every cell: the rows, those of class 1, and the cells that are at least 1."""
    import dask

    n_rows, minority, high = dask.compute((y >= 0).sum(), (y == 1).sum(), (X >= 1).sum().sum())
    return int(n_rows), int(minority), int(high)


def timed(function, *arguments):
    start = perf_counter()
    return function(*arguments), perf_counter() - start


def measure(client, shape, name, container):
    from gpusmote.dask import fit_resample

    X, y = generate(shape, container)
    workers = set(client.nthreads())
    (_, minority, _), reading = timed(summarise, X, y)
    resampled, fitting = timed(fit_resample, getattr(gpusmote, name)(random_state=0), X, y)
    (n_rows, n_minority, high), writing = timed(summarise, *resampled)

    if not n_rows == 2 * n_minority == 2 * (shape.rows - minority):
        raise WrongResultError(f"{name}: the classes are not balanced")
    if not 0.8 < high / (n_minority * shape.columns) <= 1:  # the class lies between 1 and 2
        raise WrongResultError(f"{name}: the new rows are not like their class")
    peaks = client.run(resident_bytes)
    if set(peaks) != workers:
        raise WrongResultError(f"{name}: a worker was restarted")
    return (
        name,
        f"{shape.rows:,} x {shape.columns}, {container}",
        *(report.megabytes(rows * shape.columns * 4) for rows in (shape.rows, minority, n_rows)),
        *(f"{seconds:.1f} s" for seconds in (reading, fitting, writing)),
        report.megabytes(max(highest for _, highest in peaks.values())),
    )


def measure_on_a_new_cluster(shape, name, container):
    """A process's highest mark cannot be lowered again, so each case needs its own workers."""
    with local_client(WORKERS, WORKER_BYTES) as client:
        return measure(client, shape, name, container)


def main(arguments=None):
    names = sorted({name for _, name, _ in CASES})
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samplers", nargs="+", choices=names, default=names)
    parser.add_argument("--small", action="store_true", help="a tiny shape, as a trial run")
    options = parser.parse_args(arguments)

    print(report.hardware("dask", "distributed"))
    print(f"{WORKERS} workers, each limited to {report.megabytes(WORKER_BYTES)}.")
    print("Every pass generates the input again. Peak is resident memory, imports included.")
    rows = (
        measure_on_a_new_cluster(SMALL if options.small else shape, name, container)
        for shape, name, container in CASES
        if name in options.samplers
    )
    report.print_table(HEADER, rows)


if __name__ == "__main__":
    main()
