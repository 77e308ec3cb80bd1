"""Oversampling of imbalanced data, on the GPU or the CPU."""

from importlib import import_module
from typing import TYPE_CHECKING

from gpusmote.batches import balanced_batches
from gpusmote.samplers.combine import SMOTEENN, Chain, SMOTETomek
from gpusmote.samplers.over.asuwo import ASUWO
from gpusmote.samplers.over.borderline import ADASYN, SVMSMOTE, BorderlineSMOTE
from gpusmote.samplers.over.crossover import CrossoverSMOTE
from gpusmote.samplers.over.fast_smote import FastSMOTE, fast_smote
from gpusmote.samplers.over.geometric import GeometricSMOTE
from gpusmote.samplers.over.jitter import NDO, RandomOverSampler
from gpusmote.samplers.over.kmeans import KMeansSMOTE
from gpusmote.samplers.over.leaf import LeafSMOTE
from gpusmote.samplers.over.nominal import SMOTEN, SMOTENC
from gpusmote.samplers.over.rough_set import SMOTERSB
from gpusmote.samplers.over.safe_level import LNSMOTE, SafeLevelSMOTE
from gpusmote.samplers.over.smote import SMOTE, SMOTESF, FarthestSMOTE
from gpusmote.samplers.targets.multi_label import MLSMOTE
from gpusmote.samplers.targets.regression import SMOTER
from gpusmote.samplers.under.editing import (
    AllKNN,
    EditedNearestNeighbours,
    RepeatedEditedNearestNeighbours,
)
from gpusmote.samplers.under.near_miss import NearMiss
from gpusmote.samplers.under.neighborhood import NeighbourhoodCleaningRule
from gpusmote.samplers.under.random import RandomUnderSampler
from gpusmote.samplers.under.tomek import TomekLinks

if TYPE_CHECKING:
    from gpusmote.models import ResampledClassifier, ResampledRegressor
    from gpusmote.reports.audit import audit
    from gpusmote.reports.compare import compare
else:
    # These load scikit-learn's metrics and model selection, which would double the import's time.
    _ON_FIRST_USE = {
        "ResampledClassifier": "gpusmote.models",
        "ResampledRegressor": "gpusmote.models",
        "audit": "gpusmote.reports.audit",
        "compare": "gpusmote.reports.compare",
    }

    def __getattr__(name: str) -> object:
        if name not in _ON_FIRST_USE:
            raise AttributeError(f"module 'gpusmote' has no attribute {name!r}")
        return getattr(import_module(_ON_FIRST_USE[name]), name)

    def __dir__() -> list[str]:
        return [*globals(), *_ON_FIRST_USE]


__version__ = "0.1.0"

__all__ = [
    "ADASYN",
    "ASUWO",
    "LNSMOTE",
    "MLSMOTE",
    "NDO",
    "SMOTE",
    "SMOTEENN",
    "SMOTEN",
    "SMOTENC",
    "SMOTER",
    "SMOTERSB",
    "SMOTESF",
    "SVMSMOTE",
    "AllKNN",
    "BorderlineSMOTE",
    "Chain",
    "CrossoverSMOTE",
    "EditedNearestNeighbours",
    "FarthestSMOTE",
    "FastSMOTE",
    "GeometricSMOTE",
    "KMeansSMOTE",
    "LeafSMOTE",
    "NearMiss",
    "NeighbourhoodCleaningRule",
    "RandomOverSampler",
    "RandomUnderSampler",
    "RepeatedEditedNearestNeighbours",
    "ResampledClassifier",
    "ResampledRegressor",
    "SMOTETomek",
    "SafeLevelSMOTE",
    "TomekLinks",
    "audit",
    "balanced_batches",
    "compare",
    "fast_smote",
]
