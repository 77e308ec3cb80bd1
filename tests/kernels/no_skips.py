"""A pytest plugin for ``make test-kernels``, under which a layer cannot pass by not running."""

import pytest

from tests.emulator import SANITIZED


def pytest_runtest_setup(item):
    if item.get_closest_marker("emulated") and not SANITIZED:
        pytest.fail("the sanitizers are off: run under python -m tests.emulator", pytrace=False)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and not hasattr(report, "wasxfail"):
        report.outcome = "failed"
        report.longrepr = f"A kernel test may not be skipped. {report.longrepr[2]}"
    return report
