"""Timing contenders side by side."""

import math
from time import perf_counter


def best_times(contenders, check, repeats=5, wait=lambda: None, enough=math.inf):
    """Name -> best seconds, for a dict of name -> function.

    A first, untimed call warms each one up, and its result goes to ``check(name, result)``. They
    then take turns, so that a busy spell on the machine falls on all. ``wait`` lets a device
    finish. Repeats end early once they have taken ``enough`` seconds. With no repeats the results
    are checked and the times are NaN.
    """
    for name, run in contenders.items():
        check(name, run())
    times = {name: [] for name in contenders}
    for _ in range(repeats):
        for name, run in contenders.items():
            wait()
            start = perf_counter()
            result = run()
            wait()
            times[name].append(perf_counter() - start)
            del result  # freed outside the timing, and before the next one allocates
        if sum(map(sum, times.values())) > enough:
            break
    return {name: min(seconds, default=math.nan) for name, seconds in times.items()}
