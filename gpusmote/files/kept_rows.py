"""The input's rows as they stream by, less those that random under-sampling drops."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from gpusmote.backends import HostArray
from gpusmote.containers import take_rows
from gpusmote.containers.labels import Labels
from gpusmote.core.job import Counts, Job
from gpusmote.core.sampler import BaseSampler
from gpusmote.files.rare_ranges import RareRanges
from gpusmote.files.source import Source
from gpusmote.files.target import Target
from gpusmote.samplers.under.random import Selection

Batch = tuple[pa.Table, HostArray]  # with the input row that each row is or came from


class KeptRows:
    """``as_text`` says that they are bound for a text file, and so stay as they are stored."""

    def __init__(
        self,
        cuts: Sequence[BaseSampler],
        source: Source,
        target: Target | RareRanges,
        as_text: bool,
    ) -> None:
        self.source, self.target, self.as_text = source, target, as_text
        self.counts: Counts = target.counts
        self._selections = []
        for sampler in cuts:
            self._selections.append(selection := Selection(Job.of(sampler, self.counts)))
            self.counts = selection.counts

    def batches(self) -> Iterator[tuple[pa.Table, HostArray, Labels]]:
        """Each with its rows' numbers in the input, and its labels. None is empty."""
        read: Counter[Any] = Counter()
        befores = [Counter[Any]() for _ in self._selections]
        for table in map(self.target.relabelled, self.source.batches()):
            labels = self._labels(table, numbers := read.total() + np.arange(len(table)))
            read.update(labels.counts)
            if any(read[label] > self.target.counts.get(label, 0) for label in labels.counts):
                break
            for selection, before in zip(self._selections, befores, strict=True):
                rows = selection.rows(labels, before)
                before.update(labels.counts)
                if not len(rows):
                    break
                table, numbers = take(table, rows), numbers[rows]
                labels = self._labels(table, numbers)
            else:
                yield table if self.as_text else self.source.typed(table), numbers, labels
        if read != Counter(self.target.counts):
            raise ValueError("The input changed while it was being read.")

    def _labels(self, stored: pa.Table, numbers: HostArray) -> Labels:
        return self.target.labels(
            self.source.typed(stored.select([self.source.target]))[0], numbers
        )


def take(table: pa.Table, rows: HostArray) -> pa.Table:
    return take_rows(table, rows, len(table), "the input")
