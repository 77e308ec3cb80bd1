import pytest
from threadpoolctl import threadpool_limits


@pytest.fixture(autouse=True)
def _one_thread():
    """Boosted trees on small tables are quickest so, above all beside other test processes."""
    with threadpool_limits(1):
        yield
