"""Emulated devices, streams and events. All work is synchronous, so they only keep the books."""

import itertools
import threading
import time
from collections import defaultdict

from ..accounting import ledger

N_DEVICES = 2
# Few enough that grids sized from this stay small, and that grid-stride loops go round.
N_MULTIPROCESSORS = 2


class CUDARuntimeError(RuntimeError):
    def __init__(self, status):
        super().__init__(f"CUDA error {status}")
        self.status = status


class _ThreadState(threading.local):
    """As in CUDA, a new thread starts on device 0 and its default stream."""

    def __init__(self):
        self.devices = [0]
        self.streams = defaultdict(lambda: [Stream.null])


_state = _ThreadState()


def current_device():
    return _state.devices[-1]


def get_current_stream(device_id=-1):
    return _state.streams[current_device() if device_id == -1 else device_id][-1]


def synchronize():
    ledger.synchronizations += 1


def check_device_exists(device_id):
    if not 0 <= device_id < N_DEVICES:
        invalid_device_ordinal = 101
        raise CUDARuntimeError(invalid_device_ordinal)


class Device:
    def __init__(self, device=None):
        self.id = current_device() if device is None else int(device)

    def __int__(self):
        return self.id

    def __eq__(self, other):
        return isinstance(other, Device) and self.id == other.id

    def __repr__(self):
        return f"<CUDA Device {self.id}>"

    def __enter__(self):
        check_device_exists(self.id)
        _state.devices.append(self.id)
        return self

    def __exit__(self, *exception):
        _state.devices.pop()

    @property
    def attributes(self):
        check_device_exists(self.id)
        return {
            "MultiProcessorCount": N_MULTIPROCESSORS,
            "MaxThreadsPerBlock": 1024,
            "MaxThreadsPerMultiProcessor": 2048,
            "MaxSharedMemoryPerBlock": 48 * 1024,
            "WarpSize": 32,
        }

    @property
    def compute_capability(self):
        check_device_exists(self.id)
        return "90"

    def synchronize(self):
        check_device_exists(self.id)
        synchronize()


class Event:
    def __init__(self, block=False, disable_timing=False):
        self._timed = not disable_timing
        self._recorded_at = None
        self._waits_before = None

    def record(self, stream=None):
        self._recorded_at = time.perf_counter() if self._timed else None
        self._waits_before = ledger.synchronizations

    @property
    def done(self):
        """As on a busy device: only once the host has waited for it, or for later work."""
        return self._waits_before != ledger.synchronizations

    def synchronize(self):
        synchronize()


def get_elapsed_time(start_event, end_event):
    if start_event._recorded_at is None or end_event._recorded_at is None:
        invalid_resource_handle = 400
        raise CUDARuntimeError(invalid_resource_handle)
    return 1000 * (end_event._recorded_at - start_event._recorded_at)


class Stream:
    # Handles 0 to 2 are CUDA's default streams.
    _handles = itertools.count(3)

    def __init__(self, null=False, non_blocking=False):
        self.ptr = 0 if null else next(self._handles)
        self.device_id = -1 if null else current_device()
        self.is_non_blocking = non_blocking

    def __repr__(self):
        return f"<Stream {self.ptr} (device {self.device_id})>"

    def __enter__(self):
        self._check_device()
        _state.streams[current_device()].append(self)
        return self

    def __exit__(self, *exception):
        _state.streams[current_device()].pop()

    def record(self, event=None):
        self._check_device()
        event = event or Event(disable_timing=True)
        event.record(self)
        return event

    def wait_event(self, event):
        if not isinstance(event, Event):
            raise TypeError(f"expected an Event, got {type(event).__name__}")

    def synchronize(self):
        synchronize()

    def _check_device(self):
        if self.device_id not in (-1, current_device()):
            raise RuntimeError(f"{self} is used while device {current_device()} is current")


Stream.null = Stream(null=True)
