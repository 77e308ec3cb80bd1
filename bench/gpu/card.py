"""Names the card and the software."""

from bench.common import report


def run(gpu):
    cuda = gpu.cupy.cuda
    card = cuda.runtime.getDeviceProperties(cuda.runtime.getDevice())
    driver = cuda.runtime.driverGetVersion()
    print(
        f"{card['name'].decode()}: sm_{card['major']}{card['minor']}, "
        f"{card['multiProcessorCount']} multiprocessors, {card['totalGlobalMem'] / 2**30:.0f} GiB. "
        f"Driver for CUDA {driver // 1000}.{driver % 1000 // 10}, "
        f"NVRTC {'.'.join(map(str, cuda.nvrtc.getVersion()))}, CuPy {gpu.cupy.__version__}."
    )
    print(f"\nHost: {report.hardware()}")
