"""The samplers, for the tests that all of a kind must pass, and data to give them."""

from typing import Any, NamedTuple

import numpy as np
import pytest
from sklearn.base import clone

from gpusmote.core.capabilities import Targets
from gpusmote.core.sampler import OverSampler
from gpusmote.samplers.registry import SAMPLERS as REGISTRY

FOR_CLASSES = {
    n: kind for n, kind in REGISTRY.items() if kind().capabilities.targets is Targets.CLASSES
}
OVER = {name: kind for name, kind in FOR_CLASSES.items() if issubclass(kind, OverSampler)}


class Entry(NamedTuple):
    name: str
    prototype: Any

    @property
    def can(self):
        return self.prototype.capabilities

    @property
    def mixes(self):
        """Whether cells that are not synthesised may come from another row than the donor."""
        return self.can.votes or self.name == "CrossoverSMOTE"

    def make(self, **parameters):
        return clone(self.prototype).set_params(**{"random_state": 0, **parameters})


SAMPLERS = [
    *(Entry(sampler.__name__, sampler()) for sampler in OVER.values()),
    Entry("shrinkage", REGISTRY["random"](shrinkage=0.5)),
    Entry("unclipped NDO", REGISTRY["ndo"](clip=False)),
    Entry("SMOTE per cell", REGISTRY["smote"](gap="feature")),
    Entry("borderline-2", REGISTRY["borderline"](kind="borderline-2")),
]
DROPPING = [
    kind(random_state=0) if hasattr(kind(), "random_state") else kind()
    for name, kind in FOR_CLASSES.items()
    if name not in OVER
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
