"""The ways of treating imbalance that ``compare`` tries, each as a classifier."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from sklearn.base import clone
from sklearn.model_selection import StratifiedKFold, TunedThresholdClassifierCV
from sklearn.pipeline import Pipeline

from gpusmote.models import ResampledClassifier
from gpusmote.samplers.over.crossover import CrossoverSMOTE
from gpusmote.samplers.over.leaf import LeafSMOTE
from gpusmote.samplers.over.smote import SMOTE

BASELINE, WEIGHTS, THRESHOLD = "No resampling", "Class weights", "Tuned threshold"
RATIOS = 0.5, 1.0


class Candidate(NamedTuple):
    classifier: Any
    weights_parameter: str | None = None  # of ``fit``, where the class weights are passed by row


def simple_candidates(estimator: Any, threshold_scoring: Any, seed: int) -> dict[str, Candidate]:
    """What to try before resampling."""
    final, prefix = estimator, ""
    while isinstance(final, Pipeline):
        name, final = final.steps[-1]
        prefix += f"{name}__"
    weighted = Candidate(estimator, f"{prefix}sample_weight")
    if "class_weight" in final.get_params():
        weighted = Candidate(clone(estimator).set_params(**{f"{prefix}class_weight": "balanced"}))
    folds = StratifiedKFold(3, shuffle=True, random_state=seed)
    tuned = TunedThresholdClassifierCV(estimator, scoring=threshold_scoring, cv=folds)
    return {BASELINE: Candidate(estimator), WEIGHTS: weighted, THRESHOLD: Candidate(tuned)}


def default_samplers(**parameters: Any) -> list[Any]:
    return [kind(**parameters) for kind in (CrossoverSMOTE, LeafSMOTE, SMOTE)]


def sampler_candidates(
    estimator: Any,
    samplers: Iterable[Any] | Mapping[str, Any],
    ratios: Sequence[float] | None,
    seed: int,
) -> dict[str, Candidate]:
    """With ``ratios``, each sampler at each of them. One with no seed gets this one."""
    named: Any
    named = samplers.items() if isinstance(samplers, Mapping) else ((None, s) for s in samplers)
    found: dict[str, Candidate] = {}
    for given_name, sampler in named:
        if not hasattr(sampler, "fit_resample") or isinstance(sampler, type):
            raise ValueError(f"samplers must hold samplers, such as SMOTE(). Got {sampler!r}.")
        settings = sampler.get_params()
        seeds = {k: seed for k, v in settings.items() if k.endswith("random_state") and v is None}
        for ratio in [None] if ratios is None else ratios:
            own, name = (
                clone(sampler).set_params(**seeds),
                str(given_name or type(sampler).__name__),
            )
            if ratio is not None:
                own, name = own.set_params(sampling_strategy=ratio), f"{name}, ratio {ratio:g}"
            while name in found or name in (BASELINE, WEIGHTS, THRESHOLD):
                name += "'"
            found[name] = Candidate(ResampledClassifier(own, estimator))
    return found
