"""Exact neighbours on the CPU.

A k-d tree or a scan by matrix products proposes candidates, and direct float64 differences rank
them. The routes give the same answer, so the choice among them is only about speed.
"""

from typing import Any

import numpy as np

from gpusmote.backends.arrays import HostArray
from gpusmote.backends.cpu.neighbors import duplicates, scan, sparse_scan, tree
from gpusmote.backends.cpu.neighbors.ranking import Search
from gpusmote.backends.records import Metric

FEW_PAIRS = 2**18  # below this, finding duplicates costs more than ranking them


def nearest(queries: Any, points: Any, k: int, metric: Metric, n_threads: int) -> HostArray:
    if not queries.shape[0]:
        return np.empty((0, k), np.int64)
    if queries.shape[0] * points.shape[0] < FEW_PAIRS:
        return scan.nearest(Search(queries, points, k, metric, n_threads))

    point_groups = duplicates.group(points)
    query_groups = point_groups if queries is points else duplicates.group(queries)
    distinct = point_groups.distinct(points)
    asked = distinct if queries is points else query_groups.distinct(queries)
    search = Search(asked, distinct, min(k, distinct.shape[0]), metric, n_threads)
    if sparse_scan.suits(search):
        found = sparse_scan.nearest(search)
    elif (index := tree.build_if_faster(search)) is None:
        found = scan.nearest(search)
    else:
        found = tree.nearest(search, index)
    return query_groups.spread(point_groups.members_of(search, found, k))
