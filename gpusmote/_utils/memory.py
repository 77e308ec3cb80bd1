"""Refusing work that does not fit in memory, with a message that says what to do."""

from collections.abc import Iterator
from contextlib import contextmanager

from gpusmote.backends import Backend


def require_room(home: Backend, n_rows: int, n_bytes: int) -> None:
    if not home.has_room(n_bytes):
        raise _too_large(home, n_rows, n_bytes)


@contextmanager
def room_for(home: Backend, n_rows: int, n_bytes: int) -> Iterator[None]:
    """Refuse an output that cannot fit: at once if we can tell, or else when memory runs out."""
    require_room(home, n_rows, n_bytes)
    try:
        yield
    except MemoryError as error:
        raise _too_large(home, n_rows, n_bytes) from error


@contextmanager
def room_to_fit(backend: Backend) -> Iterator[None]:
    try:
        yield
    except MemoryError as error:
        if backend.is_host:
            raise
        raise ValueError(
            f"The fit needs more memory than is free on {backend.name}. "
            "Free some, or pass host data and device='cpu'."
        ) from error


def _too_large(home: Backend, n_rows: int, n_bytes: int) -> ValueError:
    return ValueError(
        f"The output ({n_rows:,} rows, {n_bytes / 1e9:,.2f} GB) does not fit in the "
        f"memory that is free on {home.name}. "
        "Call fit, then take the new rows in batches with iter_samples."
    )
