"""Arrays in host or in device memory. CuPy is never imported to tell which."""

import sys
from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = Any  # a NumPy or a CuPy array
HostArray: TypeAlias = NDArray[Any]


def is_device_array(array: object) -> bool:
    cupy = sys.modules.get("cupy")
    return cupy is not None and isinstance(array, cupy.ndarray)


def to_host(array: Array) -> HostArray:
    """The array in host memory. Synchronises if it is on a device."""
    host: HostArray = array
    if is_device_array(array):
        with array.device:  # CuPy copies on the stream of the current device, not of the array's
            host = array.get()
    return host
