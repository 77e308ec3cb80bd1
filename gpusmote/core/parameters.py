"""Declaring a sampler's parameters: one line gives a name, a default and the values allowed."""

import dataclasses
import math
import numbers
import re
from collections.abc import Callable, Collection, Mapping
from functools import lru_cache
from typing import Any, NamedTuple, TypeVar, dataclass_transform

import numpy as np

from gpusmote.core import docstrings, strategy

Estimator = TypeVar("Estimator")

IMBALANCED_LEARN_HOOKS = (
    "_fit_resample",
    "_make_samples",
    "_generate_samples",
    "_validate_estimator",
    "_validate_column_types",
    "_check_X_y",
    "_in_danger_noise",
    "_find_cluster_sparsity",
    "_selection_dist_based",
)


class Rule(NamedTuple):
    description: str
    accepts: Callable[[Any], bool]

    def __or__(self, other: "Rule") -> "Rule":
        return Rule(
            f"{self.description}, or {other.description}",
            lambda value: self.accepts(value) or other.accepts(value),
        )

    def check(self, name: str, value: Any) -> None:
        if not self.accepts(value):
            raise ValueError(f"{name} must be {self.description}. Got {value!r}.")


def parameter(*, default: Any, allowed: Rule, kw_only: bool = True) -> Any:
    return dataclasses.field(default=default, kw_only=kw_only, metadata={"allowed": allowed})


@dataclass_transform(eq_default=False, kw_only_default=True, field_specifiers=(parameter,))
def estimator(cls: type[Estimator]) -> type[Estimator]:
    """Give a class the constructor that scikit-learn asks for, which only stores its arguments."""
    is_documented = cls.__doc__ is not None
    dataclasses.dataclass(cls, kw_only=True, repr=False, eq=False)
    if is_documented and cls.__module__.startswith("gpusmote."):
        cls.__doc__ = docstrings.completed(cls)
    return cls


def check_parameters(instance: Any) -> None:
    if hook := _foreign_hook(instance.__class__):
        raise ValueError(
            f"{type(instance).__name__} defines {hook}, a private method of imbalanced-learn that "
            "gpusmote never calls. Override fit_resample, or subclass imbalanced-learn's sampler."
        )
    for field in dataclasses.fields(instance):
        field.metadata["allowed"].check(field.name, getattr(instance, field.name))


@lru_cache
def _foreign_hook(kind: type) -> str | None:
    return next((name for name in IMBALANCED_LEARN_HOOKS if hasattr(kind, name)), None)


def _is_number(value: Any, kind: type = numbers.Real) -> bool:
    return isinstance(value, kind) and not isinstance(value, bool)


def _span(low: float, high: float) -> str:
    if high == math.inf:
        return "" if low == -math.inf else f" of at least {low}"
    return f" from {low} to {high}"


def integer(low: int, high: float = math.inf) -> Rule:
    return Rule(
        f"an integer{_span(low, high)}",
        lambda value: _is_number(value, numbers.Integral) and low <= value <= high,
    )


def number(low: float = -math.inf, high: float = math.inf) -> Rule:
    return Rule(
        f"a number{_span(low, high)}",
        lambda value: _is_number(value) and math.isfinite(value) and low <= value <= high,
    )


def one_of(*options: str) -> Rule:
    return Rule(
        " or ".join(map(repr, options)), lambda value: isinstance(value, str) and value in options
    )


def has_methods(*names: str) -> Rule:
    return Rule(
        f"an estimator with {' and '.join(names)}",
        lambda value: not isinstance(value, type) and all(hasattr(value, name) for name in names),
    )


NONE = Rule("None", lambda value: value is None)
BOOL = Rule("True or False", lambda value: isinstance(value, bool | np.bool_))
DICT = Rule("a dict", lambda value: isinstance(value, Mapping))

METRIC = one_of("euclidean", "cosine")
NEIGHBORS = integer(1) | has_methods("kneighbors", "n_neighbors")
CALLABLE = Rule("a callable", callable)
RATIO = Rule("a float in (0, 1]", lambda value: _is_number(value) and 0 < value <= 1)
SIZES = RATIO | DICT | CALLABLE
STRATEGY = one_of(*strategy.NAMES) | SIZES
RANDOM_STATE = (
    NONE
    | integer(0)
    | Rule(
        "a RandomState or Generator",
        lambda value: isinstance(value, np.random.RandomState | np.random.Generator),
    )
)
_COLUMN_LIST = Rule(
    "a list of names, positions or booleans",
    lambda value: isinstance(value, Collection) and not isinstance(value, str | bytes),
)
COLUMNS = one_of("auto") | _COLUMN_LIST | CALLABLE
CONTINUOUS_COLUMNS = NONE | one_of("all") | _COLUMN_LIST | CALLABLE
DEVICE = Rule(
    "'auto', 'cpu', 'cuda' or 'cuda:N'",
    lambda value: isinstance(value, str) and bool(re.fullmatch(r"auto|cpu|cuda(:\d+)?", value)),
)
JOBS = NONE | Rule(
    "a non-zero integer", lambda value: _is_number(value, numbers.Integral) and value != 0
)
