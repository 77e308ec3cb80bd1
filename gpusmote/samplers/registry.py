"""Every sampler, by its short name. The command line, the tests and the docs read this."""

from gpusmote.core.composite import Sampler
from gpusmote.samplers.combine import SMOTEENN, SMOTETomek
from gpusmote.samplers.over.asuwo import ASUWO
from gpusmote.samplers.over.borderline import ADASYN, SVMSMOTE, BorderlineSMOTE
from gpusmote.samplers.over.crossover import CrossoverSMOTE
from gpusmote.samplers.over.fast_smote import FastSMOTE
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

SAMPLERS: dict[str, type[Sampler]] = {
    "crossover": CrossoverSMOTE,
    "fast": FastSMOTE,
    "leaf": LeafSMOTE,
    "smote": SMOTE,
    "random": RandomOverSampler,
    "ndo": NDO,
    "farthest": FarthestSMOTE,
    "smotenc": SMOTENC,
    "smoten": SMOTEN,
    "borderline": BorderlineSMOTE,
    "adasyn": ADASYN,
    "svm": SVMSMOTE,
    "kmeans": KMeansSMOTE,
    "geometric": GeometricSMOTE,
    "safe-level": SafeLevelSMOTE,
    "ln": LNSMOTE,
    "rsb": SMOTERSB,
    "sf": SMOTESF,
    "asuwo": ASUWO,
    "smoter": SMOTER,
    "mlsmote": MLSMOTE,
    "random-under": RandomUnderSampler,
    "near-miss": NearMiss,
    "tomek": TomekLinks,
    "enn": EditedNearestNeighbours,
    "repeated-enn": RepeatedEditedNearestNeighbours,
    "all-knn": AllKNN,
    "ncr": NeighbourhoodCleaningRule,
    "smote-enn": SMOTEENN,
    "smote-tomek": SMOTETomek,
}
