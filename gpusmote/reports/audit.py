"""Whether a sampler's new rows could be real, judged on a sample of the table."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from sklearn.base import clone

from gpusmote.backends import HostArray, to_host
from gpusmote.containers import open_labels, open_table, take_rows
from gpusmote.containers.choice import ColumnChoice
from gpusmote.containers.labels import Labels
from gpusmote.core import parameters
from gpusmote.core.composite import Sampler
from gpusmote.core.job import Job
from gpusmote.core.random import RandomState, key_from
from gpusmote.core.sampler import OverSampler
from gpusmote.reports.findings import Audit
from gpusmote.reports.matrix import as_matrix, for_trees
from gpusmote.samplers.over.crossover.links import order_rules
from gpusmote.samplers.targets.base import TargetSampler

MOST_COLUMNS = 300
FEWEST_NEW_ROWS = 2000
FEWEST_UNSEEN_ROWS = 10
LARGEST_CLASS_FACTOR = 3


def audit(
    sampler: Any, X: Any, y: Any, *, max_rows: int = 5000, random_state: RandomState = 0
) -> Audit:
    """Find out whether a sampler's new rows could be real.

    A clone of the sampler is fitted on a sample of the table, with a third of each smaller class
    held back. Its new rows are then set against the real rows of their classes.

    Parameters
    ----------
    sampler : sampler
        One that adds rows. imbalanced-learn's over-samplers work too.
    X, y
        The table and its class labels, in any container that the sampler takes.
    max_rows : int, default=5000
        The sample has about this many rows of the smaller classes, and at most three times as
        many of the largest. Of a wide table, 300 columns are judged.
    random_state : int, RandomState, Generator or None, default=0
        Chooses the sample.

    Returns
    -------
    Audit

    Examples
    --------
    >>> from gpusmote import FastSMOTE
    >>> loan, share = np.random.default_rng(0).random((2, 2000))
    >>> X, y = np.c_[loan, loan * share], np.arange(2000) < 300
    >>> list(audit(FastSMOTE(random_state=0), X, y).broken_rules)
    [(1, 0)]
    """
    parameters.integer(30).check("max_rows", max_rows)
    parameters.RANDOM_STATE.check("random_state", random_state)
    if not hasattr(sampler, "fit_resample") or isinstance(sampler, type):
        raise ValueError(f"sampler must be a sampler, such as SMOTE(). Got {sampler!r}.")
    if isinstance(sampler, TargetSampler):
        raise ValueError(
            f"audit compares rows class by class, and {type(sampler).__name__} takes no classes. "
            "Audit its sampler instead, with y true for the rare rows."
        )
    rng, labels = np.random.default_rng(key_from(random_state)), open_labels(y, None)
    sampler, sample = clone(sampler), _sample(labels, max_rows, rng)
    largest = max(labels.counts, key=labels.counts.__getitem__)
    unseen = {label: rows[: len(rows) // 3 * (label != largest)] for label, rows in sample.items()}
    seen = {label: rows[len(unseen[label]) :] for label, rows in sample.items()}
    if isinstance(sampler, OverSampler):  # new rows in the real rows' proportions
        parameters.check_parameters(sampler)
        growing = Job.of(sampler, labels.counts, y).minorities
        factor = -(-FEWEST_NEW_ROWS // max(1, sum(len(sample[label]) for label in growing)))
        sampler.sampling_strategy = {c: len(seen[c]) + factor * len(sample[c]) for c in growing}

    seen_rows, unseen_rows = (
        np.sort(np.concatenate(list(part.values()))) for part in (seen, unseen)
    )
    X_seen, y_seen = (take_rows(data, seen_rows, labels.n_rows, "X") for data in (X, y))
    X_new, y_new = _new_rows(sampler, X_seen, y_seen, 2 * max(max_rows, FEWEST_NEW_ROWS), rng)
    real_rows = np.r_[seen_rows, unseen_rows]
    X_real, y_real = (take_rows(data, real_rows, labels.n_rows, "X") for data in (X, y))

    choice = ColumnChoice(getattr(sampler, "categorical_features", None))
    tables = [open_table(X_real, choice, None), open_table(X_new, choice, None)]
    schema, keys = tables[0].schema, tables[0].schema.keys()
    positions = list(dict.fromkeys([*tables[0].telling_positions(), *schema.categories]))
    positions = sorted(map(int, positions[:MOST_COLUMNS]))
    cells, is_category = as_matrix(tables, positions)
    names, (real, new) = [keys[at] for at in positions], np.split(cells, [len(real_rows)])
    real_classes, new_classes = (_places(own, labels) for own in (y_real, y_new))

    numbers = np.flatnonzero(~is_category)
    rules = ((numbers[a], numbers[b]) for a, b in order_rules(real[:, numbers]))
    broken = [((names[a], names[b]), np.mean(new[:, a] > new[:, b])) for a, b in rules]
    is_compared = np.isin(real_classes, new_classes)
    is_unseen = (np.arange(len(real)) >= len(seen_rows))[is_compared]
    real, new = np.c_[real, real_classes][is_compared], np.c_[new, new_classes]
    drift = map(_distance, real.T, new.T, is_category)
    real_bytes = set(map(bytes, real + 0.0))
    return Audit(
        getattr(sampler, "column_kinds_", None) or dict(zip(keys, schema.kinds(), strict=True)),
        dict(sorted(zip(names, drift, strict=True), key=lambda item: -item[1])),
        _largest_first(zip(names, _out_of_range(real, new) * ~is_category, strict=True)),
        _largest_first(broken),
        float(np.mean([row in real_bytes for row in map(bytes, new + 0.0)])),
        _realism(real[~is_unseen], real[is_unseen], rng.permutation(new), np.r_[is_category, True]),
        len(real),
        len(new),
    )


def _sample(labels: Labels, max_rows: int, rng: np.random.Generator) -> dict[Any, HostArray]:
    """Each class's rows, in random order. The largest stays the largest."""
    most = max(labels.counts.values())
    share = min(1, max_rows / max(1, labels.n_rows - most))
    rows, classes = labels.rows_of(list(labels.counts))
    picks = []
    for first, count in zip(classes.starts, classes.sizes, strict=False):
        wanted = LARGEST_CLASS_FACTOR * max_rows if count == most else int(count * share)
        size = min(count, max(FEWEST_UNSEEN_ROWS, wanted))
        picks.append(first + rng.choice(count, size, replace=False))
    with labels.home.activate():
        found = to_host(rows[labels.home.asarray(np.concatenate(picks))])
    return dict(zip(labels.counts, np.split(found, np.cumsum(list(map(len, picks)))), strict=False))


def _new_rows(sampler: Any, X: Any, y: Any, most: int, rng: np.random.Generator) -> list[Any]:
    if isinstance(sampler, Sampler) and not sampler.capabilities.adds_rows:
        raise _nothing_to_audit(sampler)
    if hasattr(sampler, "sample"):
        data, first = sampler.fit(X, y).sample(), 0
    else:
        data = sampler.fit_resample(X, y)
        first = len(data[1]) - len(sampler.parents()) if hasattr(sampler, "parents") else len(y)
    n_rows = len(data[1])
    if n_rows <= first:
        raise _nothing_to_audit(sampler)
    rows = first + rng.choice(n_rows - first, min(most, n_rows - first), replace=False)
    return [take_rows(part, rows, n_rows, "X") for part in data]


def _nothing_to_audit(sampler: Any) -> ValueError:
    return ValueError(f"{type(sampler).__name__} adds no rows here, so there is nothing to audit.")


def _places(y: Any, every: Labels) -> HostArray:
    """Each label's place among all the classes."""
    own, place_of = open_labels(y, None), {label: at for at, label in enumerate(every.counts)}
    places: HostArray = np.array([place_of[c] for c in own.counts])[to_host(own.class_indices())]
    return places


def _largest_first(shares: Iterable[tuple[Any, Any]]) -> dict[Any, float]:
    return {key: float(share) for key, share in sorted(shares, key=lambda item: -item[1]) if share}


def _distance(real: HostArray, new: HostArray, is_category: bool) -> float:
    """Missing counts as a value, above all others."""
    values, places = np.unique(np.r_[real, new], return_inverse=True)
    weights = np.r_[np.full(len(real), 1 / len(real)), np.full(len(new), -1 / len(new))]
    excess = np.bincount(places, weights, len(values))
    return float(abs(excess).sum() / 2 if is_category else abs(excess.cumsum()).max())


def _out_of_range(real: HostArray, new: HostArray) -> HostArray:
    """The last column of each is the class."""
    outside = np.zeros(new.shape[1])
    for place in np.unique(new[:, -1]):
        own, made = (rows[rows[:, -1] == place] for rows in (real, new))
        outside += ((made < np.fmin.reduce(own)) | (made > np.fmax.reduce(own))).sum(axis=0)
    return outside[:-1] / len(new)


def _realism(seen: HostArray, unseen: HostArray, new: HostArray, is_category: HostArray) -> float:
    """Trees learn on the rows that the sampler saw, and are scored on those that it did not."""
    from sklearn.ensemble import HistGradientBoostingClassifier
    from sklearn.metrics import roc_auc_score

    n_trained = min(len(seen), len(new) * 2 // 3)
    if min(len(unseen), n_trained) < FEWEST_UNSEEN_ROWS:
        return np.nan
    parts = seen, new[:n_trained], unseen, new[n_trained:]
    cells, is_category = for_trees(np.vstack(parts), is_category)
    is_new, cut = np.repeat([0, 1, 0, 1], list(map(len, parts))), len(seen) + n_trained
    cells[:, np.isnan(cells[:cut]).all(axis=0)] = 0
    judge = HistGradientBoostingClassifier(
        max_iter=60,
        min_samples_leaf=min(20, cut // 10),
        categorical_features=is_category,
        early_stopping=False,
        random_state=0,
    )
    chances = judge.fit(cells[:cut], is_new[:cut]).predict_proba(cells[cut:])[:, 1]
    return float(roc_auc_score(is_new[cut:], chances))
