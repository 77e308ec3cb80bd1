"""The manual's examples run, its links lead somewhere, and its reference matches the code."""

import dataclasses
import re
import sys
import types
from pathlib import Path

import pytest
from threadpoolctl import threadpool_limits

from gpusmote.core.capabilities import Reads, Targets
from gpusmote.core.sampler import OverSampler
from gpusmote.samplers.registry import SAMPLERS

REPOSITORY = Path(__file__).resolve().parents[1]
PAGES = [REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").glob("*.md"))]
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def examples(page):
    blocks = re.findall(r"^```python\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)
    return [block for block in blocks if not block.startswith("# needs a GPU")]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_examples_run_in_order(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "Agg")
    module = types.ModuleType("example")
    monkeypatch.setitem(sys.modules, module.__name__, module)
    with threadpool_limits(1):  # boosted trees crawl when test processes share the cores
        for block in examples(page):
            if "import torch" in block:
                pytest.importorskip("torch")
            exec(compile(block, page.name, "exec"), vars(module))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@every_page
def test_links(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    assert all(f"(docs/{page.name})" in PAGES[0].read_text() for page in PAGES[1:])


def test_the_reference_gives_every_sampler_with_its_defaults():
    shared = {field.name for field in dataclasses.fields(OverSampler)} | {"metric"}
    rows = re.findall(r"^\| `(\w+)\((.*?)\)` \|", (REPOSITORY / "docs/api.md").read_text(), re.M)
    documented = {name: eval(f"dict({arguments})") for name, arguments in rows}
    for sampler in SAMPLERS.values():
        name, defaults = sampler.__name__, sampler().get_params()
        assert documented[name].items() <= defaults.items()
        assert defaults.keys() - shared <= documented[name].keys()


def test_the_pages_agree_with_each_sampler_s_capabilities():
    reference, command, dask = (
        (REPOSITORY / "docs" / page).read_text()
        for page in ("api.md", "command-line.md", "dask.md")
    )
    streaming = command[command.index("| Methods | What is held") : command.index("| The others")]
    gathered = dask[dask.index("## What each sampler moves") : dask.index("| The others")]
    for short_name, sampler in SAMPLERS.items():
        name, can = sampler.__name__, sampler().capabilities
        (sparse,) = re.findall(rf"^\| `{name}\(.* \| (.*) \|$", reference, re.M)
        assert (sparse != "no") == can.sparse
        streams = can.reads < Reads.TABLE and can.targets is not Targets.MULTI_LABEL
        assert (f"`{short_name}`" in streaming) == streams
        assert (f"`{name}`" in gathered) == (streams and can.targets is Targets.CLASSES)


@pytest.mark.parametrize("sampler", SAMPLERS.values())
def test_help_gives_every_parameter_a_reference_and_an_example(sampler):
    described = re.findall(r"^(\w+) : .*\n    \S", sampler.__doc__, re.M)
    assert set(described) >= {*sampler().get_params(deep=False), "sample_indices_"}
    assert all(f"\n{title}\n---" in sampler.__doc__ for title in ("References", "Examples"))
    assert f"{sampler.__name__}(" in sampler.__doc__ and "As in ``" not in sampler.__doc__
