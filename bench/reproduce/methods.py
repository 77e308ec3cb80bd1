"""The paper's methods as this library's samplers, with the figures that it gives for them."""

from typing import NamedTuple

import numpy as np

import gpusmote
from gpusmote import FastSMOTE


class Method(NamedTuple):
    sampler: object
    scores: tuple[float, float, float] | None = None  # Table 3: CART, KNN, naive Bayes
    seconds: float | None = None  # Table 4: the sum over the 66 sets


def _on_cpu(name, **parameters):
    return getattr(gpusmote, name)(random_state=0, device="cpu", **parameters)


def _published(name, **parameters):
    """With none of the library's care for ranges, whole numbers and flags."""
    sampler = _on_cpu(name, continuous_features="all", **parameters)
    return sampler.set_params(clip=False) if "clip" in sampler.get_params() else sampler


class AsPrinted(FastSMOTE):
    """Algorithm 2 to the letter: it adds both gaps, so no value is below the mode."""

    def fit_resample(self, X, y):
        X_res, y_res = super().fit_resample(X, y)
        for label, mode in self.mode_.items():
            is_new = (np.arange(len(y_res)) >= len(y)) & (y_res == label)
            X_res[is_new] = mode + np.abs(X_res[is_new] - mode)
        return X_res, y_res


# Parameters follow the paper's description of a method wherever it gives one.
IN_THE_PAPER = {
    "Fast-SMOTE": Method(_published("FastSMOTE"), (0.801, 0.822, 0.772), 0.0754),
    "NDO": Method(_published("NDO"), (0.817, 0.853, 0.786), 0.1522),
    "SMOTE": Method(_published("SMOTE", gap="feature"), (0.825, 0.857, 0.808), 1.3955),
    "Borderline": Method(_published("BorderlineSMOTE"), (0.807, 0.842, 0.775), 0.4553),
    "SafeLevel": Method(_published("SafeLevelSMOTE"), (0.808, 0.822, 0.776), 8.7356),
    "LNE": Method(_published("LNSMOTE"), (0.814, 0.836, 0.802), 3.3823),
    "S-RSB*": Method(_published("SMOTERSB"), (0.824, 0.857, 0.807), 96.2835),
    "K-Means-S": Method(_published("KMeansSMOTE"), (0.802, 0.789, 0.755), 1.5021),
    "Farthest-S": Method(_published("FarthestSMOTE"), (0.819, 0.840, 0.801), 1.3391),
    "G-SMOTE": Method(
        _published("GeometricSMOTE", truncation_factor=0), (0.798, 0.8, 0.731), 0.5366
    ),
    "S-SF": Method(_published("SMOTESF"), (0.821, 0.854, 0.808), 0.5696),
}
TIMED = IN_THE_PAPER | {
    "A-SUWO": Method(_published("ASUWO")),
    "LeafSMOTE": Method(_on_cpu("LeafSMOTE")),
    "Random copies": Method(_published("RandomOverSampler")),
}
SCORED = TIMED | {
    "No resampling": Method(None),
    "SMOTE, one gap a row": Method(_published("SMOTE")),
    "Algorithm 2 as printed": Method(AsPrinted(device="cpu", continuous_features="all")),
}
LINEAR = ("NDO", "Fast-SMOTE")  # those that the paper takes to large data
