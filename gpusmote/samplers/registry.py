"""Every sampler, by its short name. The command line, the tests and the docs read this."""

from gpusmote.core.sampler import BaseSampler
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

SAMPLERS: dict[str, type[BaseSampler]] = {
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
}
