"""Cross-validating a model with and without resampling, on the same folds."""

import numbers
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from sklearn import model_selection
from sklearn.metrics import get_scorer, make_scorer
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.parallel import Parallel, delayed

from gpusmote._utils.progress import progress
from gpusmote._utils.warnings import warn
from gpusmote.backends import HostArray, to_host
from gpusmote.containers import open_labels
from gpusmote.core import parameters
from gpusmote.core.random import RandomState, key_from
from gpusmote.reports import candidates
from gpusmote.reports.candidates import BASELINE, RATIOS, THRESHOLD, Candidate
from gpusmote.reports.comparison import Comparison
from gpusmote.reports.scores import SECONDS, TITLES, Scorer

Fold = tuple[HostArray, HostArray]

FOLDS, SHUFFLES = 5, 2


def compare(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    samplers: Iterable[Any] | Mapping[str, Any] | None = None,
    ratios: Sequence[float] | None = None,
    scoring: Any = "average_precision",
    cv: Any = None,
    groups: Any = None,
    n_jobs: int | None = None,
    random_state: RandomState = 0,
) -> Comparison:
    """Find out whether resampling helps your model.

    It is cross-validated with no resampling, with class weights, with a tuned threshold and with
    each sampler. All get the same folds, and only the training rows of a fold are resampled.

    Parameters
    ----------
    estimator : classifier
        Your model or pipeline, with ``predict_proba`` or ``decision_function``.
    X, y
        The table and its class labels, as the estimator takes them.
    samplers : list, dict of names, or None, default=None
        None means CrossoverSMOTE, LeafSMOTE and SMOTE. imbalanced-learn's samplers work too.
    ratios : list of float or None, default=None
        Try each sampler with each as its ``sampling_strategy``. None means 0.5 and 1.0 for the
        default samplers, and leaves yours as they are.
    scoring : str or scorer, default="average_precision"
        What the advice rests on: "average_precision", "roc_auc", "balanced_accuracy", "f1",
        "brier", or any scorer of scikit-learn's.
    cv : int, splitter, iterable of splits or None, default=None
        None means two shuffles of five stratified folds.
    groups : array or None, default=None
        Rows of one group, such as a customer, are never on both sides of a fold.
    n_jobs : int or None, default=None
        Fits to run at once, as in scikit-learn.
    random_state : int, RandomState, Generator or None, default=0
        Shuffles the folds, and seeds the samplers that have no seed.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> X, y = np.random.default_rng(0).normal(size=(300, 3)), np.arange(300) < 60
    >>> compare(LogisticRegression(), X, y, cv=3).advice
    'Do not resample: no sampler gives a clearly better average precision.'
    """
    parameters.RANDOM_STATE.check("random_state", random_state)
    if not hasattr(estimator, "fit"):
        raise ValueError("estimator must be a classifier. The order is compare(estimator, X, y).")
    seed, labels = key_from(random_state) % 2**32, open_labels(y, None)
    classes, sizes = np.array(list(labels.counts)), np.array(list(labels.counts.values()))
    if len(classes) < 2:
        raise ValueError("y has only one class, so there is nothing to compare.")
    y = classes[to_host(labels.class_indices())]
    folds = _folds(cv, X, y, groups, seed, int(sizes.min()))

    name = scoring if isinstance(scoring, str) else getattr(scoring, "__name__", "Your score")
    extras = {} if scoring in list(TITLES)[:-1] else {name: get_scorer(scoring)}
    scorer = Scorer(classes if len(classes) > 2 else classes[::-1][[sizes[::-1].argmin()]], extras)
    if samplers is None:
        samplers = candidates.default_samplers()
        ratios = [r for r in RATIOS if r > sizes.min() / sizes.max()] if ratios is None else ratios
    tried = candidates.simple_candidates(estimator, _threshold_scoring(scoring, scorer), seed)
    tried |= candidates.sampler_candidates(estimator, samplers, ratios, seed)

    failures = {THRESHOLD: "a threshold needs two classes."} if len(classes) > 2 else {}
    runnable = {name: candidate for name, candidate in tried.items() if name not in failures}
    scores, more_failures = _cross_validate(runnable, X, y, folds, scorer, n_jobs)
    test_share = float(np.mean([len(test) / len(train) for train, test in folds]))
    classifiers = {name: candidate.classifier for name, candidate in tried.items()}
    return Comparison(scores, failures | more_failures, classifiers, name, test_share)


def _folds(cv: Any, X: Any, y: HostArray, groups: Any, seed: int, fewest: int) -> list[Fold]:
    """Those with every class on both sides, since the others cannot be scored."""
    splitters = [cv]
    if cv is None or isinstance(cv, numbers.Integral):
        n_folds, n_shuffles = (FOLDS, SHUFFLES) if cv is None else (int(cv), 1)
        if fewest < n_folds:
            raise ValueError(f"The rarest class has {fewest} row(s), too few for {n_folds} folds.")
        kind = (
            model_selection.StratifiedKFold
            if groups is None
            else model_selection.StratifiedGroupKFold
        )
        splitters = [
            kind(n_folds, shuffle=True, random_state=seed ^ at) for at in range(n_shuffles)
        ]
    n_classes = len(np.unique(y))
    every = [
        fold for own in splitters for fold in model_selection.check_cv(own).split(X, y, groups)
    ]
    folds = [fold for fold in every if all(len(np.unique(y[side])) == n_classes for side in fold)]
    if len(folds) < 2:
        raise ValueError("An interval needs two or more folds with every class on both sides.")
    if len(folds) < len(every):
        warn(f"{len(every) - len(folds)} of {len(every)} folds lack a class, and are left out.")
    return folds


def _threshold_scoring(scoring: Any, scorer: Scorer) -> Any:
    """The user's score where a threshold can change it, and otherwise balanced accuracy."""
    if scoring == "f1":
        return make_scorer(scorer.f1)
    own = next(iter(scorer.extras.values()), None)
    return own if "response_method='predict'" in repr(own) else "balanced_accuracy"


def _cross_validate(
    tried: Mapping[str, Candidate],
    X: Any,
    y: HostArray,
    folds: list[Fold],
    scorer: Scorer,
    n_jobs: int | None,
) -> tuple[dict[str, dict[str, HostArray]], dict[str, str]]:
    """Each candidate's scores by fold, and the reasons of those that failed."""
    tasks = [(name, fold) for name in tried for fold in folds]
    found: dict[str, list[dict[str, float]]] = {name: [] for name in tried}
    failures, messages = {}, set()
    with progress("comparing") as report:
        outcomes = Parallel(n_jobs, return_as="generator")(
            delayed(_score_fold)(tried[name], X, y, fold, scorer, name == BASELINE)
            for name, fold in tasks
        )
        for done, ((name, _), (outcome, said)) in enumerate(zip(tasks, outcomes, strict=True), 1):
            if isinstance(outcome, str):
                failures[name] = outcome
            else:
                found[name].append(outcome)
            messages |= said
            report(done / len(tasks))
    for message in sorted(messages):
        warn(message)
    scores = {
        name: {score: np.array([fold[score] for fold in own]) for score in own[0]}
        for name, own in found.items()
        if name not in failures
    }
    return scores, failures


def _score_fold(
    candidate: Candidate, X: Any, y: HostArray, fold: Fold, scorer: Scorer, must_run: bool
) -> tuple[dict[str, float] | str, set[str]]:
    """The scores or the reason for a failure, and any warnings, so that each is given once."""
    weights = {}
    if candidate.weights_parameter:
        weights[candidate.weights_parameter] = compute_sample_weight("balanced", y, indices=fold[0])
    with warnings.catch_warnings(record=True) as caught:
        try:
            found = model_selection.cross_validate(
                candidate.classifier,
                X,
                y,
                cv=[fold],
                scoring=scorer,
                params=weights,
                error_score="raise",
            )
        except Exception as error:
            if must_run:
                raise
            return " ".join(f"{type(error).__name__}: {error}".split()), set()
    scores = {
        name.removeprefix("test_"): v[0] for name, v in found.items() if name.startswith("test_")
    }
    return scores | {SECONDS: found["fit_time"][0]}, {str(warning.message) for warning in caught}
