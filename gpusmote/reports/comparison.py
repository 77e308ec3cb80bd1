"""What ``compare`` returns: paired differences from no resampling, and advice."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtrit

from gpusmote.backends import HostArray
from gpusmote.reports.candidates import BASELINE, THRESHOLD, WEIGHTS
from gpusmote.reports.display import Report, Rows, printable
from gpusmote.reports.scores import LOWER_IS_BETTER, SECONDS, TITLES

RISK = 0.05
SMALLEST_GAIN = 0.01  # of the score, or of what it lacks: less is not worth acting on


class Difference(NamedTuple):
    mean: float
    margin: float  # the interval reaches this far on each side


@dataclass(frozen=True, repr=False, eq=False)
class Comparison(Report):
    """The outcome of :func:`~gpusmote.compare`. Print it, or show it in a notebook.

    Attributes
    ----------
    advice : str
        One sentence.
    best : str
        The candidate that the advice names.
    scoring : str
        The score that the advice rests on.
    scores : dict
        Candidate -> name of a score -> its value on each fold.
    failures : dict
        Candidate -> why it could not run.
    classifiers : dict
        Candidate -> its unfitted classifier. ``classifiers[best]`` is the one to train. Under
        class weights, a model with no ``class_weight`` parameter needs them as ``sample_weight``.
    """

    scores: Mapping[str, Mapping[str, HostArray]]
    failures: Mapping[str, str]
    classifiers: Mapping[str, Any]
    scoring: str
    test_share: float  # a fold's test rows over its training rows

    def difference(
        self, candidate: str, score: str, base: str = BASELINE, risk: float = RISK
    ) -> Difference:
        """The mean paired difference from ``base``, and the margin of its 95% interval.

        Folds share training rows, so the variance has Nadeau and Bengio's correction.
        """
        steps = self.scores[candidate][score] - self.scores[base][score]
        error = np.sqrt(steps.var(ddof=1) * (1 / len(steps) + self.test_share))
        return Difference(float(steps.mean()), float(stdtrit(len(steps) - 1, 1 - risk / 2) * error))

    @property
    def best(self) -> str:
        """The simplest candidate that no other clearly beats. Samplers come last."""
        simple = [name for name in (WEIGHTS, THRESHOLD) if name in self.scores]
        samplers = [name for name in self.scores if name not in (BASELINE, *simple)]
        # A sampler must also beat the simple ways that were ahead by only a little.
        ahead = max([BASELINE, *simple], key=self._merit)
        return (
            self._clearly_best(samplers, {BASELINE, ahead})
            or self._clearly_best(simple, {BASELINE})
            or BASELINE
        )

    @property
    def advice(self) -> str:
        best, title = self.best, TITLES.get(self.scoring, self.scoring)
        title = title if title.isupper() or self.scoring == "brier" else title.lower()
        if best == BASELINE:
            return f"Do not resample: no sampler gives a clearly better {title}."
        gain = f"{title} by {abs(self.difference(best, self.scoring).mean):.3f}"
        if best not in (WEIGHTS, THRESHOLD):
            return f"Use {printable(best)}: it improves {gain}, and beats the simpler choices."
        way = "class weights improve" if best == WEIGHTS else "a tuned threshold improves"
        return f"Do not resample: {way} {gain}, and no sampler clearly does better."

    def to_frame(self) -> Any:
        """A pandas frame, with a row for each candidate and score, or for each failure."""
        import pandas as pd

        rows: list[tuple[Any, ...]] = []
        for candidate, scores in self.scores.items():
            for score, values in scores.items():
                mean, margin = self.difference(candidate, score)
                rows.append(
                    (candidate, score, values.mean(), mean, mean - margin, mean + margin, None)
                )
        rows += [(name, None, *[np.nan] * 4, reason) for name, reason in self.failures.items()]
        columns = ["candidate", "score", "mean", "difference", "low", "high", "failure"]
        return pd.DataFrame(rows, columns=columns)

    def plot(self) -> Any:
        """Draw each difference with its interval, a panel for each score. Returns the axes."""
        from gpusmote.plot.differences import differences

        return differences(self)

    def _merit(self, candidate: str) -> float:
        mean = float(self.scores[candidate][self.scoring].mean())
        return -mean if self.scoring in LOWER_IS_BETTER else mean

    def _clearly_best(self, candidates: Sequence[str], bases: set[str]) -> str | None:
        """The risk is shared among the candidates, so that trying more finds no false winner."""

        def beats(name: str, base: str) -> bool:
            margin = self.difference(name, self.scoring, base, 2 * RISK / len(candidates)).margin
            merit = self._merit(base)
            return self._merit(name) - merit > max(
                margin, SMALLEST_GAIN * min(abs(merit), abs(1 - merit))
            )

        winners = [name for name in candidates if all(beats(name, base) for base in bases)]
        return max(winners, key=self._merit, default=None)

    def _blocks(self) -> Sequence[str | Rows]:
        names = list(self.scores[BASELINE])
        rows = [["", *(printable(TITLES.get(name, name)) for name in names)]]
        rows += [[printable(c), *(self._cell(c, name) for name in names)] for c in self.scores]
        n_folds = len(self.scores[BASELINE][SECONDS])
        return [
            rows,
            f"The first row gives means over {n_folds} folds. The others give the change from it, "
            "with a 95% interval. A lower Brier score is better.",
            *(
                f"{printable(c)} could not run: {printable(why)}"
                for c, why in self.failures.items()
            ),
            self.advice,
        ]

    def _cell(self, candidate: str, score: str) -> str:
        (mean, margin), digits = self.difference(candidate, score), 2 if score == SECONDS else 3
        if np.isnan(mean):
            return "-"
        if candidate == BASELINE:
            return f" {self.scores[candidate][score].mean():.{digits}f}"
        return f"{mean:+.{digits}f} \N{PLUS-MINUS SIGN}{margin:.{digits}f}"
