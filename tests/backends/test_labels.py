"""Label counts and class row selection, against sorting."""

import numpy as np
import pytest

VALUES = {
    "bool": np.array([False, True]),
    "int8": np.array([-128, -1, 0, 127], np.int8),
    "float16": np.array([-2, 0.0, -0.0, 3], np.float16),
    "float32": np.array([-0.0, 1, 1e30], np.float32),
    "far apart": np.array([-(2**63), 0, 2**32, 2**63 - 1]),
    "many": np.arange(3000, dtype=np.uint32),
    "many far apart": np.arange(-20, 20) * 2**40,
}


@pytest.mark.parametrize("n", [1, 33, 9001])
@pytest.mark.parametrize("kind", VALUES)
def test_count_and_select(place, kind, n):
    labels = np.random.default_rng(n).choice(VALUES[kind], 2 * n)
    there, labels = place.put(labels)[::2], labels[::2]
    classes, counts = place.backend.count_labels(there)
    expected_classes, expected_counts = np.unique(labels, return_counts=True)
    assert classes.tolist() == expected_classes.tolist()
    assert counts.tolist() == expected_counts.tolist()
    for chosen in (slice(None), slice(-1, None), slice(None, None, 2)):
        rows = place.backend.select_rows(there, classes[chosen], int(counts[chosen].sum()))
        expected = np.concatenate([np.flatnonzero(labels == label) for label in classes[chosen]])
        assert place.get(rows).tolist() == expected.tolist()


def test_rare_classes_are_found_anywhere(place):
    labels = np.zeros(140_001, np.int16)
    labels[[1, 70_001, 140_000]] = [5, -3, 5]
    classes, counts = place.backend.count_labels(place.put(labels))
    assert (classes.tolist(), counts.tolist()) == ([-3, 0, 5], [1, 139_998, 2])
