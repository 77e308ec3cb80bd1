import sys
import threading
import time

import pytest

from gpusmote import SMOTE
from gpusmote._utils import progress
from gpusmote.backends.cpu.threads import run_on_threads
from tests.catalogue import imbalanced


@pytest.mark.parametrize("is_terminal", [True, False])
def test_progress_shows_only_on_a_terminal(capsys, monkeypatch, is_terminal):
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
    SMOTE().fit(*imbalanced())
    assert ("finding neighbours" in capsys.readouterr().err) == is_terminal


def test_an_interrupt_stops_every_thread():
    done = []

    def task(item):
        if threading.current_thread() is threading.main_thread() or item == 50:
            raise KeyboardInterrupt
        time.sleep(0.001)
        done.append(item)

    with pytest.raises(KeyboardInterrupt):
        run_on_threads(task, range(5000), 3)
    assert len(done) < 2500
