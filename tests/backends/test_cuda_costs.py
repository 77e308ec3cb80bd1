"""What a call asks of a GPU does not grow with the rows, the classes or a frame's columns."""

import numpy as np
import pytest

from gpusmote import FastSMOTE
from gpusmote.backends import cuda
from gpusmote.backends.cuda import slab
from tests.catalogue import imbalanced, same_bits, samplers
from tests.emulator import ledger

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

ONE_PLAN = ("FastSMOTE", "NDO", "RandomOverSampler")


def table(kind, counts):
    X, y = imbalanced(counts, width=6)
    if kind == "integers":
        return (X * 50).astype(np.int16), y
    if kind == "mixed":  # whole floats, a flag and missing cells
        X[:, 0], X[:, 2], X[::3, 4] = (X[:, 0] * 50).round(), X[:, 2] > 0, np.nan
    return X.astype(np.float32), y


def costs(emulator, sampler, X, y):
    X, y = emulator.put(X), emulator.put(y)
    ledger.reset()
    sampler.fit_resample(X, y)
    return len(ledger.launches), ledger.operands, ledger.synchronizations


@pytest.mark.parametrize("kind", ["integers", "mixed"])
@samplers(lambda entry: entry.name in (*ONE_PLAN, "SMOTE", "LeafSMOTE", "CrossoverSMOTE"))
def test_costs_stop_growing_with_the_new_rows(emulator, entry, kind, monkeypatch):
    monkeypatch.setattr(cuda, "SCRATCH_BYTES", 1000)  # as if the table were huge
    few, many = (costs(emulator, entry.make(), *table(kind, (n, 60))) for n in (700, 2620))
    assert many == few


@pytest.mark.parametrize("kind", ["floats", "integers", "mixed"])
@samplers(lambda entry: entry.name in ONE_PLAN)
def test_costs_do_not_grow_with_the_classes(emulator, entry, kind, monkeypatch):
    monkeypatch.setattr(slab, "SLAB_BYTES", 0)
    few, many = (
        costs(emulator, entry.make(), *table(kind, (40, *range(3, 33))[: n + 1])) for n in (10, 30)
    )
    assert many == few


def test_the_originals_are_on_their_way_before_the_fit(emulator):
    X, y = imbalanced((2100, 100))
    X_res, _ = FastSMOTE(random_state=0).fit_resample(X, y)
    ledger.reset()
    found, _ = emulator.resample(FastSMOTE(random_state=0), np.asfortranarray(X), y)
    names = [launch.name.partition("<")[0] for launch in ledger.launches]
    assert names.count("copy_lines") == 1
    assert names.index("copy_lines") < names.index("select_rows")
    assert same_bits(found, X_res)


def test_parts_of_a_slab_are_zero_and_apart(gpu):
    parts = [gpu.backend.slabs.zeros((n, 3), np.float64) for n in (1, 11, 3000, 3000, 9000, 1)]
    for number, part in enumerate(parts):
        part += number
    assert [np.unique(gpu.get(part)).tolist() for part in parts] == [[n] for n in range(6)]
