"""Oversampling of imbalanced data, on the GPU or the CPU."""

from gpusmote.samplers.fast_smote import FastSMOTE, fast_smote
from gpusmote.samplers.jitter import NDO, RandomOverSampler

__version__ = "0.1.0"

__all__ = ["NDO", "FastSMOTE", "RandomOverSampler", "fast_smote"]
