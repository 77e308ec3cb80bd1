"""Reading, computing and writing at the same time."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from gpusmote.backends.cpu.threads import thread_count

Item = TypeVar("Item")
Result = TypeVar("Result")

MOST_THREADS = 4  # each holds a batch


def worker_count() -> int:
    return min(MOST_THREADS, thread_count(None))


def read_ahead(items: Iterator[Item]) -> Iterator[Item]:
    """Make the next item on another thread while the caller works on this one."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = pool.submit(next, items, None)
            yield item


def map_in_order(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """``map`` on threads, which takes only a few items before their results are asked for."""
    pending: deque[Future[Result]] = deque()
    n_threads = worker_count()
    with ThreadPoolExecutor(n_threads) as pool:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > n_threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
