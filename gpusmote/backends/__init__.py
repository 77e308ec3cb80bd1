"""The two backends, and the choice between them."""

import numpy as np

from gpusmote.backends.arrays import Array, HostArray, is_device_array, to_host
from gpusmote.backends.cpu import CpuBackend
from gpusmote.backends.cuda import CudaBackend
from gpusmote.backends.protocol import Backend

__all__ = ["Array", "Backend", "HostArray", "backend_for", "home_of", "to_host"]


def home_of(array: Array, n_jobs: int | None = None) -> Backend:
    """The backend in whose memory the array lies."""
    if is_device_array(array):
        return CudaBackend(array.device.id)
    assert isinstance(array, np.ndarray)
    return CpuBackend(n_jobs)


def backend_for(device: str, home: Backend, n_jobs: int | None, *, worth_a_copy: bool) -> Backend:
    """Where to compute, given the ``device`` parameter and where the data lies."""
    if device == "cpu":
        return CpuBackend(n_jobs)
    if device.startswith("cuda:"):
        return CudaBackend.open(int(device.removeprefix("cuda:")))
    if isinstance(home, CudaBackend):
        return home
    if device == "cuda" or (worth_a_copy and CudaBackend.works()):
        return CudaBackend.open()
    return home
