"""A record of the traffic between the host and the emulated devices."""

from typing import NamedTuple


class Launch(NamedTuple):
    name: str
    device: int
    stream: object


class Ledger:
    def __init__(self):
        self.reset()

    def reset(self):
        self.bytes_to_host = 0
        self.bytes_to_device = 0
        self.most_page_locked = 0  # bytes that one upload was staged in
        self.synchronizations = 0
        self.operands = 0  # device arrays given to CuPy's own functions, which launch kernels too
        self.launches = []


ledger = Ledger()
