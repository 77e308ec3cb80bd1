import pytest
from hypothesis import HealthCheck, settings

from tests.places import entered, has_gpu

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=25,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

EMULATED = pytest.param("emulated", marks=pytest.mark.emulated)
GPU = pytest.param("cuda", marks=pytest.mark.gpu)


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not has_gpu():
        pytest.skip("needs a GPU")


@pytest.fixture(params=["cpu", EMULATED, GPU])
def place(request):
    with entered(request.param) as place:
        yield place


@pytest.fixture(params=[EMULATED, GPU])
def gpu(request):
    """The CUDA backend, emulated or real."""
    with entered(request.param) as place:
        yield place


@pytest.fixture(params=[EMULATED])
def emulator(request):
    with entered(request.param) as place:
        yield place
