"""Completing a sampler's docstring, so that ``help`` gives all of it and no text is written twice.

A parameter that a class leaves undescribed gets the entry of its nearest base class, or else the
one here. Attributes are inherited likewise.
"""

import dataclasses
import inspect
import re
from functools import cache
from typing import Any

SHARED = """
Parameters
----------
sampling_strategy : str, float, dict or callable, default="auto"
    Which classes grow, and to what size. "auto" or "not majority" grows every other class to the
    size of the largest, and "minority", "not minority" and "all" name other classes to grow so. A
    float is each smaller class's final size as a share of the largest. A dict gives final counts
    by class, and a callable makes such a dict from y.
random_state : int, RandomState, Generator or None, default=None
    An int makes the result repeatable. None draws from NumPy's global generator.
metric : {"euclidean", "cosine"}, default="euclidean"
    How neighbours are found. Under "cosine", new rows keep unit length if their class's have it.
categorical_features : "auto", list or callable, default="auto"
    Columns of numbers that are codes, by name, position or mask. They are treated as text is: never
    synthesised, and left out of numeric distances.
continuous_features : "all", list, callable or None, default=None
    Columns to synthesise as plain numbers, even if their values are all whole or only two.
device : {"auto", "cpu", "cuda", "cuda:N"}, default="auto"
    Where to compute. "auto" computes where the data lies, but sends a long search for neighbours
    to a GPU if there is one. The output always lies where the input does.
n_jobs : int or None, default=None
    CPU threads. None means the cores that this process may use, capped by ``OMP_NUM_THREADS``.
k_neighbors
    How many of a row's nearest rows a new row may step towards.
"""
EXAMPLE = """\
>>> X, y = np.random.default_rng(0).normal(size=(200, 4)), np.arange(200) < 40
>>> X_res, y_res = {name}(random_state=0).fit_resample(X, y)
>>> np.bincount(y).tolist(), np.bincount(y_res).tolist()
([160, 40], [160, 160])"""


def completed(cls: Any) -> str:
    summary, own = _sections(cls.__doc__)
    sections = dict(own)
    texts = [*(vars(base).get("__doc__") for base in cls.__mro__[:-1] if _is_ours(base)), SHARED]
    parameters = _merged([_sections(text)[1].get("Parameters", "") for text in texts])
    attributes = _merged([_sections(text)[1].get("Attributes", "") for text in texts])
    names = {field.name for field in dataclasses.fields(cls)}
    in_order = sorted((n for n in parameters if n in names), key=lambda n: SHARED.find(f"\n{n} :"))
    sections["Parameters"] = "\n".join(map(parameters.__getitem__, in_order))
    sections["Attributes"] = "\n".join(attributes.values())
    if "References" in sections and "Examples" not in sections:
        sections["Examples"] = EXAMPLE.format(name=cls.__name__)
    titles = sorted(
        filter(sections.get, sections), key=lambda t: (t != "Parameters", t != "Attributes")
    )
    return "\n\n".join([summary, *(f"{t}\n{'-' * len(t)}\n{sections[t]}" for t in titles)])


def _is_ours(cls: type) -> bool:
    return cls.__module__.startswith("gpusmote.")


@cache
def _sections(text: str | None) -> tuple[str, dict[str, str]]:
    summary, *parts = re.split(r"^(\w+)\n-{3,}\n", inspect.cleandoc(text or ""), flags=re.M)
    return summary.strip(), dict(zip(parts[::2], map(str.strip, parts[1::2]), strict=True))


def _merged(sections: list[str]) -> dict[str, str]:
    """Each name's first entry. One that gives only a type takes the next one's description."""
    entries: dict[str, str] = {}
    for section in sections:
        for heading, name, body in re.findall(r"^((\w+).*)((?:\n .*)*)", section, re.M):
            if "\n" not in entries.setdefault(name, heading):
                entries[name] += body
    return entries
