"""Where each random word comes from.

Philox4x64-10 turns a key and a counter into eight 32-bit words. The key comes from
``random_state``, and the counter is (block + 1, class, purpose, 0). Cell (i, j) of a class's new
rows takes word ``i * pitch + j``, so any range of rows can be made alone, on any backend.
"""

from collections.abc import Sequence
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple, TypeAlias

import numpy as np

RandomState: TypeAlias = int | np.random.RandomState | np.random.Generator | None

WORDS_PER_BLOCK = 8
WIDEST_PACKED_ROW = 64


class Purpose(IntEnum):
    """What words are for. No two uses share words."""

    CELLS = 0
    DONORS = 1
    GAPS = 2
    ROUNDING = 3
    ROUNDING_MULTIPLIERS = 4
    FIT = 5
    PATTERNS = 6
    KEPT = 7
    TARGETS = 9


class Runs(NamedTuple):
    """Consecutive new rows, as one run for each class that they cover. They name random words."""

    key: int
    class_indices: Sequence[int]  # among all the sorted classes
    starts: Sequence[int]  # each run's first row among its class's new rows
    lengths: Sequence[int]
    classes: slice = slice(0, 1)  # their places in arrays that have an entry per minority class
    purpose: int = Purpose.CELLS

    @property
    def n_rows(self) -> int:
        return sum(self.lengths)

    def of(self, purpose: Purpose) -> "Runs":
        """The same rows, for words of another purpose."""
        return self._replace(purpose=purpose)


def pitch(n_columns: int) -> int:
    """Words per row. Wide rows start on a Philox block, so that kernels can cut them into tiles."""
    if n_columns <= WIDEST_PACKED_ROW:
        return n_columns
    return n_columns + -n_columns % WORDS_PER_BLOCK


def key_from(random_state: RandomState) -> int:
    """Reduce a ``random_state`` to a 128-bit key.

    None draws from NumPy's global generator, as scikit-learn does.
    """
    if random_state is None:
        entropy = np.random.bytes(16)
    elif isinstance(random_state, np.random.RandomState | np.random.Generator):
        entropy = random_state.bytes(16)
    else:
        entropy = _entropy_of(int(random_state))
    return int.from_bytes(entropy, "little")


@lru_cache(maxsize=64)
def _entropy_of(seed: int) -> bytes:
    return np.random.SeedSequence(seed).generate_state(4).tobytes()
