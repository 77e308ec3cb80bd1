"""Models that resample inside ``fit``, and so never see synthetic rows when they are scored."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, RegressorMixin, clone
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import Tags, get_tags
from sklearn.utils.metadata_routing import UNUSED, MetadataRouter, MethodMapping, process_routing
from sklearn.utils.validation import check_is_fitted

from gpusmote.backends import Array, to_host
from gpusmote.containers import take_rows
from gpusmote.containers.wrappers import unwrap
from gpusmote.core.base import Method, only_if
from gpusmote.core.capabilities import Targets
from gpusmote.core.parameters import integer
from gpusmote.core.random import key_from

ROUTED = ("fit", "predict", "predict_proba", "predict_log_proba", "decision_function", "score")
SCORES = ("predict_proba", "decision_function")


def _if_the_estimator_has_it(method: Method) -> Method:
    def has_it(self: Any) -> bool:
        return hasattr(getattr(self, "estimators_", [self.estimator])[0], method.__name__)

    return only_if(has_it)(method)


class ResampledModel(MetaEstimatorMixin):
    """What the classifier and the regressor share. It comes first, so that its ``score`` stands."""

    _kind: ClassVar[str]
    _metric: ClassVar[Callable[..., float]]
    # The estimator asks for weights, and this only hands them on.
    __metadata_request__fit: ClassVar = {"sample_weight": UNUSED}
    __metadata_request__score: ClassVar = {"sample_weight": UNUSED}

    def __init__(self, sampler: Any, estimator: Any, n_estimators: int = 1) -> None:
        self.sampler = sampler
        self.estimator = estimator
        self.n_estimators = n_estimators

    def fit(self, X: Any, y: Any, sample_weight: Any = None, **fit_params: Any) -> Self:
        """Resample, then fit the estimator, once for each model.

        A new row takes its donor's ``sample_weight``, and its donor's entry of any other array
        with one entry per row, such as ``init_score``. Other parameters pass unchanged.
        """
        self._check(y)
        params = self._routed("fit", fit_params, sample_weight)
        self.estimators_ = [self._fit_one(at, X, y, params) for at in range(self.n_estimators)]
        self._has_label_matrix = np.prod(_shape(y)[1:]) > 1
        return self

    def predict(self, X: Any, **params: Any) -> Any:
        return self._mean("predict", X, self._routed("predict", params))

    @_if_the_estimator_has_it
    def score(self, X: Any, y: Any, sample_weight: Any = None, **params: Any) -> Any:
        """The estimator's own score. For several models, the accuracy or R² of their average."""
        params = self._routed("score", params, sample_weight)
        if len(self._fitted()) == 1:
            return self.estimator_.score(X, y, **params)
        params = {name: to_host(_array(value)) for name, value in params.items()}
        return self._metric(to_host(_array(y)), to_host(_array(self.predict(X))), **params)

    @property
    def estimator_(self) -> Any:
        if len(self._fitted()) > 1:
            raise AttributeError("There are several fitted models, which are in estimators_.")
        return self.estimators_[0]

    @property
    def n_features_in_(self) -> Any:
        return self._fitted()[0].n_features_in_

    @property
    def feature_names_in_(self) -> Any:
        return self._fitted()[0].feature_names_in_

    def get_metadata_routing(self) -> MetadataRouter:
        """Each method hands the estimator's method of that name what it asks for."""
        mapping = MethodMapping()
        for method in ROUTED:
            mapping.add(caller=method, callee=method)
        router = MetadataRouter(owner=type(self).__name__)
        return router.add(estimator=self.estimator, method_mapping=mapping)

    @property
    def _resamples(self) -> bool:
        return self.sampler not in (None, "passthrough")

    def _check(self, y: Any) -> None:
        name = type(self).__name__
        if self._resamples and not hasattr(self.sampler, "fit_resample"):
            raise ValueError(
                "sampler must be None, 'passthrough' or have fit_resample, which "
                f"{type(self.sampler).__name__} lacks. The order is {name}(sampler, estimator)."
            )
        if not hasattr(self.estimator, "fit") or not hasattr(self.estimator, "predict"):
            raise ValueError(
                f"estimator must be a {self._kind}, not {type(self.estimator).__name__}."
            )
        integer(1).check("n_estimators", self.n_estimators)
        if y is None:
            raise ValueError(f"{name} requires y to be passed, but the target y is None.")

    def _fit_one(self, place: int, X: Any, y: Any, params: dict[str, Any]) -> Any:
        if self._resamples:  # in a call of its own, which frees the sampler's memory
            X, y, params = _resampled(_reseeded(self.sampler, place), X, y, params)
        estimator = _reseeded(self.estimator, place)
        estimator.fit(X, y, **params)
        return estimator

    def _routed(self, method: str, params: dict[str, Any], weights: Any = None) -> dict[str, Any]:
        params = params if weights is None else params | {"sample_weight": weights}
        if not get_config()["enable_metadata_routing"]:
            return params
        return dict(process_routing(self, method, **params).estimator[method])

    def _mean(self, method: str, X: Any, params: dict[str, Any]) -> Any:
        models = self._fitted()
        total = getattr(models[0], method)(X, **params)
        if len(models) == 1:
            return total
        answers = (getattr(model, method)(X, **params) for model in models[1:])
        if isinstance(total, list | tuple):  # with an array for each label
            parts = zip(total, *answers, strict=True)
            return type(total)(sum(part) / len(models) for part in parts)
        return sum(answers, start=total * 1.0) / len(models)

    def _fitted(self) -> list[Any]:
        check_is_fitted(self)
        return self.estimators_

    def __sklearn_tags__(self) -> Tags:
        """It accepts the input that all its parts do."""
        tags = super().__sklearn_tags__()
        parts = [self.estimator, self.sampler] if self._resamples else [self.estimator]
        if not all(hasattr(part, "__sklearn_tags__") for part in parts):
            return tags
        each = list(map(get_tags, parts))
        for name in ("sparse", "allow_nan", "categorical", "string"):
            setattr(tags.input_tags, name, all(getattr(own.input_tags, name) for own in each))
        tags.input_tags.positive_only = each[0].input_tags.positive_only
        tags.non_deterministic = each[0].non_deterministic
        tags.target_tags.multi_output = each[0].target_tags.multi_output and not self._resamples
        if each[0].classifier_tags:
            tags.classifier_tags = replace(each[0].classifier_tags, multi_label=False)
        return tags


class ResampledClassifier(ResampledModel, ClassifierMixin, BaseEstimator):
    """Fit ``estimator`` on the output of ``sampler``, and predict on rows as they are given.

    Resampling inflates the probabilities of the classes that it grows. Where they matter, wrap
    this in :class:`~sklearn.calibration.CalibratedClassifierCV`.

    Parameters
    ----------
    sampler : object with ``fit_resample``, None or "passthrough"
        A clone is used and then dropped, since a fitted sampler holds training rows. The last two
        mean no resampling.
    estimator : classifier
        It gets the same kind of container that ``fit`` does, on the same device.
    n_estimators : int, default=1
        Average this many models, each fitted on a fresh resample. The first has every
        ``random_state`` in the sampler and the estimator as given, and the others derive theirs.

    Attributes
    ----------
    estimators_ : list
        The fitted clones.
    estimator_ : classifier
        The fitted clone, if there is only one.
    classes_, n_features_in_, feature_names_in_
        The fitted estimator's, where it has them.

    References
    ----------
    Wang and Yao (2009). Diversity analysis on imbalanced data sets by using ensemble models. IEEE
    Symposium on Computational Intelligence and Data Mining.

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> from gpusmote import FastSMOTE
    >>> X, y = np.arange(10.0).reshape(-1, 1), np.array([0] * 8 + [1] * 2)
    >>> model = ResampledClassifier(FastSMOTE(random_state=0), LogisticRegression())
    >>> model.fit(X, y).predict([[1.0], [9.0]])
    array([0, 1])
    """

    _kind, _metric = "classifier", staticmethod(accuracy_score)

    def predict(self, X: Any, **params: Any) -> Any:
        """Several models average their probabilities, or else their scores, or else vote."""
        models, params = self._fitted(), self._routed("predict", params)
        if len(models) == 1:
            return models[0].predict(X, **params)
        if self._has_label_matrix:
            own = self.classes_ if isinstance(self.classes_, list) else []  # of each column
            if any(set(classes.tolist()) - {0, 1} for classes in own):
                raise ValueError("Several models can vote on a matrix y only if it holds 0 and 1.")
            return (self._mean("predict", X, params) > 0.5).astype(np.int64)
        classes = self.classes_
        if method := next((name for name in SCORES if hasattr(self, name)), None):
            scores = _array(self._mean(method, X, params))
            best = scores.argmax(axis=1) if scores.ndim == 2 else (scores > 0).astype(np.int64)
        else:
            labels = to_host(_array(classes))
            answers = (to_host(_array(model.predict(X, **params))) for model in models)
            best = np.argmax(sum(answer[:, None] == labels for answer in answers), axis=1)
        return take_rows(classes, best, len(classes), "classes_")

    @_if_the_estimator_has_it
    def predict_proba(self, X: Any, **params: Any) -> Any:
        return self._mean("predict_proba", X, self._routed("predict_proba", params))

    @_if_the_estimator_has_it
    def predict_log_proba(self, X: Any, **params: Any) -> Any:
        params = self._routed("predict_log_proba", params)
        if len(self._fitted()) == 1:
            return self.estimator_.predict_log_proba(X, **params)
        mean = self._mean("predict_proba", X, params)
        return list(map(np.log, mean)) if isinstance(mean, list) else np.log(mean)

    @_if_the_estimator_has_it
    def decision_function(self, X: Any, **params: Any) -> Any:
        return self._mean("decision_function", X, self._routed("decision_function", params))

    @property
    def classes_(self) -> Any:
        return self._fitted()[0].classes_


class ResampledRegressor(ResampledModel, RegressorMixin, BaseEstimator):
    """Fit ``estimator`` on the output of ``sampler``, and predict on rows as they are given.

    Growing the rare ranges of a target draws all predictions towards them. That lowers the error
    on those ranges, and usually raises it on the other rows.

    Parameters
    ----------
    sampler : object with ``fit_resample``, None or "passthrough"
        One for a continuous target, such as ``SMOTER``. The last two mean no resampling.
    estimator : regressor
        It gets the same kind of container that ``fit`` does, on the same device.
    n_estimators : int, default=1
        Average this many models, each fitted on a fresh resample, as in ``ResampledClassifier``.

    Attributes
    ----------
    estimators_ : list
        The fitted clones.
    estimator_ : regressor
        The fitted clone, if there is only one.
    n_features_in_, feature_names_in_
        The fitted estimator's, where it has them.

    References
    ----------
    Branco, Torgo and Ribeiro (2018). REBAGG: resampled bagging for imbalanced regression. PMLR 94.

    Examples
    --------
    >>> from sklearn.linear_model import LinearRegression
    >>> from gpusmote import SMOTER
    >>> X = np.random.default_rng(0).lognormal(size=(200, 1))
    >>> model = ResampledRegressor(SMOTER(random_state=0), LinearRegression())
    >>> model.fit(X, 3 * X[:, 0]).predict([[10.0]]).round(6)
    array([30.])
    """

    _kind, _metric = "regressor", staticmethod(r2_score)

    def _check(self, y: Any) -> None:
        super()._check(y)
        can = getattr(self.sampler, "capabilities", None)
        if can and can.targets is not Targets.CONTINUOUS:
            raise ValueError(
                f"{type(self.sampler).__name__} is for {can.targets}, not for a continuous target. "
                "Use SMOTER, which can take an over-sampler as its first argument."
            )


def _reseeded(estimator: Any, place: int) -> Any:
    """A clone for this model. A ``random_state`` of None already draws anew each time."""
    fresh, seeds = clone(estimator), {}
    for name, state in fresh.get_params().items() if place else ():
        if name.rpartition("__")[2] == "random_state" and state is not None:
            entropy = np.random.SeedSequence([key_from(deepcopy(state)), place])
            seeds[name] = int(entropy.generate_state(1)[0] >> 1)  # some libraries take only 31 bits
    return fresh.set_params(**seeds) if seeds else fresh


def _resampled(sampler: Any, X: Any, y: Any, params: dict[str, Any]) -> tuple[Any, Any, Any]:
    X_res, y_res = sampler.fit_resample(X, y)
    n_rows = _shape(y)[0]
    # Other lists are left alone: they hold callbacks and evaluation sets.
    per_row = [
        name
        for name, value in params.items()
        if (name.rpartition("__")[2] == "sample_weight" and value is not None)
        or tuple(getattr(value, "shape", ()))[:1] == (n_rows,)
    ]
    if not per_row:
        return X_res, y_res, params
    if (donors := getattr(sampler, "sample_indices_", None)) is None:
        raise ValueError(
            f"{type(sampler).__name__} has no sample_indices_, "
            f"so its new rows cannot be given {' or '.join(per_row)}."
        )
    taken = {name: take_rows(params[name], donors, n_rows, name) for name in per_row}
    return X_res, y_res, params | taken


def _shape(y: Any) -> tuple[int, ...]:
    return tuple(y.shape if hasattr(y, "shape") else np.asarray(y, object).shape)


def _array(data: Any) -> Array:
    """Out of any tensor or cuDF object, on the same device."""
    data = data if isinstance(data, list) else unwrap(data, "y")[0]
    return data.to_cupy() if hasattr(data, "to_cupy") else data
