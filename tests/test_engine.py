"""The route from chunks to a result."""

from collections import Counter
from functools import reduce
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gpusmote
from gpusmote.containers import open_labels
from gpusmote.containers.summary import ColumnSummary
from gpusmote.core import job as chunked
from gpusmote.core.capabilities import Reads
from gpusmote.core.composite import Sampler
from gpusmote.core.fit import fit
from gpusmote.samplers.registry import SAMPLERS as REGISTRY
from tests.catalogue import SAMPLERS, imbalanced, same_bits
from tests.emulator import ledger

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def test_the_registry_has_every_sampler():
    exported = (getattr(gpusmote, name) for name in gpusmote.__all__)
    samplers = {c for c in exported if isinstance(c, type) and issubclass(c, Sampler)}
    assert samplers == {*REGISTRY.values(), gpusmote.Chain}


@given(
    entry=st.sampled_from([entry for entry in SAMPLERS if entry.can.reads < Reads.TABLE]),
    cuts=st.sets(st.integers(1, 899), max_size=6),
    odd_row=st.integers(0, 899),
)
def test_chunks_give_the_rows_of_the_whole(entry, cuts, odd_row):
    values, y = imbalanced((800, 70, 30))
    is_odd = np.arange(900) == odd_row  # one cell decides these columns' kinds
    X = pd.DataFrame(values).assign(
        count=np.where(is_odd, 2, values[:, 0] > 1),
        whole=values[:, 1].round() + is_odd / 2,
        day=pd.to_datetime(np.arange(900) % 9 * 86_400 + is_odd, unit="s"),
    )
    sampler, chunks = entry.make(), [slice(*ends) for ends in pairwise([0, *sorted(cuts), 900])]
    labels = [open_labels(y[rows], 1) for rows in chunks]
    job = chunked.Job.of(sampler, chunked.merge_counts(own.counts for own in labels))
    held = np.concatenate(
        [
            rows.start + job.rows_to_hold(own, Counter(y[: rows.start].tolist()), Reads.MINORITIES)
            for rows, own in zip(chunks, labels, strict=True)
        ]
    )
    summary = reduce(ColumnSummary.merge, (chunked.summarise(sampler, X[rows]) for rows in chunks))
    result = fit(job, chunked.open_chunk(sampler, X.iloc[held], y[held], summary, held))

    expected, _ = sampler.fit(X, y).sample()
    pd.testing.assert_frame_equal(result.read_new(slice(0, 1500))[0], expected, check_exact=True)
    assert (result.sources(slice(None)) == sampler.sample_indices_).all()


@pytest.mark.parametrize("sampler", [gpusmote.TomekLinks(), gpusmote.SMOTE(random_state=0)])
@given(start=st.integers(0, 400), length=st.integers(0, 400))
def test_any_range_of_a_result_can_be_read(sampler, start, length):
    X, y = imbalanced()
    chunk, rows = chunked.open_chunk(sampler, X, y), slice(start, start + length)
    result = fit(chunked.Job.of(sampler, chunk.labels.counts), chunk)
    for part, whole in zip(result.read(rows, chunk), sampler.fit_resample(X, y), strict=True):
        assert same_bits(part, whole[rows])
    assert (result.sources(rows) == sampler.sample_indices_[rows]).all()


@pytest.mark.parametrize("method", ["fast", "ndo", "random"])
@pytest.mark.parametrize("dtype", [np.float32, np.int32])
def test_launches_do_not_grow_with_the_classes(emulator, method, dtype):
    costs = []
    for n_classes in (12, 120):
        X, y = imbalanced((40, *[20] * n_classes))
        X, y = emulator.put((50 * X).astype(dtype)), emulator.put(y)
        ledger.reset()
        REGISTRY[method]().fit_resample(X, y)
        costs.append((len(ledger.launches), ledger.synchronizations))
    assert costs[0] == costs[1]
