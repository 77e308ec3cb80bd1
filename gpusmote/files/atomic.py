"""An output that appears whole or not at all, and never in place of the input."""

import os
import secrets
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

OPEN_FILES = "/proc/self/fd"


def check_destination(path: Path, inputs: Sequence[Path], force: bool) -> None:
    """``inputs`` are the files that are read, and their folder if one was named."""
    real = Path(os.path.realpath(path))
    for place in filter(Path.exists, [real, *real.parents]):
        if any(map(place.samefile, inputs)):
            relation = "is" if place == real else "lies inside"
            raise ValueError(f"{path} {relation} the input, which is never changed. Name another.")
    if not real.parent.is_dir():
        raise ValueError(f"There is no folder {real.parent} to write {real.name} in.")
    if not os.access(real.parent, os.W_OK):
        raise ValueError(f"Cannot write in {real.parent}: it is read-only for this user.")
    if real.exists() and not real.is_file():
        raise ValueError(f"{path} is not an ordinary file. The output must be one.")
    if real.exists() and not force:
        raise _exists(path)


@contextmanager
def atomic_file(path: Path, force: bool) -> Iterator[BinaryIO]:
    """A file that gets its name only once the body has ended well and the data is on the disk."""
    real = Path(os.path.realpath(path))
    temporary = real.with_name(f".gpusmote-{secrets.token_hex(8)}.tmp")
    nameless = _nameless_file(real.parent)
    try:
        with open(temporary, "xb") if nameless is None else open(nameless, "wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
            if nameless is not None:
                # Any descriptor makes Python call linkat, which alone follows /proc's links.
                os.link(f"{OPEN_FILES}/{nameless}", temporary, src_dir_fd=nameless)
        if real.exists():
            if not force:  # it appeared while we worked
                raise _exists(path)
            shutil.copymode(real, temporary)
        temporary.replace(real)
    finally:
        with suppress(OSError):
            temporary.unlink()


def _nameless_file(folder: Path) -> int | None:
    """Linux frees such a file even when the process is killed. Not all file systems have them."""
    if hasattr(os, "O_TMPFILE") and os.path.isdir(OPEN_FILES):
        with suppress(OSError):
            return os.open(folder, os.O_TMPFILE | os.O_WRONLY, 0o666)
    return None


def _exists(path: Path) -> ValueError:
    return ValueError(f"{path} exists. Pass --force to replace it.")
