"""Every sampler on small, ragged data: the workload for compute-sanitizer."""

import numpy as np

from bench.common.checks import require
from gpusmote.backends.cuda import slab
from tests.catalogue import SAMPLERS, imbalanced

# (columns, dtype, memory order): narrow rows, and rows that span several tiles.
LAYOUTS = [
    (3, np.float32, "C"),
    (3, np.float64, "F"),
    (131, np.float32, "F"),
    (131, np.float64, "C"),
    (5, np.int16, "F"),
]


def run(gpu):
    cupy = gpu.cupy
    slab.SLAB_BYTES = 0
    if not gpu.emulated:
        cupy.cuda.set_allocator(None)  # inside a pool's block, memcheck cannot see an overrun
    for entry in SAMPLERS:
        for width, dtype, order in LAYOUTS:
            X, y = imbalanced((201, 43, 26), width, dtype)
            result = entry.make().fit_resample(cupy.asarray(X, order=order), cupy.asarray(y))
            X_res, y_res = (part.get() for part in result)
            is_right = np.isfinite(X_res).all() and (np.bincount(y_res) == 201).all()
            require(is_right, entry.name, f"wrong rows for {width} columns in order {order}")
        print(f"{entry.name}: {len(LAYOUTS)} layouts ran", flush=True)
