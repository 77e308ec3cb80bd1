"""The samplers by their short names, and their parameters from the command line's text."""

import ast
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from gpusmote.core.capabilities import Targets
from gpusmote.core.composite import Sampler
from gpusmote.core.parameters import check_parameters
from gpusmote.core.strategy import NAMES, UNDER_NAMES
from gpusmote.samplers.registry import SAMPLERS
from gpusmote.samplers.under.base import CleaningSampler

DEFAULT_METHOD = "crossover"
METHODS = {  # the command has one target column
    name: kind
    for name, kind in SAMPLERS.items()
    if kind().capabilities.targets is not Targets.MULTI_LABEL
}
STEPS = (
    "smote",
    "enn",
    "tomek",
    "edited_nearest_neighbours",
    "relevance",
)  # which no text can give
HAVE_OPTIONS = (
    "sampling_strategy",
    "random_state",
    "categorical_features",
    "continuous_features",
    "device",
)


class Step(NamedTuple):
    method: str
    settings: list[str]
    strategy: str = "auto"


def steps_in(options: Sequence[tuple[str, str]]) -> list[Step]:
    """Each --set and --strategy belongs to the --method before it, or else to the first."""
    steps, n_methods = [Step(DEFAULT_METHOD, [])], 0
    for option, text in options:
        if option == "method":
            steps[n_methods:] = [Step(text, []) if n_methods else steps[0]._replace(method=text)]
            n_methods += 1
        elif option == "strategy":
            steps[-1] = steps[-1]._replace(strategy=text)
        else:
            steps[-1].settings.append(text)
    return steps


def parameters_of(method: str) -> list[str]:
    return [name for name in SAMPLERS[method]().get_params() if name not in HAVE_OPTIONS + STEPS]


def make_sampler(step: Step, seed: int, device: str) -> Sampler:
    """The labels in its strategy are still text."""
    method, sampler = step.method, SAMPLERS[step.method]()
    set_where_known(sampler, random_state=seed, device=device)
    for setting in step.settings:
        name, equals, text = setting.partition("=")
        if not equals or name not in parameters_of(method):
            raise ValueError(
                f"--set takes NAME=VALUE, not {setting!r}. "
                f"The names for --method {method} are {', '.join(parameters_of(method))}."
            )
        is_method = name == "sampler" and text in SAMPLERS
        sampler.set_params(**{name: SAMPLERS[text]() if is_method else _literal(text)})
    sampler.set_params(sampling_strategy=parse_strategy(step.strategy, sampler))
    check_parameters(sampler)
    return sampler


def set_where_known(sampler: Sampler, **parameters: Any) -> None:
    known = sampler.get_params()
    sampler.set_params(**{name: value for name, value in parameters.items() if name in known})


def parse_strategy(text: str, sampler: Sampler) -> str | float | dict[str, int] | list[str]:
    """A name, a ratio or final counts; or for cleaning, a name or a list of labels."""
    names = NAMES if sampler.capabilities.adds_rows else UNDER_NAMES
    if (name := text.replace("-", " ")) in names:
        return name
    if isinstance(sampler, CleaningSampler):
        return re.split(", *", text)
    if re.fullmatch(r"\d*\.?\d+", text) and 0 < float(text) <= 1:
        return float(text)
    if re.search(r"=\d+$", text):
        return {label: int(n) for label, n in re.findall(r"(.+?)=(\d+)(?:, *|$)", text)}
    raise ValueError(
        f"--strategy must be {', '.join(name.replace(' ', '-') for name in names)}, a ratio "
        f"above 0 and up to 1, or final counts such as fraud=5000,refund=2000. Got {text!r}."
    )


def by_class(strategy: Any, classes: Sequence[Any]) -> Any:
    """The strategy with labels for their text. Unknown ones are left for the sampler to refuse."""

    def find(text: str) -> Any:
        values = text, _literal(text.capitalize())
        return next((label for label in classes if str(label) == text or label in values), text)

    if isinstance(strategy, dict):
        return {find(text): count for text, count in strategy.items()}
    return list(map(find, strategy)) if isinstance(strategy, list) else strategy


def _literal(text: str) -> Any:
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return text
