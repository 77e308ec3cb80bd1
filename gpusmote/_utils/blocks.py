"""Cutting a range of rows into blocks."""


def even_spans(stop: int, size: int) -> list[slice]:
    """As ``spans``, but of one size and, if several, even in number, so threads finish together."""
    count = -(-stop // size)
    return spans(stop, -(-stop // (count + count % 2)) if count > 1 else size)


def spans(stop: int, size: int, start: int = 0) -> list[slice]:
    """Cut ``range(start, stop)`` into slices of at most ``size``."""
    return [slice(first, min(first + size, stop)) for first in range(start, stop, size)]
