import numpy as np
import pandas as pd
import pytest

from gpusmote.excerpts import fit_excerpt, rows_needed, telling_rows
from gpusmote.problem import Excerpt
from tests.catalogue import imbalanced, samplers


@samplers(lambda entry: not entry.prototype._reads_all_rows)
@pytest.mark.parametrize("container", ["frame", "integers"])
def test_an_excerpt_gives_the_rows_of_the_whole(entry, container):
    values, y = imbalanced((900, 3000, 40, 25))
    row = np.arange(len(y))
    lone = np.flatnonzero(y == 1)[[1234, 2345, 2900]]  # each alone decides a column's kind
    X = pd.DataFrame(values, columns=list("abcd")).assign(
        count=np.where(row == lone[0], 2, row % 2),
        flag=row % 2,
        day=pd.to_datetime(row % 9 * 86_400 + (row == lone[1]), unit="s", utc=True),
        time=pd.to_datetime(row * 1000 + (row == lone[2]), unit="ms"),
    )
    X = X if container == "frame" else X[["count", "flag"]].to_numpy()
    strategy = {2: 100, 3: 100}
    sampler = entry.make(sampling_strategy=strategy)

    rows = rows_needed(sampler, [np.flatnonzero(y == label) for label in strategy], len(y))
    for first in range(0, len(y), 1000):
        piece = slice(first, first + 1000)
        rows = np.union1d(rows, first + telling_rows(sampler, X[piece], y[piece]))
    assert len(rows) < 1200
    fit_excerpt(sampler, X.take(rows, axis=0), y[rows], Excerpt(rows, np.bincount(y).tolist()))

    expected = entry.make(sampling_strategy=strategy).fit(X, y).sample()[0]
    pd.testing.assert_frame_equal(
        *map(pd.DataFrame, (sampler.sample()[0], expected)), check_exact=True
    )
