"""The first pass over a file whose target is continuous. That column alone is held."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa

from gpusmote.backends import HostArray
from gpusmote.containers import open_target
from gpusmote.containers.labels import Labels
from gpusmote.core.sampler import OverSampler
from gpusmote.files.source import Source
from gpusmote.samplers.targets.regression import SMOTER


class RareRanges:
    """It serves as a ``Target`` whose classes are SMOTER's ranges."""

    def __init__(self, source: Source, sampler: SMOTER, advance: Callable[[int], None]) -> None:
        stored = []
        for piece in source.labels():
            stored += piece.chunks
            advance(len(piece))
        if not sum(map(len, stored)):
            raise ValueError("The input has no rows.")
        y = pa.concat_arrays([source.label_values(piece) for piece in stored])
        self._sampler = sampler
        self._labels = sampler._classes(open_target(y, None))
        self.counts = self._labels.counts

    def row_sampler(self) -> OverSampler:
        """The one that makes the rows, set to grow the ranges as SMOTER would."""
        added = self._sampler._resolve_strategy(self.counts, None)
        totals = {name: self.counts[name] + n_new for name, n_new in added.items()}
        sampler: OverSampler = self._sampler._row_sampler().set_params(sampling_strategy=totals)
        return sampler

    def relabelled(self, table: pa.Table) -> pa.Table:
        return table

    def labels(self, y: pa.ChunkedArray, numbers: HostArray) -> Labels:
        labels = self._labels.take(numbers[numbers < self._labels.n_rows])
        if not np.array_equal(labels.rows.numbers(), open_target(y, 1).numbers()):
            raise ValueError("The input changed while it was being read.")
        return labels
