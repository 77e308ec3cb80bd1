"""Shuffled batches of real and new rows, for training loops."""

import operator
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NoReturn

import numpy as np
from sklearn.base import clone

from gpusmote._utils.blocks import spans
from gpusmote._utils.warnings import warn
from gpusmote.backends import HostArray
from gpusmote.containers import in_batches
from gpusmote.containers.wrappers import Wrapper
from gpusmote.core.composite import Sampler, steps_of
from gpusmote.core.donors import ListedDonors
from gpusmote.core.fit import fit
from gpusmote.core.job import Chunk, reads_in_chunks
from gpusmote.core.parameters import RANDOM_STATE, integer
from gpusmote.core.random import RandomState, key_from
from gpusmote.core.result import Result

HOST_BLOCK_BYTES = 2**22  # a block is shuffled while it is still in the cache
BYTES_PER_PLAN = 2**20  # each plan costs every block a few dozen calls
MOST_BLOCK_BYTES = 2**26
INDEX_BYTES = 32  # a row's label and row numbers
MOST_WORKERS = 1024

Batch = tuple[Any, Any]


def balanced_batches(
    sampler: Sampler, X: Any, y: Any, *, batch_size: int, random_state: RandomState = None
) -> "BalancedBatches":
    """Batches of X and y for a training loop. Each pass over them is an epoch.

    An epoch has the class counts of ``sampler.fit_resample(X, y)``: every kept row once, shuffled
    among new rows that no other epoch has drawn. The sampler is fitted now, once. Rows are made a
    block at a time, in containers like X and y and on their device.

    Parameters
    ----------
    sampler : sampler
        It gives the method and the ratio, and is not itself fitted.
    X, y
        As for ``fit_resample``. They are read in every epoch, so leave them unchanged.
    batch_size : int
        The last batch of an epoch may be smaller.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the order, and the sampler too unless that has a seed of its own.

    Returns
    -------
    BalancedBatches
        An iterable with a length. It is also a dataset for ``DataLoader(batch_size=None)``.

    Examples
    --------
    >>> from gpusmote import SMOTE
    >>> X, y = np.random.default_rng(0).normal(size=(100, 3)), np.arange(100) < 20
    >>> batches = balanced_batches(SMOTE(), X, y, batch_size=64, random_state=0)
    >>> len(batches), [len(X_batch) for X_batch, _ in batches]
    (3, [64, 64, 32])
    >>> sum(int(y_batch.sum()) for _, y_batch in batches)
    80
    """
    if not isinstance(sampler, Sampler):
        raise ValueError(f"sampler must be a gpusmote sampler, such as SMOTE(). Got {sampler!r}.")
    integer(1).check("batch_size", batch_size)
    RANDOM_STATE.check("random_state", random_state)
    key, steps = key_from(random_state), [clone(step) for step in steps_of(sampler)]
    for place, step in enumerate(steps):
        if step.get_params().get("random_state", 0) is None:
            step.set_params(random_state=key + place)
    *earlier, last = steps
    reads_in_chunks(last)

    for step in earlier:
        X, y = step.fit_resample(X, y)
    job, chunk = last._open(X, y)
    result = fit(replace(job, is_endless=True), chunk)
    for message in result.warnings:
        warn(message)
    if any(isinstance(plan.donors, ListedDonors) for plan in result.new.plans):
        warn(f"{type(last).__name__} picks its new rows once, so every epoch has the same ones.")
    if adding := [type(step).__name__ for step in earlier if step.capabilities.adds_rows]:
        warn(
            f"{type(last).__name__} must see all the rows of {adding[-1]}, so they are held, and "
            "every epoch has the same ones. For fresh rows, over-sample only in the last step."
        )
    torch = sys.modules.get("torch")
    is_shared = torch and not torch.utils.data.get_worker_info()  # a worker's own are not
    return (TorchBatches if is_shared else BalancedBatches)(result, chunk, int(batch_size), key)


class BalancedBatches:
    """What :func:`balanced_batches` returns. An epoch depends only on the seed and its number."""

    def __init__(self, result: Result, chunk: Chunk, batch_size: int, key: int) -> None:
        self._result, self._chunk, self._batch_size, self._key = result, chunk, batch_size, key
        n_bytes = max(HOST_BLOCK_BYTES, BYTES_PER_PLAN * len(result.new.plans))
        n_bytes = min(n_bytes, MOST_BLOCK_BYTES) if result.new.home.is_host else MOST_BLOCK_BYTES
        row_bytes = max(chunk.table.bytes_per_row(), *result.new.bytes_per_row, 0) + INDEX_BYTES
        self._block_rows = max(1, n_bytes // (row_bytes * batch_size)) * batch_size
        self._slices = spans(min(self._block_rows, result.n_rows), batch_size)  # of a full block
        self._next_epochs: Any = np.zeros(1, np.int64)

    def __len__(self) -> int:
        return -(-self._result.n_rows // self._batch_size)

    def __iter__(self) -> Iterator[Batch]:
        share = self._share()
        # Workers write disjoint entries, which need no lock, and together they advance them all.
        number = int(self._next_epochs[share.start])
        self._next_epochs[share] = number + 1
        return self._batches(number, share)

    def __getitem__(self, index: object) -> NoReturn:
        raise TypeError(
            "The batches can only be iterated. For a DataLoader, import torch before you call "
            "balanced_batches, and pass batch_size=None to the loader."
        )

    def set_epoch(self, epoch: int) -> None:
        """Make the next pass this epoch, counted from 0, as when training resumes."""
        integer(0).check("epoch", epoch)
        self._next_epochs[:] = int(epoch)

    def _share(self) -> slice:
        """The blocks of each epoch that this process makes."""
        return slice(0, None)

    def _batches(self, epoch: int, share: slice) -> Iterator[Batch]:
        """Of this share of the epoch's blocks."""
        result, new, size = self._result, self._result.new, self._block_rows
        rng, sizes = np.random.default_rng([self._key, epoch]), new.classes.sizes
        ends = [*range(0, result.n_rows, size), result.n_rows]
        # For the start of each block: how many real rows, and new ones of each class, came before.
        edges = _dealt([result.n_kept, *sizes], ends, rng)
        edges[:, 1:] += epoch * np.array(sizes, np.int64)
        is_one_mix = len(ends) == 2 and new.n_rows > 0  # whose own order shuffles the real rows
        real = None if is_one_mix else rng.permutation(result.n_kept)
        order_of = _orders(ends, rng) if new.n_rows else lambda _: None
        for at in range(len(ends) - 1)[share]:
            X, y = self._block(real, edges[at].tolist(), (edges[at + 1] - edges[at]).tolist())
            order = order_of(at)
            slices = self._slices[: -(-(ends[at + 1] - ends[at]) // self._batch_size)]
            X = in_batches(X, order, new.wrapper, slices)
            yield from zip(X, in_batches(y, order, new.labels.wrapper, slices), strict=True)

    def _block(self, real: HostArray | None, starts: list[int], counts: list[int]) -> Batch:
        """A run of the kept rows in this order, or all; then a run of each class's new rows."""
        new, rows, bare = self._result.new, self._result.kept, Wrapper()
        table, labels = self._chunk.table, self._chunk.labels.rows
        with new.home.activate():
            if real is not None:
                places = new.home.asarray(real[starts[0] : starts[0] + counts[0]])
                rows = places if rows is None else rows[places]
            if rows is not None:
                table, labels = table.take(rows), labels.take(rows)
            if not any(counts[1:]):
                return replace(table, wrapper=bare).container(), replace(
                    labels, wrapper=bare
                ).container()
        new = replace(new, wrapper=bare, labels=replace(new.labels, wrapper=bare))
        new, every = new.window(starts[1:], counts[1:]), slice(0, sum(counts[1:]))
        return new.write(every, table), new.write_labels(every, labels)


class TorchBatches(BalancedBatches):
    """Also an ``IterableDataset``. Workers get copies of it, so epochs count in shared memory."""

    def __init__(self, result: Result, chunk: Chunk, batch_size: int, key: int) -> None:
        super().__init__(result, chunk, batch_size, key)
        torch = sys.modules["torch"]
        self.__setstate__({"_next_epochs": torch.zeros(MOST_WORKERS, dtype=torch.int64)})

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._next_epochs.share_memory_()
        sys.modules["torch"].utils.data.IterableDataset.register(TorchBatches)

    def _share(self) -> slice:
        worker = sys.modules["torch"].utils.data.get_worker_info()
        return slice(worker.id, None, worker.num_workers) if worker else super()._share()


def _orders(ends: Sequence[int], rng: np.random.Generator) -> Callable[[int], HostArray]:
    """Each block's order. What blocks hold is already random, so full ones share one, turned."""
    last = rng.permutation(ends[-1] - ends[-2])
    if len(ends) == 2:
        return lambda _: last
    full, turns = rng.permutation(ends[1]), rng.integers(ends[1], size=len(ends) - 2)
    return lambda at: np.roll(full, turns[at]) if at < len(turns) else last


def _dealt(sizes: Sequence[int], totals: Sequence[int], rng: np.random.Generator) -> HostArray:
    """Share out each total among groups, in proportion to their sizes and rounded at random.

    No group's share falls as the totals rise, and the sum of all sizes gives each its own.
    """
    shares = np.empty((len(totals), len(sizes)), np.int64)
    left, rest = list(totals), sum(sizes)  # as Python's integers, which cannot overflow
    for group, (size, draw) in enumerate(zip(sizes, rng.random(len(sizes)), strict=True)):
        offset = int(draw * rest)
        shares[:, group] = own = [(total * size + offset) // rest for total in left]
        left, rest = list(map(operator.sub, left, own)), rest - size
    return shares
