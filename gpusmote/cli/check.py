"""``gpusmote check``: whether the GPU works, and what to install if it does not."""

import ctypes
import sys
from argparse import Namespace
from collections.abc import Callable
from importlib.metadata import packages_distributions
from importlib.util import find_spec
from typing import Any

import numpy as np

import gpusmote
from gpusmote.backends import HostArray, to_host
from gpusmote.backends.cpu.threads import thread_count
from gpusmote.backends.cuda import CudaBackend, device
from gpusmote.backends.cuda.rows import COPIED_PER_BLOCK
from gpusmote.cli import EXTRA
from gpusmote.cli.arguments import install_command
from gpusmote.core.parameters import DEVICE
from gpusmote.core.sampler import BaseSampler

OLDEST_CUDA = 12
TOLERANCE = 1e-4  # normal deviates are float32 even in a float64 table
CLASS_SIZES = (150, 80)  # the smaller is more than one of LeafSMOTE's leaves
WIDTH = 12  # enough for the neighbour search to filter by bounds

# With _other_tables, these launch every kernel in use. Those marked must agree bit for bit.
CASES: list[tuple[Callable[..., BaseSampler], bool]] = [
    (gpusmote.FastSMOTE, True),
    (gpusmote.RandomOverSampler, True),
    (gpusmote.CrossoverSMOTE, True),
    (gpusmote.NDO, False),
    (gpusmote.SMOTE, False),
    (gpusmote.LeafSMOTE, False),
    (gpusmote.GeometricSMOTE, False),
    (gpusmote.SMOTESF, False),
]


def run(options: Namespace) -> int:
    DEVICE.check("--device", options.device)
    _report("gpusmote", f"{gpusmote.__version__}, with NumPy {np.__version__}")
    _report("CPU", f"{thread_count(None)} thread(s)")
    _report("Files", "ready" if all(map(find_spec, EXTRA)) else f"need {install_command('cli')}")
    cuda = driver_version()
    _report("Driver", "not found" if cuda is None else f"supports CUDA {cuda[0]}.{cuda[1]}")
    _report("CuPy", _cupy_version())
    if len(installs := sorted(set(packages_distributions().get("cupy", [])))) > 1:
        _report(
            "CuPy installs",
            f"{' and '.join(installs)} overwrite each other's files. Uninstall them all, "
            "and then install only one.",
        )

    index = options.device.partition(":")[2]
    try:
        backend = CudaBackend.open(int(index) if index else None)
    except device.CudaUnavailableError as error:
        _report("Device", f"none. {str(error).removesuffix(device.INSTALL_HINT).strip()}")
        print(f"\nEverything runs on the CPU. {_advice(cuda)}")
        return int(options.device.startswith("cuda"))
    _report("Device", _describe(backend))

    y = np.repeat([0, 1], CLASS_SIZES)
    X = np.random.default_rng(0).normal(size=(len(y), WIDTH)) + y[:, None]
    agreements = [_compare(backend, make.__name__, make, exact, X, y) for make, exact in CASES]
    for name, arrays in _other_tables(X, y).items():
        agreements.append(_compare(backend, name, gpusmote.FastSMOTE, True, *arrays))
    if not all(agreements):
        raise ValueError(f"The kernels give wrong results on {backend.name}. Use --device cpu.")
    print(f"\nThe kernels compile on {backend.name}, and agree with NumPy.")
    return 0


def driver_version() -> tuple[int, int] | None:
    """The newest CUDA that the driver supports. It is asked directly, as CuPy may be missing."""
    try:
        driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return None
    version = ctypes.c_int()
    driver.cuDriverGetVersion(ctypes.byref(version))
    return (version.value // 1000, version.value % 1000 // 10) if version.value else None


def _cupy_version() -> str:
    try:
        import cupy
    except ImportError:
        return "not installed, or cannot be imported"
    return str(cupy.__version__)


def _advice(cuda: tuple[int, int] | None) -> str:
    if cuda is None or cuda[0] < OLDEST_CUDA:
        return (
            f"For a GPU, install an NVIDIA driver for CUDA {OLDEST_CUDA} or later "
            "(in Docker, pass --gpus all), and run this again."
        )
    extra = "cuda12" if cuda[0] == OLDEST_CUDA else "cuda13"
    return f"This driver needs the {extra} extra: {install_command(extra)}"


def _describe(backend: CudaBackend) -> str:
    cupy = backend.xp
    card = cupy.cuda.runtime.getDeviceProperties(backend.index)
    gigabytes = device.total_memory(cupy, backend.index) / 1e9
    return (
        f"{backend.name}, {card['name'].decode()}, {gigabytes:,.0f} GB, "
        f"compute capability {card['major']}.{card['minor']}"
    )


def _other_tables(X: HostArray, y: HostArray) -> dict[str, tuple[HostArray, HostArray]]:
    """Those that have kernels of their own."""
    whole, copies = np.round(100 * X), -(-COPIED_PER_BLOCK // len(y))
    return {
        "Integers": (whole.astype(np.int64), y),
        "Whole float32": (whole.astype(np.float32), y),
        "Column-major": (np.asfortranarray(X.repeat(copies, axis=0)), y.repeat(copies)),
    }


def _compare(
    backend: CudaBackend,
    name: str,
    make: Callable[..., BaseSampler],
    is_exact: bool,
    X: HostArray,
    y: HostArray,
) -> bool:
    def resample(where: str, *arrays: Any) -> Any:
        return to_host(make(random_state=0, device=where).fit_resample(*arrays)[0])

    on_gpu = resample(backend.name, backend.asarray(X), backend.asarray(y))
    difference = float(np.abs(on_gpu - resample("cpu", X, y)).max())
    agrees = difference <= (0 if is_exact else TOLERANCE)  # False for NaN
    verdict = f"{'agrees' if agrees else 'DIFFERS'}, by {difference:.1e}"
    _report(name, verdict if difference else "agrees, bit for bit")
    return agrees


def _report(subject: str, finding: str) -> None:
    print(f"{subject:19}{finding}", flush=True)
