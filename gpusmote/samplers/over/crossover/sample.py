"""A bounded sample of the minorities' rows and of the others, brought to the host."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import issparse

from gpusmote._utils.blocks import spaced
from gpusmote.backends import Array, HostArray, to_host
from gpusmote.containers.encoding import Encoding
from gpusmote.core.context import Fit, Minority

MOST_ROWS = 2000  # of the minorities, and as many others
FEWEST_ROWS = 250
CELLS = 40_000  # between those two, wider tables get fewer rows
FEWEST_NON_ZEROS = 4  # a column with fewer in the sample shows nothing


class Sample(NamedTuple):
    """With the minorities' rows in the same terms, where the sampler computes."""

    cells: HostArray  # float64: numbers, then categories as codes. NaN is missing
    classes: HostArray  # each row's place among the minorities, or -1
    slots: HostArray  # of its numbers, among the columns of ``points``
    positions: HostArray  # of all its columns, in the table
    points: Array  # the minorities' rows, as they are: no class's offset or scale applies
    others: Array  # the sample's other rows, likewise
    codes: Array  # per category column: of the minorities' rows, and then of the others

    @property
    def is_category(self) -> HostArray:
        return np.arange(len(self.positions)) >= len(self.slots)


def take_sample(fit: Fit) -> Sample:
    xp, schema, sizes, plain = fit.backend.xp, fit.schema, fit.job.sizes, Encoding.plain(fit.schema)
    n_rows = min(max(CELLS // schema.n_columns, FEWEST_ROWS), MOST_ROWS)
    own, other_rows = spaced(np, sizes.n_rows, n_rows), Minority(fit, 0).other_rows(n_rows)
    classes = np.r_[np.searchsorted(sizes.starts, own, "right") - 1, np.full(len(other_rows), -1)]

    points = fit.points if fit.minorities.encoding.is_plain else fit.table_points(plain, fit.rows)
    others = fit.table_points(plain, other_rows)
    if fit.backend.is_host:
        parts = [points[own], others]
    else:  # in one download
        both = xp.empty((len(classes), points.shape[1]), points.dtype)
        fit.backend.take_rows(both[: len(own)], points, fit.backend.asarray(own))
        both[len(own) :] = others
        parts = [to_host(both)]
    non_zeros: Array = sum((part != 0).sum(axis=0) for part in parts)
    is_shown = non_zeros >= FEWEST_NON_ZEROS
    is_shown[:1] = True  # so that there is always a column to measure
    slots = np.flatnonzero(is_shown)
    cells = np.vstack([dense(part[:, slots]) for part in parts], dtype=np.float64)

    codes = None
    if len(schema.categories):
        codes = fit.category_codes(xp.concatenate([fit.rows, other_rows]), strict=False)
        rows = np.r_[own, sizes.n_rows + np.arange(len(other_rows))]
        sampled = to_host(codes[fit.backend.asarray(rows)])
        cells = np.hstack([cells, np.where(sampled < 0, np.nan, sampled)])
    positions = np.r_[schema.measured[slots], schema.categories]
    return Sample(cells, classes, slots, positions, points, others, codes)


def dense(matrix: Array) -> Array:
    return matrix.toarray() if issparse(matrix) else matrix


def by_first_row(codes: HostArray) -> HostArray:
    """Each code as the first row that has it, since containers number categories differently."""
    _, firsts, levels = np.unique(codes, return_index=True, return_inverse=True)
    return np.where(np.isnan(codes), np.nan, firsts[levels])
