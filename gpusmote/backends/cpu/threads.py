"""Running blocks of NumPy work on threads."""

import os
import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache

import joblib
from threadpoolctl import ThreadpoolController

from gpusmote.backends.protocol import Item

MOST_THREADS = 512

_thread = threading.local()
_cores = cache(joblib.cpu_count)  # honours CPU affinity and container quotas
_libraries = cache(ThreadpoolController)


def thread_count(n_jobs: int | None) -> int:
    """Threads for ``n_jobs``. Negative values count back from the cores, as in scikit-learn."""
    if n_jobs is not None and n_jobs > 0:
        return n_jobs
    if n_jobs is not None:
        return max(1, _cores() + 1 + n_jobs)
    cap = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    return min(_cores(), int(cap)) if cap.isdigit() and int(cap) > 0 else _cores()


def run_on_threads(task: Callable[[Item], object], items: Sequence[Item], n_threads: int) -> None:
    """Call ``task`` on each item. An error or Ctrl-C stops all threads after their current item."""
    n_threads = min(n_threads, len(items))
    if n_threads <= 1 or getattr(_thread, "is_worker", False):
        for item in items:
            task(item)
        return

    queue = iter(items)

    def work() -> None:
        _thread.is_worker = True
        try:
            for item in queue:
                task(item)
        finally:
            _thread.is_worker = False
            deque(queue, maxlen=0)

    helpers = [_pool(os.getpid()).submit(work) for _ in range(n_threads - 1)]
    try:
        work()
    finally:
        started = [helper for helper in helpers if not helper.cancel()]
        wait(started)
        task = id  # the pool holds a cancelled ``work`` until a thread wakes, and so its arrays
    for helper in started:
        helper.result()


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """Threads start as they are needed. A forked child has none of them, and gets its own pool."""
    return ThreadPoolExecutor(MOST_THREADS, "gpusmote")


def far_apart(items: Sequence[Item], n_threads: int) -> list[Item]:
    """Reorder adjacent blocks so that threads do not wait on each other's page faults."""
    stride = max(1, -(-len(items) // n_threads))
    return [item for first in range(stride) for item in items[first::stride]]


class _BlasLimit:
    """Holds BLAS to one thread while any caller is inside. The setting is process-wide."""

    def __init__(self) -> None:
        self.lock, self.callers = threading.Lock(), 0

    def __enter__(self) -> None:
        with self.lock:
            if not self.callers:
                self.limit = _libraries().limit(limits=1, user_api="blas")
            self.callers += 1

    def __exit__(self, *error: object) -> None:
        with self.lock:
            self.callers -= 1
            if not self.callers:
                self.limit.restore_original_limits()


def one_blas_thread() -> _BlasLimit:
    return _blas_limit(os.getpid())


@cache
def _blas_limit(process: int) -> _BlasLimit:
    """A forked child may inherit a held lock, and so gets its own."""
    return _BlasLimit()
