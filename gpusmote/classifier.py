"""A classifier that resamples inside ``fit``, and so never sees synthetic rows when scored."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Self, TypeVar, cast

from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.utils import Tags, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from gpusmote.containers import take_rows

Method = TypeVar("Method", bound=Callable[..., Any])


def _if_the_estimator_has_it(method: Method) -> Method:
    def has_it(self: Any) -> bool:
        return hasattr(getattr(self, "estimator_", self.estimator), method.__name__)

    return cast(Method, available_if(has_it)(method))


class ResampledClassifier(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):
    """Fit ``estimator`` on the output of ``sampler``, and predict on rows as they are given.

    Resampling inflates the probabilities of the classes that it grows. Where they matter, wrap
    this in :class:`~sklearn.calibration.CalibratedClassifierCV`.

    Parameters
    ----------
    sampler : object with ``fit_resample``
        A clone is used and then dropped, since a fitted sampler holds training rows.
    estimator : classifier
        It gets the same kind of container that ``fit`` does, on the same device.

    Attributes
    ----------
    estimator_ : classifier
        The fitted clone.
    classes_, n_features_in_, feature_names_in_
        The fitted estimator's, where it has them.

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> from gpusmote import FastSMOTE
    >>> X, y = np.arange(10.0).reshape(-1, 1), np.array([0] * 8 + [1] * 2)
    >>> model = ResampledClassifier(FastSMOTE(random_state=0), LogisticRegression())
    >>> model.fit(X, y).predict([[1.0], [9.0]])
    array([0, 1])
    """

    def __init__(self, sampler: Any, estimator: Any) -> None:
        self.sampler = sampler
        self.estimator = estimator

    def fit(self, X: Any, y: Any, sample_weight: Any = None, **fit_params: Any) -> Self:
        """Resample, then fit the estimator.

        A new row takes its donor's ``sample_weight``, and its donor's entry of any other array
        with one entry per row, such as ``init_score``. Other parameters pass unchanged.
        """
        if not hasattr(self.sampler, "fit_resample"):
            raise ValueError(
                f"sampler must have fit_resample, which {type(self.sampler).__name__} lacks. "
                "The order is ResampledClassifier(sampler, estimator)."
            )
        if not hasattr(self.estimator, "fit") or not hasattr(self.estimator, "predict"):
            raise ValueError(
                f"estimator must be a classifier, not {type(self.estimator).__name__}."
            )
        if y is None:
            raise ValueError(
                "ResampledClassifier requires y to be passed, but the target y is None."
            )
        X, y, fit_params = self._resample(X, y, sample_weight, fit_params)
        estimator = clone(self.estimator)
        estimator.fit(X, y, **fit_params)
        self.estimator_ = estimator
        return self

    def _resample(
        self, X: Any, y: Any, sample_weight: Any, fit_params: dict[str, Any]
    ) -> tuple[Any, Any, dict[str, Any]]:
        """Apart from ``fit``, so that the sampler's memory is free when the estimator starts."""
        sampler = clone(self.sampler)
        X_res, y_res = sampler.fit_resample(X, y)
        n_rows = len(y) if hasattr(y, "__len__") else len(y.__array__())
        per_row = {name: value for name, value in fit_params.items() if _length(value) == n_rows}
        if sample_weight is not None:
            per_row["sample_weight"] = sample_weight
        if per_row:
            donors = getattr(sampler, "sample_indices_", None)
            if donors is None:
                raise ValueError(
                    f"{type(sampler).__name__} has no sample_indices_, "
                    f"so its new rows cannot be given {' or '.join(per_row)}."
                )
            per_row = {name: take_rows(v, donors, n_rows, name) for name, v in per_row.items()}
        return X_res, y_res, fit_params | per_row

    def predict(self, X: Any, **params: Any) -> Any:
        return self._fitted().predict(X, **params)

    @_if_the_estimator_has_it
    def predict_proba(self, X: Any, **params: Any) -> Any:
        return self._fitted().predict_proba(X, **params)

    @_if_the_estimator_has_it
    def predict_log_proba(self, X: Any, **params: Any) -> Any:
        return self._fitted().predict_log_proba(X, **params)

    @_if_the_estimator_has_it
    def decision_function(self, X: Any, **params: Any) -> Any:
        return self._fitted().decision_function(X, **params)

    @_if_the_estimator_has_it
    def score(self, X: Any, y: Any, sample_weight: Any = None) -> Any:
        """The estimator's own score, which can take device data where the estimator can."""
        weights = {} if sample_weight is None else {"sample_weight": sample_weight}
        return self._fitted().score(X, y, **weights)

    @property
    def classes_(self) -> Any:
        return self._fitted().classes_

    @property
    def n_features_in_(self) -> Any:
        return self._fitted().n_features_in_

    @property
    def feature_names_in_(self) -> Any:
        return self._fitted().feature_names_in_

    def _fitted(self) -> Any:
        check_is_fitted(self)
        return self.estimator_

    def __sklearn_tags__(self) -> Tags:
        """It accepts the input that both its parts do."""
        tags = super().__sklearn_tags__()
        if not all(hasattr(part, "__sklearn_tags__") for part in (self.sampler, self.estimator)):
            return tags
        sampler, estimator = get_tags(self.sampler), get_tags(self.estimator)
        for name in ("sparse", "allow_nan", "categorical", "string"):
            both = getattr(sampler.input_tags, name) and getattr(estimator.input_tags, name)
            setattr(tags.input_tags, name, both)
        tags.input_tags.positive_only = estimator.input_tags.positive_only
        tags.non_deterministic = estimator.non_deterministic
        if estimator.classifier_tags:
            tags.classifier_tags = replace(estimator.classifier_tags, multi_label=False)
        return tags


def _length(value: Any) -> int | None:
    """Of an array or a series. Lists are left alone: they hold callbacks and evaluation sets."""
    return next(iter(getattr(value, "shape", ())), None)
