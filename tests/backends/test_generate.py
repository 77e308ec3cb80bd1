"""Random words and the fills, against numpy.random.Philox and plain array expressions."""

import numpy as np
import pytest
from scipy import stats

from gpusmote.backends.records import Edges
from gpusmote.core.random import Runs
from tests.catalogue import same_bits

KEY, CLASS, PURPOSE = 0xFEDCBA9876543210_0123456789ABCDEF, 3, 2
WIDTHS = [1, 3, 10, 32, 57, 64, 65, 78, 129, 1001]


def run(start, n_rows):
    return Runs(KEY, [CLASS], [start], [n_rows], purpose=PURPOSE)


def reference_words(start, n_rows, width, class_index=CLASS):
    """One generator per cell, placed by the documented counter."""
    pitch = width if width <= 64 else -(-width // 8) * 8

    def word(position):
        counter = [position // 8, class_index, PURPOSE, 0]
        generator = np.random.Philox(key=KEY, counter=np.array(counter, np.uint64))
        return int(generator.random_raw(4)[position % 8 // 2]) >> 32 * (position % 2) & 2**32 - 1

    return [[word(row * pitch + j) for j in range(width)] for row in range(start, start + n_rows)]


def framed(place, shape, dtype, order, lead):
    """A run of rows inside a larger matrix, and a check that nothing else in it was written."""
    whole = place.put(np.full((lead + shape[0] + 2, shape[1]), 77, dtype, order=order))
    inner = slice(lead, lead + shape[0])

    def result():
        host = place.get(whole)
        assert (np.delete(host, inner, axis=0) == 77).all()
        return host[inner]

    return whole[inner], result


@pytest.mark.parametrize("width", [1, 3, 64, 78, 130])
@pytest.mark.parametrize("start", [0, 5, 2**31 + 3, 2**45 + 1])
def test_words_are_numpys_philox(place, width, start):
    words = place.get(place.backend.words(run(start, 3), width))
    assert words.tolist() == reference_words(start, 3, width)


@pytest.mark.parametrize(("dtype", "bits"), [(np.float32, 24), (np.float64, 31)])
def test_gaps_and_signs_are_the_words_bits(place, dtype, bits):
    words = np.array(reference_words(9, 40, 5))
    gaps, signs = map(place.get, place.backend.gaps_and_signs(run(9, 40), 5, dtype))
    assert gaps.dtype == signs.dtype == dtype
    assert (gaps == (words % 2**31 >> 31 - bits) / 2**bits).all()
    assert (signs == np.where(words >= 2**31, -1, 1)).all()


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("width", WIDTHS)
def test_fused_fill_equals_the_two_matrices(place, width, dtype, order):
    rng = np.random.default_rng(width)
    mode, down, up = anchors = rng.normal(size=(3, width)).astype(dtype)
    # The largest size gives each block several tiles, even on a grid of 16.
    for n_rows, start, lead in [(1, 7, 1), (9, 0, 0), (80_000 // width + 3, 2**33 + 5, 3)]:
        out, result = framed(place, (n_rows, width), dtype, order, lead)
        place.backend.fill_modes(out, run(start, n_rows), place.put(anchors[None]))
        gaps, signs = map(place.get, place.backend.gaps_and_signs(run(start, n_rows), width, dtype))
        assert same_bits(result(), mode + gaps * np.where(signs < 0, down, up))


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", [bool, np.float16, np.float32, np.int64, np.complex128])
@pytest.mark.parametrize("width", [1, 3, 64, 200])
def test_take_rows(place, width, dtype, order):
    rng = np.random.default_rng(0)
    source = rng.integers(0, 50, (60, 2 * width)).astype(dtype, order=order)
    rows = rng.integers(0, 30, 40_000 // width)
    whole = place.put(np.zeros((len(rows) + 2, width), dtype, order=order))
    place.backend.take_rows(whole[1:-1], place.put(source)[::-2, ::2], place.put(rows))
    assert same_bits(place.get(whole)[1:-1], source[::-2, ::2][rows])
    assert not place.get(whole)[[0, -1]].any()


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_jitter_is_box_muller(place, dtype, order):
    source = np.random.default_rng(0).normal(size=(5, 3)).astype(dtype)
    donors, scales = np.arange(50) % 5, np.array([1, 0, 0.25], dtype)
    out, result = framed(place, (49, 3), dtype, order, 1)
    arrays = map(place.put, (source, donors[1:], np.array([[scales, [-1] * 3, [9] * 3]], dtype)))
    place.backend.fill_jitter(out, run(1, 49), *arrays)
    first, second = (np.array(reference_words(0, 50, 3)).reshape(-1, 2).T % 2**31 >> 7) / 2**24
    pairs = np.sqrt(-2 * np.log(1 - first)) * np.exp(2j * np.pi * second)
    expected = source[donors] + pairs.view(float).reshape(50, 3) * scales
    np.testing.assert_allclose(result(), expected[1:].clip(-1, 9), atol=5e-6)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("per_cell", [False, True])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_edges(place, dtype, per_cell, order):
    rng = np.random.default_rng(0)
    source = rng.normal(size=(30, 70)).astype(dtype)
    source[rng.random(source.shape) < 0.1] = np.nan
    donors, partners = rng.integers(0, 30, (2, 90))
    gaps, widths = rng.random((2, 90)).astype(dtype)
    out, result = framed(place, (90, 70), dtype, order, 1)
    parts = [*map(place.put, (donors, partners, gaps)), place.put(widths) if per_cell else None]
    place.backend.fill_edges(out, run(4, 90), place.put(source), Edges(*parts, True))
    cell_gaps = place.get(place.backend.gaps(run(4, 90), 70, dtype))
    gap = gaps[:, None] + per_cell * cell_gaps * widths[:, None]
    expected = source[donors] + gap * np.nan_to_num(source[partners] - source[donors])
    np.testing.assert_array_equal(result(), expected)


@pytest.mark.parametrize("bound", [7, 10**9])
def test_integers_are_uniform_in_high_and_low_digits(place, bound):
    drawn = place.get(place.backend.integers(run(0, 20_000), [0], [int(bound)]))
    assert drawn.min() >= 0 and drawn.max() < bound
    for digits in (drawn % 7, drawn * 7 // bound):
        assert stats.chisquare(np.bincount(digits, minlength=7)).pvalue > 1e-3


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("width", [1, 11, 130])
def test_one_fill_of_many_classes_equals_one_fill_of_each(place, width, order):
    rng = np.random.default_rng(width)
    indices, starts, lengths = [1, 2, 5, 9, 10], [13, 0, 0, 0, 0], [3, 1, 60_000 // width, 2, 40]
    runs = Runs(KEY, indices, starts, lengths, purpose=PURPOSE)
    parameters = place.put(np.sort(rng.normal(size=(5, 3, width)), axis=1).astype(np.float32))
    source, donors = place.put(np.zeros((1, width), np.float32)), place.xp.zeros(runs.n_rows, int)

    def filled(runs, parameters):
        for arguments in [(), (source, donors[: runs.n_rows])]:
            out, result = framed(place, (runs.n_rows, width), np.float32, order, 1)
            fill = place.backend.fill_jitter if arguments else place.backend.fill_modes
            fill(out, runs, *arguments, parameters)
            yield result()

    alone = [Runs(KEY, [i], [s], [n], purpose=PURPOSE) for i, s, n in zip(*runs[1:4], strict=True)]
    each = [list(filled(own, parameters[at : at + 1])) for at, own in enumerate(alone)]
    for whole, parts in zip(filled(runs, parameters), zip(*each, strict=True), strict=True):
        assert same_bits(whole, np.concatenate(parts))
    assert place.get(place.backend.words(runs, width))[-40:-38].tolist() == reference_words(
        0, 2, width, 10
    )
