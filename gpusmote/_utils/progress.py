"""A progress line for long work, shown only where a person is watching."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

QUIET_SECONDS = 2.0
REFRESH_SECONDS = 0.25


@contextmanager
def progress(title: str) -> Iterator[Callable[[float], None]]:
    """Yields a function to call, from any thread, with the share of the work that is done."""
    is_watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    started = time.monotonic()
    due, shown = started + QUIET_SECONDS, ""

    def report(done: float) -> None:
        nonlocal due, shown
        if is_watched and done > 0 and (now := time.monotonic()) >= due:
            due = now + REFRESH_SECONDS
            shown = f"gpusmote: {title} {done:4.0%}, {(now - started) * (1 / done - 1):5.0f} s left"
            print(f"\r{shown}", end="", file=sys.stderr, flush=True)

    try:
        yield report
    finally:
        if shown:
            print(f"\r{' ' * len(shown)}\r", end="", file=sys.stderr, flush=True)
