"""Counting labels and listing each class's rows."""

import numpy as np

from gpusmote._utils.blocks import spans
from gpusmote.backends.arrays import HostArray
from gpusmote.backends.protocol import Backend

FEW_CLASSES = 8  # up to here, one vectorised comparison per class beats a sort
BLOCK = 2**17
PROBES = 512


def count_labels(backend: Backend, labels: HostArray) -> tuple[HostArray, HostArray]:
    is_short = labels.dtype.kind in "ib" and len(labels) <= 16 * PROBES
    if is_short and labels.min() >= 0 and labels.max() < PROBES:
        counts = np.bincount(labels)
        return counts.nonzero()[0].astype(labels.dtype), counts[counts > 0]
    probed = np.unique(labels[:: max(1, len(labels) // PROBES)])
    if len(probed) > FEW_CLASSES:
        return np.unique(labels, return_counts=True)
    tallies = []

    def count(span: slice) -> None:
        block = labels[span]
        found = np.array([np.count_nonzero(block == label) for label in probed])
        tallies.append((probed, found))
        if found.sum() < len(block):  # classes that the probes missed
            tallies.append(np.unique(block[~np.isin(block, probed)], return_counts=True))

    backend.run(count, spans(len(labels), BLOCK), labels.nbytes // 64)
    values, counts = map(np.concatenate, zip(*tallies, strict=True))
    classes, places = np.unique(values, return_inverse=True)
    return classes, np.bincount(places, counts).astype(np.int64)


def select_rows(backend: Backend, labels: HostArray, classes: HostArray, n_rows: int) -> HostArray:
    if len(classes) == 1 and len(labels) <= BLOCK:
        return np.flatnonzero(labels == classes[0])
    if len(classes) <= FEW_CLASSES:
        blocks, found = spans(len(labels), BLOCK), {}

        def select(span: slice) -> None:
            for place, label in enumerate(classes):
                found[place, span.start] = np.flatnonzero(labels[span] == label) + span.start

        backend.run(select, blocks, labels.nbytes // 64)
        return np.concatenate([found[key] for key in sorted(found)])
    # NumPy sorts 8- and 16-bit keys by radix. Unwanted rows sort last.
    keys = np.empty(len(labels), np.min_scalar_type(len(classes)))
    for span in spans(len(labels), BLOCK):
        keys[span] = _positions(labels[span], classes)
    return np.argsort(keys, kind="stable")[:n_rows]


def _positions(labels: HostArray, classes: HostArray) -> HostArray:
    """Each label's place among the classes, or their number if it is none of them."""
    if labels.dtype.kind in "iu" and labels.min() >= 0 and labels.max() < BLOCK:
        table = _search(np.arange(int(labels.max()) + 1), classes)
        return table[labels]
    return _search(labels, classes)


def _search(labels: HostArray, classes: HostArray) -> HostArray:
    places = np.searchsorted(classes, labels)
    return np.where(classes.take(places, mode="clip") == labels, places, len(classes))
