"""Whether the differences between classifiers are more than chance."""

from collections.abc import Collection, Iterator
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import special, stats

from spark_credal.core.arrays import Floats
from spark_credal.core.evaluation.metrics import METRICS

LEVEL = 0.05
STUDY_METRICS = ("mic", "determinacy", "indeterminacySize", "singleCostShare", "setCostShare")
COLUMNS = (
    *("test", "cost_matrix", "metric", "dataset", "classifier_a", "classifier_b"),
    *("mean_a", "mean_b", "statistic", "p_value", "winner"),
)

_TESTED = ("totalCost", "savings", *STUDY_METRICS, "accuracy", "testCost", "seconds")


class Verdict(NamedTuple):
    statistic: float
    p_value: float
    lead: float
    """Positive when the first classifier has the larger values."""


def larger_is_better(metric: str) -> bool:
    return metric in METRICS and METRICS[metric].larger_is_better


def corrected_t_test(differences: Floats, n_folds: float) -> Verdict:
    """Nadeau and Bengio's paired t-test, which allows for the overlap of training folds."""
    n, mean = len(differences), float(differences.mean())
    error = np.sqrt((1 / n + 1 / (n_folds - 1)) * differences.var(ddof=1))
    t = mean / error if error else np.copysign(np.inf, mean) if mean else 0.0
    return Verdict(float(t), 2 * special.stdtr(n - 1, -abs(float(t))), mean)


def wilcoxon(differences: Floats) -> Verdict:
    unequal = differences[differences != 0]
    if not len(unequal):
        return Verdict(0, 1, 0)
    result = stats.wilcoxon(unequal)
    return Verdict(result.statistic, result.pvalue, np.sign(unequal) @ stats.rankdata(abs(unequal)))


def nemenyi(rank_difference: float, n_classifiers: int, n_datasets: int) -> Verdict:
    q = abs(rank_difference) / np.sqrt(n_classifiers * (n_classifiers + 1) / (12 * n_datasets))
    return Verdict(q, stats.studentized_range.sf(q, n_classifiers, np.inf), rank_difference)


def compare(folds: pd.DataFrame, by_time: Collection[str] = ()) -> pd.DataFrame:
    """Every test, within each cost matrix. The means of ``nemenyi`` are average ranks.

    ``by_time`` names the data sets whose folds train on earlier rows alone.
    """
    rows = []
    for matrix, results in folds.groupby("cost_matrix", sort=False):
        names = list(results["classifier"].unique())
        for metric in (metric for metric in _TESTED if metric in results):
            table = results.pivot(
                index=["dataset", "repeat", "fold"], columns="classifier", values=metric
            )
            tests = _tests(table[names].astype(float), larger_is_better(metric), by_time)
            rows += [{"cost_matrix": matrix, "metric": metric, **test} for test in tests]
    return pd.DataFrame(rows, columns=list(COLUMNS))


def _tests(
    table: pd.DataFrame, larger_wins: bool, by_time: Collection[str]
) -> Iterator[dict[str, Any]]:
    def row(test: str, pair: tuple[str, str], values: Floats, verdict: Verdict) -> dict[str, Any]:
        winner = pair[bool(verdict.lead > 0) != larger_wins] if verdict.p_value < LEVEL else None
        cells = (*pair, *values.mean(axis=1), verdict.statistic, verdict.p_value, winner)
        return {"test": test, **dict(zip(COLUMNS[4:], cells, strict=True))}

    def paired(results: pd.DataFrame) -> Iterator[tuple[tuple[str, str], Floats, Floats]]:
        columns = dict(zip(results, results.to_numpy().T, strict=True))
        for pair in combinations(results, 2):
            values = np.array([columns[name] for name in pair])
            values = values[:, ~np.isnan(values).any(axis=0)]
            if values.shape[1] > 1:
                only_rounding = np.isclose(values[0], values[1], 1e-12, 0)
                yield pair, values, np.where(only_rounding, 0, values[0] - values[1])

    for dataset, results in table.groupby("dataset"):
        n_folds = results.index.get_level_values("fold").nunique()
        if dataset in by_time:  # a fold trains on (n + 1) / 2 periods on average, not on n - 1
            n_folds = (n_folds + 1) / 2 + 1
        for pair, values, differences in paired(results):
            verdict = corrected_t_test(differences, n_folds)
            yield {"dataset": dataset, **row("corrected t", pair, values, verdict)}
    means = table.groupby("dataset").mean()
    for pair, values, differences in paired(means):
        yield row("wilcoxon", pair, values, wilcoxon(differences))
    complete = means.dropna(axis=1, how="all").dropna()
    if len(complete) > 1 and complete.shape[1] > 2 and (complete.nunique(axis=1) > 1).any():
        statistic, p_value = stats.friedmanchisquare(*complete.to_numpy().T)
        yield {"test": "friedman", "statistic": statistic, "p_value": p_value}
        for pair, ranks, differences in paired(complete.rank(axis=1, ascending=not larger_wins)):
            lead = -differences.mean() if larger_wins else differences.mean()
            post_hoc = row(
                "nemenyi", pair, ranks, nemenyi(float(lead), complete.shape[1], len(complete))
            )
            yield post_hoc if p_value < LEVEL else {**post_hoc, "winner": None}
