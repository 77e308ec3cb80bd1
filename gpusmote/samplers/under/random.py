"""Random under-sampling, by a rule that any chunk of a table can apply by itself."""

from typing import Any, ClassVar

import numpy as np

from gpusmote.backends import Array, HostArray
from gpusmote.containers.labels import Labels
from gpusmote.core import parameters
from gpusmote.core.capabilities import Capabilities, Reads
from gpusmote.core.context import Fit, Outcome
from gpusmote.core.job import Counts, Job
from gpusmote.core.parameters import estimator, parameter
from gpusmote.core.random import Purpose, RandomState
from gpusmote.samplers.under.base import UnderSampler

BLOCK_RANKS = 2**16


@estimator
class RandomUnderSampler(UnderSampler):
    """Keep a random sample of each large class.

    It reads no cell of X, so X may hold anything. The same ``random_state`` keeps the same rows in
    memory, on a GPU, from a file and on Dask.

    Parameters
    ----------
    replacement : bool, default=False
        Whether a row may be drawn more than once. Its copies then stand side by side.

    References
    ----------
    Drummond and Holte (2003). C4.5, class imbalance, and cost sensitivity: why under-sampling
    beats over-sampling. ICML Workshop on Learning from Imbalanced Data Sets.

    Examples
    --------
    >>> X, y = np.arange(100.0).reshape(-1, 1), np.arange(100) < 10
    >>> _, y_res = RandomUnderSampler(sampling_strategy=0.5, random_state=0).fit_resample(X, y)
    >>> np.bincount(y_res).tolist()
    [20, 10]
    """

    random_state: RandomState = parameter(default=None, allowed=parameters.RANDOM_STATE)
    replacement: bool = parameter(default=False, allowed=parameters.BOOL)

    # These are no parameters here, since no column is read and nothing is computed on one.
    categorical_features: ClassVar[Any] = "all"  # type: ignore[misc]
    device: ClassVar[str] = "auto"  # type: ignore[misc]

    capabilities = Capabilities(Reads.LABELS, sparse=True, adds_rows=False, is_bit_exact=True)

    def _resample(self, fit: Fit) -> Outcome:
        return Outcome(kept=Selection(fit.job).rows(fit.chunk.labels, {}))


class Selection:
    """The rows that are kept, by their ranks within their classes.

    A class's sample is first shared out among fixed blocks of ranks, and then drawn within each
    block. So a chunk needs only the blocks that it meets, wherever the table is cut.
    """

    def __init__(self, job: Job) -> None:
        assert isinstance(job.sampler, RandomUnderSampler)
        self.key, self.replacement, self.sizes = job.key, bool(job.sampler.replacement), job.counts
        self.counts = {**job.counts, **job.strategy}  # of the rows that are kept
        self.places = {label: at for at, label in enumerate(job.counts) if label in job.strategy}
        self.shares = {label: self._share_out(label) for label in job.strategy}

    def rows(self, labels: Labels, before: Counts) -> Array:
        """Ascending, where the labels lie. ``before`` counts the classes in earlier chunks."""
        home, (rows, sizes) = labels.home, labels.rows_of(list(labels.counts))
        places = [
            start + self._ranks(label, before.get(label, 0), size)
            for (label, size), start in zip(labels.counts.items(), sizes.starts, strict=False)
        ]
        with home.activate():
            return home.xp.sort(rows[home.asarray(np.concatenate(places))])

    def n_kept_in(self, counts: Counts, before: Counts) -> int:
        """Of a chunk with these classes."""
        return sum(len(self._ranks(c, before.get(c, 0), size)) for c, size in counts.items())

    def _ranks(self, label: Any, first: int, n_rows: int) -> HostArray:
        """Those of this range that are kept, counted from its start, in any order."""
        if label not in self.shares:
            return np.arange(n_rows)
        blocks = range(first // BLOCK_RANKS, (first + n_rows - 1) // BLOCK_RANKS + 1)
        ranks: HostArray = np.concatenate([self._draw(label, block) for block in blocks]) - first
        return ranks[(ranks >= 0) & (ranks < n_rows)]

    def _draw(self, label: Any, block: int) -> HostArray:
        first, share = block * BLOCK_RANKS, self.shares[label][block]
        size = min(BLOCK_RANKS, self.sizes[label] - first)
        generator = self._generator(label, block + 1)
        return np.add(first, generator.choice(size, int(share), self.replacement, shuffle=False))

    def _share_out(self, label: Any) -> HostArray:
        """How many rows each block keeps."""
        n_rows, n_kept = self.sizes[label], self.counts[label]
        if n_rows <= BLOCK_RANKS:
            return np.array([n_kept])
        generator = self._generator(label, 0)
        sizes = np.diff(np.arange(0, n_rows, BLOCK_RANKS), append=n_rows)
        if self.replacement:
            return generator.multinomial(n_kept, sizes / n_rows)
        # NumPy's hypergeometric draws stop at a billion rows. This is the same law: a coin for
        # each row, and then the few too many, or too few, are put right at random.
        shares = generator.binomial(sizes, n_kept / n_rows)
        excess = int(shares.sum()) - n_kept
        ends = (shares if excess > 0 else sizes - shares).cumsum()
        blocks = ends.searchsorted(generator.choice(ends[-1], abs(excess), False), "right")
        exact: HostArray = shares - np.sign(excess) * np.bincount(blocks, minlength=len(sizes))
        return exact

    def _generator(self, label: Any, stream: int) -> np.random.Generator:
        counter = [0, self.places[label], Purpose.KEPT, stream]
        return np.random.Generator(np.random.Philox(key=self.key, counter=counter))
