import pytest


@pytest.fixture
def in_this_thread():
    with pytest.importorskip("dask").config.set(scheduler="synchronous"):
        yield
