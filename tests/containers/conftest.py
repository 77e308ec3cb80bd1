import warnings

import pytest


@pytest.fixture(autouse=True)
def _samplers_may_warn():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        yield
