"""Refusing work that does not fit in memory, with a message that says what to do."""

from collections.abc import Iterator
from contextlib import contextmanager

from gpusmote.backends import Backend


def require_room(home: Backend, n_rows: int, bytes_per_row: int) -> None:
    if not home.has_room(n_rows * bytes_per_row):
        raise _too_large(home, n_rows, bytes_per_row)


@contextmanager
def room_for(home: Backend, n_rows: int, bytes_per_row: int) -> Iterator[None]:
    """Refuse an output that cannot fit: at once if we can tell, or else when memory runs out."""
    require_room(home, n_rows, bytes_per_row)
    try:
        yield
    except MemoryError as error:
        raise _too_large(home, n_rows, bytes_per_row) from error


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


def _too_large(home: Backend, n_rows: int, bytes_per_row: int) -> ValueError:
    return ValueError(
        f"The output ({n_rows:,} rows, {n_rows * bytes_per_row / 1e9:,.2f} GB) does not fit in the "
        f"memory that is free on {home.name}. "
        "Call fit, then take the new rows in batches with iter_samples."
    )
