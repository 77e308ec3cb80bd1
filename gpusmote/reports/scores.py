"""The scores of one fitted classifier. With two classes they are those of the rarer."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn import metrics

from gpusmote.backends import HostArray, to_host

SECONDS = "fit_seconds"
TITLES = {
    "average_precision": "Average precision",
    "roc_auc": "ROC AUC",
    "balanced_accuracy": "Balanced accuracy",
    "f1": "F1",
    "brier": "Brier score",
    SECONDS: "Seconds",
}
LOWER_IS_BETTER = "brier", SECONDS


@dataclass(frozen=True)
class Scorer:
    """For ``cross_validate``. With more classes, each score is a mean over them."""

    judged: HostArray  # the rarer of two classes, or all of more
    extras: dict[str, Any]  # the user's own scorer, by name

    def __call__(self, model: Any, X: Any, y: HostArray) -> dict[str, float]:
        classes, predicted = to_host(model.classes_), np.asarray(to_host(model.predict(X)))
        has_chances = hasattr(model, "predict_proba")
        values = np.asarray(
            to_host((model.predict_proba if has_chances else model.decision_function)(X))
        )
        values = np.column_stack([-values, values]) if values.ndim == 1 else values
        values = values[:, [list(classes).index(label) for label in self.judged]]
        truth = y[:, None] == self.judged
        found = {
            "average_precision": metrics.average_precision_score(truth, values),
            "roc_auc": metrics.roc_auc_score(truth, values),
            "balanced_accuracy": metrics.balanced_accuracy_score(y, predicted),
            "f1": self.f1(y, predicted),
            "brier": np.mean((values - truth) ** 2) if has_chances else np.nan,
        }
        return found | {name: scorer(model, X, y) for name, scorer in self.extras.items()}

    def f1(self, y: HostArray, predicted: HostArray) -> float:
        options = {"labels": self.judged, "average": "macro", "zero_division": 0}
        return float(metrics.f1_score(y, predicted, **options))
