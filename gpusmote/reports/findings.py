"""What ``audit`` returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpusmote.reports.display import Report, Rows, listed, printable

MOST_SHOWN = 5
MOST_NAMED = 8
PLAUSIBLE_AUC = 0.65
TOLERATED_SHARE = 0.01


@dataclass(frozen=True, repr=False, eq=False)
class Audit(Report):
    """The outcome of :func:`~gpusmote.audit`. Print it, or show it in a notebook.

    Attributes
    ----------
    verdict : str
        One sentence.
    column_kinds : dict
        Column -> how the sampler treated it.
    drift : dict
        Column -> how far the new values' distribution is from the real one, from 0 to 1: the
        Kolmogorov-Smirnov distance, or for categories the total variation distance.
    out_of_range : dict
        Column -> the share of new values outside the range of their class, where there are any.
    broken_rules : dict
        ``(a, b)`` -> the share of new rows in which column a is above b, though no real row's is.
    copies : float
        The share of new rows that equal a real one.
    realism_auc : float
        How well boosted trees tell new rows from real ones that the sampler never saw. 0.5 means
        not at all. It is NaN if there are too few real rows to tell.
    n_real, n_new : int
        The rows that were compared.
    """

    column_kinds: Mapping[Any, str]
    drift: Mapping[Any, float]
    out_of_range: Mapping[Any, float]
    broken_rules: Mapping[tuple[Any, Any], float]
    copies: float
    realism_auc: float
    n_real: int
    n_new: int

    @property
    def verdict(self) -> str:
        faults = {
            "a classifier tells them from real ones": self.realism_auc > PLAUSIBLE_AUC,
            "some break a rule that real rows keep": max(self.broken_rules.values(), default=0)
            > TOLERATED_SHARE,
            "some leave their class's range": max(self.out_of_range.values(), default=0)
            > TOLERATED_SHARE,
        }
        if any(faults.values()):
            found = ", and ".join(fault for fault, is_found in faults.items() if is_found)
            return f"The new rows are not like real ones: {found}."
        if np.isnan(self.realism_auc):
            return "No fault was found, but there are too few real rows to be sure."
        return "The new rows could be real" + (
            ", but most are copies." if self.copies > 0.5 else "."
        )

    def _blocks(self) -> Sequence[str | Rows]:
        by_kind: dict[str, list[Any]] = {}
        for column, kind in self.column_kinds.items():
            by_kind.setdefault(kind, []).append(column)
        rules = {f"{printable(a)} <= {printable(b)}": v for (a, b), v in self.broken_rules.items()}
        auc = "not measured" if np.isnan(self.realism_auc) else f"{self.realism_auc:.2f}"
        return [
            f"{self.n_new:,} new rows were set against {self.n_real:,} real ones.",
            *(
                f"Treated as {kind}: {listed(names, MOST_NAMED)}."
                for kind, names in by_kind.items()
            ),
            _largest("Columns that drifted most", "Distance", self.drift, "{:.2f}"),
            _largest("Out of their class's range", "New values", self.out_of_range, "{:.2%}")
            if self.out_of_range
            else "No new value is outside its class's range.",
            _largest("Rules that real rows keep", "New rows that break it", rules, "{:.2%}")
            if rules
            else "No new row breaks an order rule, such as a <= b, that real rows keep.",
            f"{self.copies:.0%} of new rows are copies. A classifier's AUC at telling them "
            f"from real ones is {auc}, where 0.50 means that it cannot.",
            self.verdict,
        ]


def _largest(title: str, unit: str, values: Mapping[Any, float], style: str) -> Rows:
    rows = [[printable(key), style.format(value)] for key, value in values.items()]
    more = [[f"and {len(rows) - MOST_SHOWN:,} more", ""]] * (len(rows) > MOST_SHOWN)
    return [[title, unit], *rows[:MOST_SHOWN], *more]
