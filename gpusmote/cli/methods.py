"""The samplers by their short names, and their parameters from the command line's text."""

import ast
import re
from collections.abc import Sequence
from typing import Any

from gpusmote.core.parameters import check_parameters
from gpusmote.core.sampler import BaseSampler
from gpusmote.core.strategy import NAMES
from gpusmote.samplers.registry import SAMPLERS

HAVE_OPTIONS = (
    "sampling_strategy",
    "random_state",
    "categorical_features",
    "continuous_features",
    "device",
)


def parameters_of(method: str) -> list[str]:
    return [name for name in SAMPLERS[method]().get_params() if name not in HAVE_OPTIONS]


def make_sampler(method: str, settings: Sequence[str], seed: int, device: str) -> BaseSampler:
    sampler = SAMPLERS[method](random_state=seed, device=device)
    for setting in settings:
        name, equals, text = setting.partition("=")
        if not equals or name not in parameters_of(method):
            raise ValueError(
                f"--set takes NAME=VALUE, not {setting!r}. "
                f"The names for --method {method} are {', '.join(parameters_of(method))}."
            )
        sampler.set_params(**{name: _literal(text)})
    check_parameters(sampler)
    return sampler


def parse_strategy(text: str) -> str | float | dict[str, int]:
    """A name, a ratio, or final counts by the text of their labels."""
    if (name := text.replace("-", " ")) in NAMES:
        return name
    if re.fullmatch(r"\d*\.?\d+", text) and 0 < float(text) <= 1:
        return float(text)
    if re.search(r"=\d+$", text):
        return {label: int(n) for label, n in re.findall(r"(.+?)=(\d+)(?:, *|$)", text)}
    raise ValueError(
        f"--strategy must be {', '.join(name.replace(' ', '-') for name in NAMES)}, a ratio "
        f"above 0 and up to 1, or final counts such as fraud=5000,refund=2000. Got {text!r}."
    )


def by_class(counts: dict[str, int], classes: Sequence[Any]) -> dict[Any, int]:
    """Unknown labels are left for the sampler to refuse."""

    def find(text: str) -> Any:
        values = text, _literal(text.capitalize())
        return next((label for label in classes if str(label) == text or label in values), text)

    return {find(text): count for text, count in counts.items()}


def _literal(text: str) -> Any:
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return text
