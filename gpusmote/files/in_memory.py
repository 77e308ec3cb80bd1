"""Steps that need the whole table, such as cleaning: the rows are held, and resampled at once."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa

from gpusmote._utils.blocks import spans
from gpusmote.containers import open_labels
from gpusmote.core.sampler import BaseSampler
from gpusmote.files.kept_rows import Batch, KeptRows, take
from gpusmote.files.resampling import Resampling, require_room
from gpusmote.samplers.combine import Chain


class InMemory(Resampling):
    """The work is done on construction, since only then is the output's size known."""

    def __init__(self, steps: Sequence[BaseSampler], kept: KeptRows) -> None:
        super().__init__(kept)
        source, chain = self.source, Chain(*map(self._with_categories, steps))
        require_room(steps[-1], self.n_rows * source.bytes_per_row, holds_all=True)
        tables, numbers = zip(*(batch[:2] for batch in kept.batches()), strict=True)
        self._held, self._numbers = pa.concat_tables(tables), np.concatenate(numbers)
        self._X, self._y = chain.fit_resample(*self._features_and_labels(self._held))
        self._sources, self._n_real = chain.sample_indices_, chain._n_real_rows()
        self.counts = open_labels(self._y, None).counts
        self.n_new = self.n_rows - self._n_real
        shown = chain.samplers_[chain._last_adding()]
        self.fitted = shown, shown._result

    def original_rows(self) -> Iterator[Batch]:
        for span in spans(self._n_real, self.source.batch_rows):
            rows = self._sources[span]
            yield take(self._held, rows), self._numbers[rows]

    def new_rows(self) -> Iterator[Batch]:
        carried = self._carried(self._held)
        for span in spans(self.n_rows, self.source.batch_rows, self._n_real):
            donors = self._sources[span]
            yield self._joined(self._X[span], self._y[span], carried, donors), self._numbers[donors]
