"""Oversampling of imbalanced data, on the GPU or the CPU."""

from gpusmote.classifier import ResampledClassifier
from gpusmote.samplers.asuwo import ASUWO
from gpusmote.samplers.borderline import ADASYN, SVMSMOTE, BorderlineSMOTE
from gpusmote.samplers.fast_smote import FastSMOTE, fast_smote
from gpusmote.samplers.geometric import GeometricSMOTE
from gpusmote.samplers.jitter import NDO, RandomOverSampler
from gpusmote.samplers.kmeans import KMeansSMOTE
from gpusmote.samplers.leaf import LeafSMOTE
from gpusmote.samplers.nominal import SMOTEN, SMOTENC
from gpusmote.samplers.rough_set import SMOTERSB
from gpusmote.samplers.safe_level import LNSMOTE, SafeLevelSMOTE
from gpusmote.samplers.smote import SMOTE, SMOTESF, FarthestSMOTE

__version__ = "0.1.0"

__all__ = [
    "ADASYN",
    "ASUWO",
    "LNSMOTE",
    "NDO",
    "SMOTE",
    "SMOTEN",
    "SMOTENC",
    "SMOTERSB",
    "SMOTESF",
    "SVMSMOTE",
    "BorderlineSMOTE",
    "FarthestSMOTE",
    "FastSMOTE",
    "GeometricSMOTE",
    "KMeansSMOTE",
    "LeafSMOTE",
    "RandomOverSampler",
    "ResampledClassifier",
    "SafeLevelSMOTE",
    "fast_smote",
]
