"""Device memory: exact-size blocks from malloc, so that ASan sees an overrun of a single byte."""

import contextlib
import ctypes
import threading

from .devices import N_DEVICES, current_device

ALIGNMENT = 256
# Huge when read as a float or as an integer of any width, so that it cannot hide in a sum.
JUNK_BYTE = 0xD7

_libc = ctypes.CDLL(None)
_libc.posix_memalign.argtypes = (ctypes.c_void_p, ctypes.c_size_t, ctypes.c_size_t)
_libc.free.argtypes = (ctypes.c_void_p,)


class OutOfMemoryError(MemoryError):
    def __init__(self, size, total, limit=0):
        super().__init__(size, total, limit)

    def __str__(self):
        return "Out of memory allocating {:,} bytes (allocated so far: {:,}).".format(*self.args)


class MemoryPool:
    """Counts the bytes in use on each device. Freed blocks are not kept."""

    def __init__(self):
        self._capacity = 2 * 2**30
        self._used = [0] * N_DEVICES
        # Reentrant, because garbage collection can free a block in the middle of an allocation.
        self._lock = threading.RLock()

    def used_bytes(self):
        return self._used[current_device()]

    def total_bytes(self):
        return self.used_bytes()

    def free_bytes(self):
        return 0

    def get_limit(self):
        return 0

    def free_all_blocks(self):
        pass

    def _reserve(self, device_id, size):
        with self._lock:
            if self._used[device_id] + size > self._capacity:
                raise OutOfMemoryError(size, self._used[device_id])
            self._used[device_id] += size

    def _release(self, device_id, size):
        with self._lock:
            self._used[device_id] -= size


pool = MemoryPool()


def free_and_total_bytes():
    return max(pool._capacity - pool.used_bytes(), 0), pool._capacity


@contextlib.contextmanager
def device_capacity(n_bytes):
    """Give each emulated device this much memory, for the length of a ``with`` block."""
    previous, pool._capacity = pool._capacity, n_bytes
    try:
        yield
    finally:
        pool._capacity = previous


class Allocation:
    """A block of junk on the current device, which NumPy can view as bytes."""

    _address = None

    def __init__(self, size):
        self.size = size
        self.device_id = current_device()
        pool._reserve(self.device_id, size)
        address = ctypes.c_void_p()
        if _libc.posix_memalign(ctypes.byref(address), ALIGNMENT, size):
            pool._release(self.device_id, size)
            raise MemoryError(f"the host cannot emulate {size:,} more bytes")
        self._address = address.value
        ctypes.memset(address, JUNK_BYTE, size)

    @property
    def __array_interface__(self):
        return {"shape": (self.size,), "typestr": "|u1", "data": (self._address, False)}

    # The defaults outlive the module's globals when the interpreter shuts down.
    def __del__(self, free=_libc.free, release=pool._release):
        if self._address is not None:
            free(self._address)
            release(self.device_id, self.size)
