"""The ways to call a sampler, each beside the shortest route to the same result with the peer.

An interface takes a method, X, y and a scratch folder. It gives the two calls, each of which
returns the number of rows that it made, the original ones included.
"""

import contextlib
import io
from functools import partial

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from bench.common.checks import require

BATCH_ROWS = 4096
PARTITIONS = 4


def _frame(X):
    return pd.DataFrame(X).add_prefix("x")


def _rows(sampler, X, y):
    return sampler.fit_resample(X, y)[0].shape[0]


def _taken_by_both(convert):
    def calls(method, X, y, folder):
        X = convert(X)
        return partial(_rows, method.ours, X, y), partial(_rows, method.peer, X, y)

    return calls


def _converted_for_the_peer(there, back):
    def calls(method, X, y, folder):
        X = there(X)
        return (
            partial(_rows, method.ours, X, y),
            lambda: there(method.peer.fit_resample(back(X), y)[0]).shape[0],
        )

    return calls


def _polars(X):
    import polars as pl

    return pl.from_numpy(X)


def _arrow(X):
    import pyarrow as pa

    return pa.table({f"x{at}": column for at, column in enumerate(X.T)})


def _torch(X):
    import torch

    return torch.from_numpy(X)


def _sparse(X):
    """Each value in one of 20 columns of its own."""
    columns = np.arange(X.shape[1]) * 20 + np.random.default_rng(0).integers(20, size=X.shape)
    starts = np.arange(0, X.size + 1, X.shape[1], np.int32)
    return csr_array((X.ravel(), columns.ravel().astype(np.int32), starts))


def _batches(method, X, y, folder):
    def ours():
        batches = method.ours.fit(X, y).iter_samples(BATCH_ROWS)
        return len(X) + sum(len(rows) for rows, _ in batches)

    return ours, partial(_rows, method.peer, X, y)


def _command_line(method, X, y, folder):
    from gpusmote import cli

    source, target = folder / "in.parquet", folder / "out.parquet"
    _frame(X).assign(y=y).to_parquet(source)

    def ours():
        arguments = ["resample", source, target, "--target", "y", "--force", *method.arguments]
        with contextlib.redirect_stderr(io.StringIO()) as said:
            status = cli.main([*map(str, arguments), "--quiet"])
        require(status == 0, "the command", said.getvalue())
        return _rows_in(target)

    def peer():
        table = pd.read_parquet(source)
        X_res, y_res = method.peer.fit_resample(table.drop(columns="y"), table.y)
        X_res.assign(y=y_res).to_parquet(target)
        return _rows_in(target)

    return ours, peer


def _rows_in(path):
    from pyarrow.parquet import read_metadata

    return read_metadata(path).num_rows


def _dask(method, X, y, folder):
    import dask
    import dask.array as da

    from gpusmote.dask import fit_resample

    rows = -(-len(X) // PARTITIONS)
    X, y = da.from_array(X, (rows, -1)), da.from_array(y, rows)
    return (
        lambda: len(dask.compute(*fit_resample(method.ours, X, y))[0]),
        lambda: _rows(method.peer, *dask.compute(X, y)),
    )


INTERFACES = {
    "C array": _taken_by_both(np.ascontiguousarray),
    "Fortran array": _taken_by_both(np.asfortranarray),
    "pandas": _taken_by_both(_frame),
    "polars": _converted_for_the_peer(_polars, np.asarray),
    "Arrow": _converted_for_the_peer(_arrow, np.asarray),
    "torch": _converted_for_the_peer(_torch, lambda tensor: tensor.numpy()),
    "sparse": _taken_by_both(_sparse),
    "batches": _batches,
    "command line": _command_line,
    "Dask": _dask,
}
