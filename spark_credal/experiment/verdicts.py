"""The answer that an evaluation gives: which classifier wins under which costs."""

from dataclasses import dataclass, replace

import pandas as pd

from spark_credal.experiment.statistics import LEVEL, larger_is_better

_TITLES = {"totalCost": "cost per row", "mic": "MIC", "savings": "savings", "u65": "u65"}
# The first metric that all classifiers have decides, and the last is always defined.
_FOR_ONE_DATA_SET = ("totalCost", "mic", "u65")
_FOR_A_STUDY = ("mic", "savings", "totalCost", "u65")


def amount(value: float) -> str:
    """Money, in whatever unit: two decimals, or three digits of a small amount."""
    if pd.isna(value):
        return "n/a"
    return f"{value:#.3g}" if 0 < abs(value) < 1 else f"{value:,.2f}"


def percent(share: float) -> str:
    return "n/a" if pd.isna(share) else f"{share:.1%}"


@dataclass(frozen=True)
class Answer:
    matrix: str
    metric: str
    best: str
    score: float
    savings: float
    review_rate: float
    review_cost: float
    """NaN where it is unknown, or differs between the data sets."""
    runner_up: str | None = None
    runner_up_score: float = 0.0
    test: str = ""
    p_value: float = 1.0
    winner: str | None = None

    @property
    def title(self) -> str:
        return _TITLES[self.metric]

    @property
    def significant(self) -> bool:
        return self.winner == self.best

    @property
    def verdict(self) -> str:
        if self.runner_up is None:
            return "nothing to compare it with"
        if not self.test:
            return "not tested, for too few results"
        p_value = "p < 0.001" if self.p_value < 0.001 else f"p = {self.p_value:.3f}"
        if self.p_value < LEVEL and not self.significant:
            return f"but {self.runner_up} wins by ranks ({self.test}, {p_value})"
        return (
            f"{'significant' if self.significant else 'not significant'} ({self.test}, {p_value})"
        )

    def __str__(self) -> str:
        in_money = self.metric == "totalCost"
        shown = amount if in_money else "{:.3f}".format
        result = f"{self.best} has the {'least' if in_money else 'best'} {self.title}"
        result += f", {shown(self.score)}"
        if self.runner_up:
            result += f", against {shown(self.runner_up_score)} for {self.runner_up}"
        sentence = f"Costs {self.matrix}: {result}; {self.verdict}."
        return f"{sentence} {self._in_practice()}" if in_money else sentence

    def _in_practice(self) -> str:
        text = f"It sends {percent(self.review_rate)} of the rows to review"
        if pd.notna(self.review_cost):
            text += f", at a price of {amount(self.review_cost)}"
        if pd.notna(self.savings):
            verb = "saves {} against" if self.savings >= 0 else "costs {} more than"
            text += f", and {verb.format(percent(abs(self.savings)))} one answer for all rows"
        return f"{text}."


def answers(summary: pd.DataFrame, tests: pd.DataFrame) -> list[Answer]:
    """One for each cost matrix. A score under one matrix says nothing about one under another."""
    many = summary["dataset"].nunique() > 1
    return [
        _answer(matrix, results, tests[tests["cost_matrix"] == matrix], many)
        for matrix, results in summary.groupby("cost_matrix", sort=False)
    ]


def _answer(matrix: str, results: pd.DataFrame, tests: pd.DataFrame, many: bool) -> Answer:
    means = results.groupby("classifier", sort=False).mean(numeric_only=True)
    metric = next(
        m for m in (_FOR_A_STUDY if many else _FOR_ONE_DATA_SET) if means[m].notna().all()
    )
    scores = means[metric].sort_values(ascending=not larger_is_better(metric), kind="stable")
    best, *others = scores.index
    own, prices = means.loc[best], results["reviewCost"]
    price = prices.mean() if not many or prices.nunique() == 1 else float("nan")
    answer = Answer(
        matrix, metric, best, own[metric], own["savings"], 1 - own["determinacy"], price
    )
    if not others:
        return answer
    answer = replace(answer, runner_up=others[0], runner_up_score=scores[others[0]])
    test, title = ("wilcoxon", "Wilcoxon") if many else ("corrected t", "corrected t-test")
    rows = tests[(tests["test"] == test) & (tests["metric"] == metric)]
    rows = rows[rows[["classifier_a", "classifier_b"]].isin([best, others[0]]).all(axis=1)]
    if rows.empty:
        return answer
    return replace(
        answer, test=title, p_value=rows["p_value"].iloc[0], winner=rows["winner"].iloc[0]
    )
