"""The small primitives, against plain Python."""

import math

import numpy as np
import pytest

from gpusmote._utils.blocks import Segments
from gpusmote.backends.records import Cast
from gpusmote.core.random import Runs

RUNS = Runs(7, [0, 2, 5], [1021, 0, 0], [1030, 1, 70], slice(0, 3))
OWNERS = np.repeat(range(3), RUNS.lengths)


def test_integers_have_each_run_s_own_range(place):
    firsts, bounds = np.array([0, 10**10, 5]), np.array([10**12, 1, 9])
    drawn = place.get(place.backend.integers(RUNS, firsts.tolist(), bounds.tolist()))
    uniforms = place.get(place.backend.uniforms(RUNS))
    assert (drawn == firsts[OWNERS] + np.floor(uniforms * bounds[OWNERS])).all()


@pytest.mark.parametrize("unwanted", [None, np.array([2, 9, 4, 1])])
def test_without(place, unwanted):
    lists = [[0, 1, 2], [3, 1, 1], [4, 5, 6], [1, 2, 3]]
    found = place.backend.without(
        place.put(lists), unwanted if unwanted is None else place.put(unwanted)
    )
    for own, entry in zip(lists, range(4) if unwanted is None else unwanted, strict=True):
        own.pop(own.index(entry) if entry in own else -1)
    assert place.get(found).tolist() == lists


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["i1", "u2", "i4", "i8", "u8", "f2", "f4", "f8"])
def test_cast(place, dtype, order):
    rng, is_float = np.random.default_rng(0), dtype[0] == "f"
    values = rng.normal(0, 60, (RUNS.n_rows, 4))
    values[::7] = np.nan
    words, multipliers = (rng.integers(0, 2**32, s, np.uint32) | 1 for s in ((1101, 1), (3, 4)))
    limits = np.sort(rng.integers(0 if dtype[0] == "u" else -99, 99, (3, 2, 3)), 1) * 1.0
    slots, positions, is_rounded = [0, 1, 3], [0, 2, 3], [True, not is_float, True]

    expected = np.full((RUNS.n_rows, 5), 3, dtype, order)
    out = place.put(expected.copy(order))
    for row, run in enumerate(OWNERS):
        for index, slot in enumerate(slots):
            cell, (low, high) = values[row, slot], limits[run, :, index]
            if is_rounded[index] and not math.isnan(cell):
                word = int(words[row, 0]) * int(multipliers[run, slot]) % 2**32
                cell = math.floor(cell) + (word / 2**32 < cell - math.floor(cell))
            missing = cell if is_float else low
            expected[row, positions[index]] = missing if cell != cell else min(max(cell, low), high)

    columns = map(np.array, (slots, positions, is_rounded))
    cast = Cast(*columns, *map(place.put, (words, multipliers, limits)))
    place.backend.fill_cast(out, RUNS, place.put(values), cast)
    np.testing.assert_array_equal(place.get(out), expected)


@pytest.mark.parametrize("width", [1, 5, 300])
def test_class_sums(place, width):
    rng, classes = np.random.default_rng(0), Segments([1, 30_000 // width, 17])
    values, scaling = rng.uniform(-2, 1, (classes.n_rows, width)), rng.random((2, 3, width)) / 4
    values[rng.random(values.shape) < 0.1] = np.nan
    found = place.backend.class_sums(place.put(values), classes, scaling, np.ones((3, width), bool))
    for at, rows in enumerate(np.split(values, classes.starts[1:-1])):
        x = rows * scaling[0, at] - scaling[1, at]
        expected = np.nansum([np.isnan(x), x, x * x], axis=1)
        np.testing.assert_allclose(found[:, at], expected, rtol=1e-12, atol=1e-13)
