import sys
from contextlib import nullcontext
from types import SimpleNamespace

import pytest

from gpusmote import FastSMOTE
from gpusmote._utils import tracing
from tests.catalogue import imbalanced


@pytest.fixture
def use_nvtx(monkeypatch):
    tracing._nvtx.cache_clear()
    yield lambda module: monkeypatch.setitem(sys.modules, "nvtx", module)
    tracing._nvtx.cache_clear()


def test_each_stage_has_a_range(use_nvtx):
    ranges = set()

    def annotate(name, domain):
        ranges.add((domain, name))
        return nullcontext()

    use_nvtx(SimpleNamespace(annotate=annotate))
    FastSMOTE().fit_resample(*imbalanced())
    stages = ["count labels", "select rows", "column extremes", "histogram", "generate"]
    assert ranges >= {("gpusmote", name) for name in stages}


def test_nvtx_is_optional(use_nvtx):
    use_nvtx(None)
    assert len(FastSMOTE().fit_resample(*imbalanced())[1]) == 360
