"""Balance scikit-learn's handwritten digits, 8 against the rest, and show the effect."""

from time import perf_counter

import numpy as np
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import (
    average_precision_score,
    balanced_accuracy_score,
    precision_score,
    recall_score,
)
from sklearn.model_selection import StratifiedKFold

from gpusmote import NDO, FastSMOTE

METRICS = ["recall", "precision", "balanced accuracy", "average precision"]


def pick_device(X, y):
    """CUDA where it works. The trial call also compiles the kernels, ahead of the timed one."""
    try:
        FastSMOTE(device="cuda").fit_resample(X, y)
    except ValueError as reason:
        print(f"Using the CPU. {reason}\n")
        return "cpu"
    return "cuda"


def cross_validate(sampler, X, y):
    """Only training folds are resampled: the model is judged on real rows that it has not seen."""
    probability = np.empty(len(y))
    for train, test in StratifiedKFold(5, shuffle=True, random_state=0).split(X, y):
        training = sampler.fit_resample(X[train], y[train]) if sampler else (X[train], y[train])
        model = LogisticRegression(max_iter=1000).fit(*training)
        probability[test] = model.predict_proba(X[test])[:, 1]
    at_threshold = recall_score, precision_score, balanced_accuracy_score
    scores = [metric(y, probability > 0.5) for metric in at_threshold]
    return [*scores, average_precision_score(y, probability)]


def main():
    pixels, digits = load_digits(return_X_y=True)
    X, y = pixels / pixels.max(), (digits == 8).astype(int)
    device = pick_device(X, y)

    sampler = FastSMOTE(random_state=0, device=device)
    start = perf_counter()
    X_res, y_res = sampler.fit_resample(X, y)
    elapsed = perf_counter() - start

    print(f"Handwritten digits, 8 against the rest, {X_res.shape[1]} columns")
    for title, labels in [("Before", y), ("After", y_res)]:
        others, eights = np.bincount(labels)
        print(f"{title + ':':8}{others} others, {eights} eights")
    print(f"Device: {sampler.device_}\nTime:   {elapsed * 1e3:.1f} ms")

    print("\nLogistic regression, 5-fold cross-validation")
    print(" " * 14, *(f"{metric:>18}" for metric in METRICS))
    samplers = {"no resampling": None, "FastSMOTE": sampler}
    samplers["NDO"] = NDO(random_state=0, device=device)
    for name, chosen in samplers.items():
        print(f"{name:14}", *(f"{score:18.3f}" for score in cross_validate(chosen, X, y)))
    print(
        "\nOversampling tends to trade precision for recall. Average precision ignores the\n"
        "threshold, so it shows whether the ranking itself changed. FastSMOTE draws columns\n"
        "independently, which suits correlated ones, such as pixels, less well."
    )


if __name__ == "__main__":
    main()
