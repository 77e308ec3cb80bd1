"""Counting labels and listing each class's rows."""

import numpy as np

from gpusmote.backends.protocol import HostArray, spans

FEW_CLASSES = 8  # up to here, one vectorised comparison per class beats a sort
BLOCK = 2**16
PROBES = 512


def count_labels(labels: HostArray) -> tuple[HostArray, HostArray]:
    classes = np.unique(labels[:: max(1, len(labels) // PROBES)])
    counts = np.zeros(len(classes), np.int64)
    for span in spans(len(labels), BLOCK):
        block = labels[span]
        if len(classes) > FEW_CLASSES:
            return np.unique(labels, return_counts=True)
        found = np.array([np.count_nonzero(block == label) for label in classes], np.int64)
        if found.sum() < len(block):  # a class that the probes missed
            unseen, unseen_counts = np.unique(block[~np.isin(block, classes)], return_counts=True)
            classes = np.concatenate([classes, unseen])
            counts = np.concatenate([counts + found, unseen_counts])
        else:
            counts += found
    order = np.argsort(classes)
    return classes[order], counts[order]


def select_rows(labels: HostArray, classes: HostArray, n_rows: int) -> HostArray:
    if len(classes) == 1:
        return np.flatnonzero(labels == classes[0])
    if len(classes) <= FEW_CLASSES:
        return np.concatenate([np.flatnonzero(labels == label) for label in classes])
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
