"""Markdown for results. NaN stands for a figure that was not measured."""

import math
import platform
from importlib.metadata import version
from pathlib import Path

from gpusmote.backends.cpu.threads import thread_count

NOT_MEASURED = "not measured"


def figure(value, template):
    return NOT_MEASURED if math.isnan(value) else template.format(value)


def milliseconds(seconds):
    return figure(seconds * 1e3, "{:,.1f} ms" if seconds >= 0.01 else "{:.3f} ms")


def megabytes(n_bytes):
    return figure(n_bytes / 1e6, "{:,.1f} MB")


def ratio(value):
    return figure(value, "{:.2f}x")


def verdict(value, *, at_least=-math.inf, at_most=math.inf):
    if math.isnan(value):
        return NOT_MEASURED
    return "met" if at_least <= value <= at_most else "missed"


def ratio_target(what, value, **limit):
    """A row for ``print_targets``. The limit is ``at_least`` or ``at_most``."""
    ((side, bound),) = limit.items()
    return what, ratio(value), f"{side.replace('_', ' ')} {bound}x", verdict(value, **limit)


def print_table(header, rows):
    """Rows appear as they are produced, so a run that is cut short keeps what it has."""

    def print_row(cells):
        print("|", " | ".join(map(str, cells)), "|", flush=True)

    print()
    print_row(header)
    print_row(["---"] * len(header))
    for row in rows:
        print_row(row)
    print()


def print_targets(rows):
    """Each row is (what, measured, target, verdict)."""
    print_table(["Figure", "Measured", "Target", "Result"], rows)


def hardware(*packages):
    """One line that names the CPU, its threads and the versions that matter."""
    versions = ", ".join(f"{name} {version(name)}" for name in ("numpy", *packages))
    system = f"{platform.system()} {platform.machine()}, Python {platform.python_version()}"
    return f"{_processor()}, {thread_count(None)} threads; {system}, {versions}."


def _processor():
    listing = Path("/proc/cpuinfo")
    for line in listing.read_text().splitlines() if listing.exists() else ():
        if line.startswith("model name"):
            return line.partition(":")[2].strip()
    return platform.processor() or "Unnamed CPU"
