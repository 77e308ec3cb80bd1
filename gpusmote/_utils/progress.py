"""A progress bar for long work, shown only where a person is watching."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

QUIET_SECONDS = 2.0
SHARE = "{desc} {percentage:3.0f}%|{bar}| {elapsed} gone, {remaining} left"


@contextmanager
def progress(title: str) -> Iterator[Callable[[float], None]]:
    """Yields a function to call, from any thread, with the share of the work that is done."""
    is_watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    due, lock = time.monotonic() + QUIET_SECONDS, threading.Lock()
    bar: Any = None

    def report(done: float) -> None:
        nonlocal bar
        if is_watched and time.monotonic() >= due:
            with lock:
                if bar is None:  # made late, since most work ends before it would show
                    from tqdm.auto import tqdm

                    options: Any = {"total": 1, "initial": done, "miniters": 0, "bar_format": SHARE}
                    bar = bars.enter_context(
                        tqdm(desc=f"gpusmote: {title}", leave=False, **options)
                    )
                bar.update(max(0, done - bar.n))

    with ExitStack() as bars:
        yield report
