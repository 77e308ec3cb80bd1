"""Oversampling of imbalanced data, on the GPU or the CPU."""

from gpusmote.classifier import ResampledClassifier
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
    "CrossoverSMOTE",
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
