"""Every sampler, for the tests that all must pass, and data to give them."""

from typing import Any, NamedTuple

import numpy as np
import pytest
from sklearn.base import clone

import gpusmote


class Entry(NamedTuple):
    name: str
    prototype: Any
    bounded: bool = True  # new values stay within the class's range
    bit_exact: bool = False  # between the CPU and a GPU
    sparse: bool = False
    votes: bool = False  # categories are chosen among neighbours, not taken from the donor

    def make(self, **parameters):
        return clone(self.prototype).set_params(**{"random_state": 0, **parameters})


SAMPLERS = [
    Entry("FastSMOTE", gpusmote.FastSMOTE(), bit_exact=True),
    Entry("RandomOverSampler", gpusmote.RandomOverSampler(), bit_exact=True, sparse=True),
    Entry("shrinkage", gpusmote.RandomOverSampler(shrinkage=0.5), bounded=False),
    Entry("NDO", gpusmote.NDO(), bounded=False),
    Entry("LeafSMOTE", gpusmote.LeafSMOTE(), bounded=False),
    Entry("SMOTE", gpusmote.SMOTE(), sparse=True),
    Entry("SMOTE per cell", gpusmote.SMOTE(gap="feature"), sparse=True),
    Entry("BorderlineSMOTE", gpusmote.BorderlineSMOTE(), sparse=True),
    Entry(
        "borderline-2", gpusmote.BorderlineSMOTE(kind="borderline-2"), bounded=False, sparse=True
    ),
    Entry("ADASYN", gpusmote.ADASYN(), sparse=True),
    Entry("KMeansSMOTE", gpusmote.KMeansSMOTE(), sparse=True),
    Entry("SVMSMOTE", gpusmote.SVMSMOTE(), bounded=False, sparse=True),
    Entry("SMOTENC", gpusmote.SMOTENC(), sparse=True, votes=True),
    Entry("SMOTEN", gpusmote.SMOTEN(), sparse=True, votes=True),
    Entry("SafeLevelSMOTE", gpusmote.SafeLevelSMOTE(), sparse=True),
    Entry("LNSMOTE", gpusmote.LNSMOTE(), bounded=False, sparse=True),
    Entry("SMOTERSB", gpusmote.SMOTERSB()),
    Entry("FarthestSMOTE", gpusmote.FarthestSMOTE(), sparse=True),
    Entry("GeometricSMOTE", gpusmote.GeometricSMOTE(), bounded=False),
    Entry("SMOTESF", gpusmote.SMOTESF()),
    Entry("ASUWO", gpusmote.ASUWO()),
]


def samplers(condition=lambda entry: True):
    """Parametrize a test's ``entry`` argument."""
    chosen = [entry for entry in SAMPLERS if condition(entry)]
    return pytest.mark.parametrize("entry", chosen, ids=[entry.name for entry in chosen])


def imbalanced(counts=(120, 40, 25), width=4, dtype=np.float64, seed=0):
    """Overlapping normal classes in shuffled order."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.repeat(np.arange(len(counts)), counts))
    return (rng.normal(size=(len(y), width)) + 0.8 * (y[:, None] % 3)).astype(dtype), y


def same_bits(first, second):
    same_kind = first.dtype == second.dtype and first.shape == second.shape
    return same_kind and first.tobytes() == second.tobytes()
