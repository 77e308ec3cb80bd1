"""SMOTER: the rare ranges of a continuous target are the classes that grow."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.sparse import issparse

from gpusmote.backends import Array, Backend, to_host
from gpusmote.backends.casting import round_at_random
from gpusmote.containers.labels import LabelRows, Labels
from gpusmote.core.capabilities import Targets
from gpusmote.core.job import Counts
from gpusmote.core.parameters import (
    CALLABLE,
    NONE,
    RATIO,
    Rule,
    estimator,
    number,
    one_of,
    parameter,
)
from gpusmote.core.plans import BlendPlan, EdgePlan, Plan
from gpusmote.core.random import Purpose, Runs
from gpusmote.core.strategy import share_of
from gpusmote.core.targets import RealTargets
from gpusmote.samplers.targets.base import TargetSampler

WHISKER = 1.5  # interquartile ranges beyond a quartile
COMMON = "common"


def _are_ranges(value: Any) -> bool:
    try:
        ends = np.array(_closed(value), np.float64).reshape(-1, 2)
    except (TypeError, ValueError):
        return False
    return bool((ends[:, 0] <= ends[:, 1]).all() and (ends[:-1, 1] < ends[1:, 0]).all())


def _closed(ranges: Any) -> list[tuple[float, float]]:
    """In ascending order, with infinity for None."""
    return sorted((-np.inf if a is None else +a, np.inf if b is None else +b) for a, b in ranges)


RANGES = NONE | Rule("a list of (low, high) pairs that do not overlap", _are_ranges)


@estimator
class SMOTER(TargetSampler):
    """Oversample the rare ranges of a continuous target.

    Each range grows as a class would. A new row's target lies as far from its donor's towards its
    partners' as the row does, and within the range. Where the row is a copy, is crossed or lies on
    no such line, the target is the donor's. Whole targets stay whole.

    Parameters
    ----------
    sampler : over-sampler or None, default=None
        It makes the rows, with each setting of this one that it leaves at its default. None means
        ``SMOTE``, and ``RandomOverSampler()`` gives plain copies.
    k_neighbors : int or estimator, default=5
        Of the default sampler.
    ranges : list of (low, high) or None, default=None
        The rare targets, with both ends included. An end of None is open. By default they are the
        two tails beyond the box-plot whiskers, 1.5 interquartile ranges from the quartiles.
    relevance : callable or None, default=None
        In place of ``ranges``: it takes an array of targets, and gives the relevance of each. Every
        unbroken stretch of targets that reach the threshold is a range.
    threshold : float or None, default=None
        Of ``relevance``. None means 0.5.
    sampling_strategy : "auto" or float, default="auto"
        The final number of rare rows over that of the others, which "auto" makes 1. All ranges
        grow by the same factor.

    Attributes
    ----------
    ranges_ : dict
        The name of each rare range that has rows -> its lowest and highest target.
    sampling_strategy_ : dict
        The same names -> rows to add.

    References
    ----------
    Torgo, Ribeiro, Pfahringer and Branco (2013). SMOTE for regression. EPIA, LNCS 8154.

    Examples
    --------
    >>> y = np.r_[np.arange(20.0), 100, 110, 150]
    >>> sampler = SMOTER(k_neighbors=2, random_state=0)
    >>> X_res, y_res = sampler.fit_resample(np.c_[y / 7], y)
    >>> sampler.ranges_, int((y_res >= 100).sum())
    ({'upper tail': (100.0, 150.0)}, 20)
    """

    ranges: Any = parameter(default=None, allowed=RANGES)
    relevance: Callable[[Array], Array] | None = parameter(default=None, allowed=NONE | CALLABLE)
    threshold: float | None = parameter(default=None, allowed=NONE | number())
    sampling_strategy: Any = parameter(default="auto", allowed=one_of("auto") | RATIO)

    _targets = Targets.CONTINUOUS

    def _classes(self, y: LabelRows) -> Labels:
        home, xp = y.frame.home, y.frame.home.xp
        with home.activate():
            values = _checked(numbers := y.numbers())
            ordered = xp.sort(values[:, 0])
            spans = self._rare_spans(home, ordered, numbers.dtype)
            ends = ordered[home.asarray(np.array(list(spans.values())) - [0, 1])]
            places = xp.searchsorted(ends[:, 0].copy(), values[:, 0], side="right")
            codes = xp.where(values[:, 0] <= ends[:, 1][xp.maximum(places - 1, 0)], places, 0)
            is_whole = bool((xp.floor(ordered) == ordered).all())
        ranges = dict(zip(spans, map(tuple, to_host(ends).tolist()), strict=True))
        targets = RealTargets(values, home, partial(_between, is_whole), {"ranges_": ranges})
        return Labels(y, codes, [COMMON, *spans], targets)

    def _rare_spans(self, home: Backend, ordered: Array, dtype: Any) -> dict[str, tuple[int, int]]:
        """Where each range that has rows starts and stops among the sorted targets."""
        if self.relevance is not None and self.ranges is not None:
            raise ValueError("Give SMOTER either ranges or relevance, not both.")
        if self.relevance is None and self.threshold is not None:
            raise ValueError("threshold applies only to a relevance function, and none is given.")
        if self.relevance is None and self.ranges is None:
            low, high = _whiskers(home, ordered)
            tails = [(-np.inf, np.nextafter(low, -np.inf)), (np.nextafter(high, np.inf), np.inf)]
            spans = dict(
                zip(["lower tail", "upper tail"], _spans(home, ordered, tails), strict=True)
            )
            why = f"lies beyond the box-plot whiskers, {low:.6g} and {high:.6g}"
        elif self.relevance is None:
            with np.errstate(over="ignore"):  # as y would store them, so that 0.7 includes its 0.7
                ends = np.array(_closed(self.ranges), dtype if dtype.kind == "f" else np.float64)
            spans = {f"range {at}": s for at, s in enumerate(_spans(home, ordered, ends))}
            why = "lies in the given ranges"
        else:
            least = 0.5 if self.threshold is None else self.threshold
            found = _relevant_spans(home, ordered, self.relevance, least)
            spans = {f"range {at}": span for at, span in enumerate(found)}
            why = f"has a relevance of {least} or more"
        n_rare = sum(stop - start for start, stop in spans.values())
        if n_rare in (0, len(ordered)):
            raise ValueError(
                f"y has no rare range: {'every' if n_rare else 'no'} target {why}. They run from "
                f"{float(ordered[0]):.6g} to {float(ordered[-1]):.6g}. Say which are rare with "
                "ranges=[(low, high)], or do not resample."
            )
        return {name: (start, stop) for name, (start, stop) in spans.items() if start < stop}

    def _resolve_strategy(self, counts: Counts, y: Any) -> Counts:
        n_common, *sizes = counts.values()
        ratio = 1 if self.sampling_strategy == "auto" else self.sampling_strategy
        n_new = max(0, share_of(n_common, ratio) - sum(sizes))
        ends = [0, *(n_new * end // sum(sizes) for end in np.cumsum(sizes).tolist())]
        return dict(zip(list(counts)[1:], (b - a for a, b in pairwise(ends)), strict=True))


def _checked(numbers: Array) -> Array:
    if numbers.shape[1] != 1 or issparse(numbers):
        raise ValueError(f"SMOTER takes one dense column of targets, but y is {numbers.shape}.")
    values = numbers.astype(np.float64, copy=False)
    if not np.isfinite(largest := float(abs(values).max())):
        raise ValueError("y has missing or infinite targets. Drop those rows.")
    if numbers.dtype.kind in "iu" and largest >= 2**53:
        raise ValueError("y has integers beyond 2**53, which floats would round. Pass floats.")
    return values


def _whiskers(home: Backend, ordered: Array) -> tuple[float, float]:
    places = np.array([0.25, 0.75]) * (len(ordered) - 1)
    rows = np.array([np.floor(places), np.ceil(places)], np.int64)
    below, above = to_host(ordered[home.asarray(rows)])
    first, third = below + (above - below) * (places % 1)
    return first - WHISKER * (third - first), third + WHISKER * (third - first)


def _spans(home: Backend, ordered: Array, ranges: Any) -> list[Any]:
    ends = np.array(_closed(ranges), np.float64).reshape(-1, 2).T.copy()
    starts, stops = (
        to_host(home.xp.searchsorted(ordered, home.asarray(end), side=side)).tolist()
        for end, side in zip(ends, ("left", "right"), strict=True)
    )
    return list(zip(starts, stops, strict=True))


def _relevant_spans(home: Backend, ordered: Array, relevance: Any, least: float) -> list[Any]:
    xp, distinct = home.xp, home.xp.unique(ordered)
    scores = xp.asarray(relevance(distinct.copy()), np.float64)
    if scores.shape != distinct.shape or bool(xp.isnan(scores).any()):
        raise ValueError("relevance must give one number for each target in the array it is given.")
    is_rare = xp.zeros(len(distinct) + 2, bool)
    is_rare[1:-1] = scores >= least
    changes = xp.flatnonzero(is_rare[1:] != is_rare[:-1])
    ends = to_host(distinct[changes[::2]]), to_host(distinct[changes[1::2] - 1])
    return _spans(home, ordered, zip(*ends, strict=True))


def _between(is_whole: bool, plan: Plan, runs: Runs, source: Array, donors: Array) -> Array:
    """The targets of new rows, by the same steps that the rows took."""
    xp, start = plan.backend.xp, source[donors]
    if not isinstance(plan, EdgePlan | BlendPlan):
        return start
    edges = plan.edges(runs)
    gaps = edges.gaps if edges.widths is None else edges.gaps + edges.widths / 2  # the cells' mean
    partners, gaps = (part.reshape(runs.n_rows, -1) for part in (edges.partners, gaps))
    steps = gaps * source[:, 0][partners] - gaps * start
    values = start + steps.sum(axis=1)[:, None]
    if is_whole:
        round_at_random(xp, values, plan.backend.words(runs.of(Purpose.TARGETS), 1))
    own = source[: len(source) - (0 if plan.other_rows is None else len(plan.other_rows))]
    return xp.clip(values, own.min(), own.max())
