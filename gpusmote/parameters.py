"""The values that parameters may take. Each sampler lists its own in a table of rules."""

import math
import numbers
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from gpusmote import strategy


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
DICT = Rule("a dict", lambda value: isinstance(value, Mapping))

COMMON_RULES = {
    "sampling_strategy": one_of(*strategy.NAMES)
    | Rule("a float in (0, 1]", lambda value: _is_number(value) and 0 < value <= 1)
    | DICT
    | Rule("a callable", callable),
    "random_state": NONE
    | integer(0)
    | Rule(
        "a RandomState or Generator",
        lambda value: isinstance(value, np.random.RandomState | np.random.Generator),
    ),
    "categorical_features": one_of("auto")
    | Rule(
        "a list of names, positions or booleans",
        lambda value: (
            isinstance(value, Iterable)
            and hasattr(value, "__len__")
            and not isinstance(value, str | bytes)
        ),
    ),
    "device": Rule(
        "'auto', 'cpu', 'cuda' or 'cuda:N'",
        lambda value: isinstance(value, str) and bool(re.fullmatch(r"auto|cpu|cuda(:\d+)?", value)),
    ),
    "n_jobs": NONE
    | Rule("a non-zero integer", lambda value: _is_number(value, numbers.Integral) and value != 0),
}
