"""The ``gpusmote`` command. Whatever goes wrong becomes one line and an exit status."""

import os
import re
import signal
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from importlib.util import find_spec

from gpusmote.cli.arguments import build_parser, install_command

EXTRA = ("pyarrow", "rich")
OPTIONS = {
    "sampling_strategy": "--strategy",
    "categorical_features": "--categorical",
    "continuous_features": "--continuous",
}
STOP_SIGNALS = [
    getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)
]


def main(arguments: Sequence[str] | None = None) -> int:
    options = build_parser().parse_args(arguments)
    if options.command != "check" and not all(map(find_spec, EXTRA)):
        say(f"{options.command} needs {', '.join(EXTRA)}. Run: {install_command('cli')}")
        return 1
    with _catching_stop_signals() as received, warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: say(f"warning: {_in_options(message)}")
        try:
            status: int = import_module(f"gpusmote.cli.{options.command}").run(options)
        except (Exception, KeyboardInterrupt) as error:
            if os.environ.get("GPUSMOTE_TRACEBACK"):
                raise
            if received:  # a library may have turned the interrupt into an error of its own
                say(f"stopped by {signal.Signals(received[0]).name}.")
                return 128 + received[0]
            say(_explained(error))
            return 1
    return status


def say(message: str) -> None:
    print("gpusmote:", *message.splitlines(), file=sys.stderr)


@contextmanager
def _catching_stop_signals() -> Iterator[list[int]]:
    """The first one raises KeyboardInterrupt. Later ones must not cut the cleaning up short."""
    received: list[int] = []

    def stop(number: int, _: object) -> None:
        received.append(number)
        if len(received) == 1:
            raise KeyboardInterrupt

    heeded = [number for number in STOP_SIGNALS if signal.getsignal(number) != signal.SIG_IGN]
    before = {number: signal.signal(number, stop) for number in heeded}
    try:
        yield received
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _explained(error: BaseException) -> str:
    if isinstance(error, MemoryError):
        return "out of memory. --method fast holds the least."
    if isinstance(error, ValueError | OSError):
        return _in_options(error)
    return f"{type(error).__name__}: {error} (GPUSMOTE_TRACEBACK=1 shows where)"


def _in_options(message: object) -> str:
    return re.sub("|".join(OPTIONS), lambda parameter: OPTIONS[parameter[0]], str(message))
