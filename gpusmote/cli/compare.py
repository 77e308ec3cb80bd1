"""``gpusmote compare``."""

from argparse import Namespace

import numpy as np
import pyarrow as pa
from sklearn.ensemble import HistGradientBoostingClassifier

from gpusmote.cli.display import progress_bar, show
from gpusmote.cli.inputs import open_source
from gpusmote.containers import open_labels, open_table, take_rows
from gpusmote.containers.choice import ColumnChoice
from gpusmote.core.parameters import integer
from gpusmote.files.source import Source
from gpusmote.files.target import Target
from gpusmote.reports.candidates import RATIOS, default_samplers
from gpusmote.reports.compare import compare
from gpusmote.reports.matrix import as_matrix, for_trees


def run(options: Namespace) -> int:
    integer(10).check("--max-rows", options.max_rows)
    source = open_source(options)
    with progress_bar("Counting classes", source.n_rows, quiet=False) as advance:
        target = Target(source, options.lookalikes, advance)
    n_rows, groups = sum(target.counts.values()), None
    table = _sample(source, target, options.max_rows, options.seed)
    if options.groups is not None:
        (name,) = source.named("--groups", [options.groups], table.column_names)
        groups = table[name].cast(pa.string()).fill_null("").to_numpy()
    left_out = {source.target, options.groups, *source.index_columns}
    features = [name for name in table.column_names if name not in left_out]
    if not features:
        raise ValueError(f"The input has no column but {source.target!r} to learn from.")

    choice = ColumnChoice([name for name in source.categorical if name in features])
    opened = open_table(table.select(features), choice, None)
    X, is_category = for_trees(*as_matrix([opened], range(len(features))))
    labels = open_labels(table[source.target], None)
    model = HistGradientBoostingClassifier(
        categorical_features=is_category, early_stopping=False, random_state=options.seed
    )
    sizes = labels.counts.values()
    comparison = compare(
        model,
        X,
        labels.class_indices(),
        samplers=default_samplers(categorical_features=is_category),
        ratios=[ratio for ratio in RATIOS if ratio > min(sizes) / max(sizes)],
        scoring=options.scoring,
        cv=options.folds,
        groups=groups,
        n_jobs=-1,
        random_state=options.seed,
    )
    rows = f"{len(X):,} random rows of {n_rows:,}" if len(X) < n_rows else f"{n_rows:,} rows"
    show(f"scikit-learn's boosted trees, on {rows}.\n\n{comparison}")
    return 0


def _sample(source: Source, target: Target, most: int, seed: int) -> pa.Table:
    n_rows, parts, first = sum(target.counts.values()), [], 0
    chosen = np.sort(np.random.default_rng(seed).choice(n_rows, min(most, n_rows), replace=False))
    for table in map(target.relabelled, source.batches()):
        rows = chosen[slice(*chosen.searchsorted([first, first + len(table)]))] - first
        parts.append(source.typed(take_rows(table, rows, len(table), "the input")))
        first += len(table)
    return pa.concat_tables(parts)
