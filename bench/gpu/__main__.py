"""Run one job of the GPU check."""

import argparse
from importlib import import_module

from bench.gpu import BENCHMARKS
from bench.gpu.device import opened

parser = argparse.ArgumentParser(prog="python -m bench.gpu", description=__doc__)
parser.add_argument("job", choices=["card", "small_cases", *BENCHMARKS])
parser.add_argument("--emulated", action="store_true", help="small, untimed, and with no GPU")
options = parser.parse_args()

with opened(options.emulated) as gpu:
    import_module(f"bench.gpu.{options.job}").run(gpu)
