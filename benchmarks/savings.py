"""Savings under costs by row, with no review. It starts no Spark."""

import numpy as np
import pandas as pd

from benchmarks.bench import heading, line
from spark_credal.sklearn import SetClassifier

CELLS = {"tn_cost": (0, 0), "fn_cost": (0, 1), "fp_cost": (1, 0), "tp_cost": (1, 1)}
"""Each cost column's answer and truth."""


def savings(bench):
    """On the Parquet tables of ``--data-dir``, pooled over their folds."""
    heading("Savings", "Rows", "Ours", "CSBoostClassifier")
    results = []
    for path in sorted(bench.data_dir.glob("*.parquet")):
        rows = pd.read_parquet(path)
        results.append([_savings(rows, _out_of_fold(rows, run)) for run in (_ours, _peer)])
        line(path.stem, f"{len(rows):,}", *(f"{x:.4f}" for x in results[-1]))
    if results:
        line("mean", "", *(f"{x:.4f}" for x in np.mean(results, axis=0)))


def _out_of_fold(rows, run):
    features = [name for name in rows if name not in (*CELLS, "label", "fold")]
    answers = np.empty(len(rows), dtype=int)
    for fold in rows["fold"].unique():
        held = rows["fold"] == fold
        answers[held] = run(rows[~held], rows[held].drop(columns="label"), features)
    return answers


def _ours(train, test, features):
    costs = [{"predicted": i, "actual": t, "cost": name} for name, (i, t) in CELLS.items()]
    model = SetClassifier(features_cols=features, cost_matrix=costs, max_review_rate=0)
    return model.fit(train.drop(columns="label"), train["label"]).predict(test)


def _peer(train, test, features):
    from empulse.models import CSBoostClassifier

    known = pd.get_dummies(train[features], dtype=float)
    new = pd.get_dummies(test[features], dtype=float).reindex(columns=known.columns, fill_value=0)
    costs = {name: train[name].to_numpy() for name in CELLS}
    model = CSBoostClassifier().fit(known.to_numpy(float), train["label"].to_numpy(), **costs)
    return model.predict(new.to_numpy(float))


def _savings(rows, answers):
    def mean_cost(given):
        return sum(
            (rows[name] * ((given == i) & (rows["label"] == t))).mean()
            for name, (i, t) in CELLS.items()
        )

    return 1 - mean_cost(answers) / min(mean_cost(0), mean_cost(1))
