"""Metrics of set-valued predictions. They follow from sums, so batches add up."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from spark_credal.core.arrays import Bools, Floats, Ints
from spark_credal.core.data.costs import Amounts, CostModel
from spark_credal.core.decision.decisions import Decisions
from spark_credal.core.decision.utility import hit_reward, miss_penalties


class Metric(NamedTuple):
    larger_is_better: bool
    needs_costs: bool = False
    when_undefined: float | None = None
    """What a mean over sets of one size is when there are none."""
    needs_regrets: bool = False
    """The papers' metrics take one matrix in which no error is cheaper than the right answer."""


METRICS = {
    "totalCost": Metric(False, needs_costs=True),
    "savings": Metric(True, needs_costs=True),
    "mic": Metric(True, needs_costs=True, needs_regrets=True),
    "determinacy": Metric(True),
    "indeterminacySize": Metric(False, when_undefined=1.0),
    "singleCost": Metric(False, needs_costs=True, when_undefined=0.0, needs_regrets=True),
    "setCost": Metric(False, needs_costs=True, when_undefined=0.0, needs_regrets=True),
    "singleCostShare": Metric(False, needs_costs=True, needs_regrets=True),
    "setCostShare": Metric(False, needs_costs=True, needs_regrets=True),
    "coverage": Metric(True),
    "worstClassCoverage": Metric(True),
    "setSize": Metric(False),
    "u65": Metric(True),
    "u80": Metric(True),
    "accuracy": Metric(True),
    "cost": Metric(False, needs_costs=True),
    "logLoss": Metric(False),
}

_LEAST_PROBABILITY = 1e-15


@dataclass(frozen=True)
class MetricSums:
    """What some rows add to each metric."""

    ratios: dict[str, tuple[float, float]]
    """A numerator and a denominator. NaN marks a metric that these rows cannot give."""
    by_class: Floats
    """``[weight, weight covered, cost of answering it for every row; class]``"""

    def __add__(self, other: MetricSums) -> MetricSums:
        ratios = {
            name: (total + other.ratios[name][0], weight + other.ratios[name][1])
            for name, (total, weight) in self.ratios.items()
        }
        return MetricSums(ratios, self.by_class + other.by_class)

    @property
    def weight(self) -> float:
        """Of all rows."""
        return self.ratios["coverage"][1]

    def values(self) -> dict[str, float | None]:
        """The metrics by name, with None for one that is undefined."""
        totals, covered, constant_costs = self.by_class
        least = constant_costs.min()
        ratios = self.ratios | {
            "savings": (least - self.ratios["totalCost"][0], max(least, 0)),
            "worstClassCoverage": (
                min(covered[totals > 0] / totals[totals > 0], default=np.nan),
                1,
            ),
        }
        found = {n: total / weight if weight else np.nan for n, (total, weight) in ratios.items()}
        return {
            name: None if np.isnan(x := found.get(name, np.nan)) else float(x) for name in METRICS
        }


def paid_costs(sets: Bools, truth: Ints, answers: Floats) -> Floats:
    """The right answer's cost if the set holds the truth, and else its dearest answer's."""
    rows = np.arange(len(truth))
    hit = sets[truth, rows] & (truth >= 0)
    return np.where(hit, answers[truth, rows], np.where(sets, answers, -np.inf).max(axis=0))


def metric_sums(
    decisions: Decisions,
    truth: Ints,
    weights: Floats,
    costs: CostModel,
    amounts: Amounts | None = None,
    review_cost: float | None = None,
) -> MetricSums:
    """A truth of -1 is no known class: a miss, at the largest cost."""
    k, sets, rows = len(costs.fixed), decisions.sets, np.arange(len(truth))
    size = sets.sum(axis=0, dtype=np.int16).astype(float)
    known = truth >= 0
    hit = sets[truth, rows] & known
    hits_by_size = np.bincount(size.astype(np.intp), weights * hit, k + 1)
    single, several, everything = weights * (size == 1), weights * (size > 1), weights.sum()

    def earned(metric: str) -> float:
        return float(hits_by_size[1:] @ hit_reward(metric, np.arange(1.0, k + 1), k))

    answers = costs.given_truth(truth, amounts or {})
    paid = paid_costs(sets, truth, answers)
    doublings = weights @ np.log2(size)
    reviews = doublings and doublings * (np.nan if review_cost is None else review_cost)
    ratios: dict[str, tuple[Any, Any]] = {
        "totalCost": (reviews + weights @ paid, everything),
        "determinacy": (single.sum(), everything),
        "indeterminacySize": (several @ size, several.sum()),
        "coverage": (hits_by_size.sum(), everything),
        "setSize": (weights @ size, everything),
        "u65": (earned("u65"), everything),
        "u80": (earned("u80"), everything),
        "accuracy": (weights @ (decisions.single == truth), everything),
        "cost": (weights @ answers[decisions.single, rows], everything),
    }
    if costs.is_plain:
        regrets = costs.regrets()
        regret = np.where(known, paid - answers[truth, rows], regrets.max())
        penalty_per_cost = miss_penalties(regrets).max() / regrets.max()
        ratios |= {
            "mic": (earned("mic") - penalty_per_cost * (weights @ regret), everything),
            "singleCost": (single @ regret, single.sum()),
            "setCost": (several @ regret, several.sum()),
            "singleCostShare": (single @ regret, everything),
            "setCostShare": (several @ regret, everything),
        }
    if (posterior := decisions.extras.get("probability")) is not None:
        chances = np.maximum(posterior[truth, rows] * known, _LEAST_PROBABILITY)
        ratios["logLoss"] = (-weights @ np.log(chances), everything)
    by_class = [np.bincount(truth + 1, w, k + 1)[1:] for w in (weights, weights * hit)]
    return MetricSums(ratios, np.array([*by_class, answers @ weights]))
