"""Backward searches for a subset of features: the most accurate (SBC) or the cheapest (TCSNB)."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np

from spark_credal.core.arrays import Bools, Floats
from spark_credal.core.data.costs import CostModel, Costs
from spark_credal.core.data.feature_costs import FeatureCosts, FeaturePrices
from spark_credal.core.errors import InputError
from spark_credal.core.models.base import Fitted
from spark_credal.core.models.naive_bayes import NaiveBayes
from spark_credal.core.models.selection.ablation import AblationLoss
from spark_credal.core.models.training import Training

MAX_FEATURES = 1_000

_DIGITS = 10
"""Losses are rounded to this, so that the order of summing decides no tie."""
_WORTH_OF_ALL_COSTS = 0.06
"""The accuracy that the smooth search would give up to save the whole cost."""
_MAX_ACCURACY_DIP = 0.05


@dataclass(frozen=True)
class Step:
    """The state after a removal. The first step removes nothing."""

    removed: str | None
    accuracy: float
    cost: float | None


@dataclass(frozen=True, eq=False)
class Selection(Fitted):
    """Naive Bayes' counts of the selected features, and the steps of the search."""

    steps: list[Step]

    def left_out(self) -> dict[str, str]:
        reason = "removed by the search, which left an accuracy of {:.3f}"
        return {str(step.removed): reason.format(step.accuracy) for step in self.steps[1:]}

    def details(self) -> dict[str, Any]:
        if self.steps[-1].cost is None:
            return {}
        path = [[step.cost, step.accuracy] for step in self.steps]
        return {"testCost": self.steps[-1].cost, "path": path}


class _Search:
    """The features that are left, what removing each would do, and the steps so far."""

    def __init__(
        self, learner: BackwardSelection, training: Training, costs: Costs, smooth: bool
    ) -> None:
        self.counts = counts = training.counts(learner.handle_missing)
        self._names = names = [feature.name for feature in counts.features]
        self._priced, self._budget = learner.feature_costs is not None, learner.max_cost
        self._prices = FeaturePrices(
            learner.feature_costs
            if learner.feature_costs is not None
            else dict.fromkeys(names, 0.0),
            names,
        )
        if self._prices.alone.min() > self._budget:
            raise InputError(
                f"The budget of {self._budget:g} buys nothing: the cheapest feature, "
                f"{names[self._prices.alone.argmin()]!r}, costs {self._prices.alone.min():g}."
            )
        cost = CostModel.of(costs, counts.classes, counts.class_totals).regrets()
        self._measure = AblationLoss(
            counts, counts.count_bounds(learner.handle_missing, "skip"), cost, smooth
        )
        self._total = training.passes(counts)
        self.kept = list(range(len(names)))
        self._losses: Floats | None = None
        self.visited: list[tuple[list[int], Step, float]] = []
        self._record(None, self.losses[:, -1])

    @property
    def losses(self) -> Floats:
        """The mean loss ``[hard or smooth, candidate]``, with no removal last."""
        if self._losses is None:
            sums = self._total(partial(self._measure, self.kept))
            self._losses = np.round(sums / self.counts.class_totals.sum(), _DIGITS)
        return self._losses

    @property
    def savings(self) -> Floats:
        return self._prices.savings(self.kept)

    @property
    def over_budget(self) -> bool:
        return self._prices.total(self.kept) > self._budget

    @property
    def removable(self) -> Bools:
        """All but a last feature that the budget can buy."""
        affordable = self._prices.alone[self.kept] <= self._budget
        return affordable.sum() - affordable > 0

    def remove(self, allowed: Bools, *keys: Floats) -> None:
        """Remove the allowed feature with the lowest keys; of ties, the first."""
        index = np.lexsort((*reversed(keys), ~allowed))[0]
        name, losses = self._names[self.kept[index]], self.losses[:, index]
        self.kept, self._losses = self.kept[:index] + self.kept[index + 1 :], None
        self._record(name, losses)

    def remove_best_value(self, kind: int) -> None:
        """Remove the feature that loses least, by that kind of loss, for the money it saves."""
        rise = self.losses[kind, :-1] - self.losses[kind, -1]
        with np.errstate(divide="ignore"):
            self.remove(self.removable, (np.maximum(rise, 0) + 1e-9) / self.savings, rise)

    def _record(self, removed: str | None, losses: Sequence[float] | Floats) -> None:
        cost = self._prices.total(self.kept) if self._priced else None
        self.visited.append((self.kept, Step(removed, float(1 - losses[0]), cost), losses[1]))

    def selection(self, stop: int | None = None) -> Selection:
        visited = self.visited if stop is None else self.visited[: stop + 1]
        return Selection(self.counts.select(visited[-1][0]), [step for _, step, _ in visited])


@dataclass(frozen=True)
class BackwardSelection(NaiveBayes):
    """SBC: remove the feature that leaves the highest training accuracy, while it does not fall."""

    tolerance: float = 0.0
    feature_costs: FeatureCosts | None = None

    fits_to_costs = True

    @property
    def max_cost(self) -> float:
        return np.inf

    def fit(self, training: Training, costs: Costs) -> Fitted:
        if len(training.features) > MAX_FEATURES:
            raise InputError(
                f"A search over {len(training.features):,} features is past the limit of "
                f"{MAX_FEATURES:,}: its work grows with their square. Narrow them down first."
            )
        return self._search(training, costs)

    def _preferences(self, search: _Search) -> tuple[Floats, ...]:
        return (search.losses[0, :-1],)

    def _search(self, training: Training, costs: Costs) -> Selection:
        search = _Search(self, training, costs, smooth=False)
        with_all = search.losses[0, -1]
        while len(search.kept) > 1:
            limit = with_all + self.tolerance + 1e-12 if self.tolerance else search.losses[0, -1]
            if not (allowed := (search.losses[0, :-1] <= limit) & search.removable).any():
                break
            search.remove(allowed, *self._preferences(search))
        while search.over_budget:
            search.remove_best_value(0)
        return search.selection()


@dataclass(frozen=True)
class CostAwareSelection(BackwardSelection):
    """TCSNB. The plain search removes the most expensive feature that accuracy can spare.

    The smooth one removes features in order of value for money, on past any dip, and goes back to
    the best trade among the subsets whose leave-one-out accuracy is within its margin of error.
    """

    search: Literal["smooth", "plain"] = "smooth"
    budget: float | None = None

    @property
    def max_cost(self) -> float:
        return np.inf if self.budget is None else self.budget

    def _preferences(self, search: _Search) -> tuple[Floats, ...]:
        return -search.savings, search.losses[0, :-1]

    def _search(self, training: Training, costs: Costs) -> Selection:
        if self.feature_costs is None:
            raise InputError(
                "FeatureCostNB needs featureCosts (--feature-costs): each feature's price."
            )
        if self.search == "plain":
            return super()._search(training, costs)
        search = _Search(self, training, costs, smooth=True)
        with_all = search.visited[0][1].accuracy
        margin = max(float(search.counts.class_totals.sum()) ** -0.5, self.tolerance)
        while len(search.kept) > 1 and (
            search.over_budget
            or search.visited[-1][1].accuracy >= with_all - margin - _MAX_ACCURACY_DIP
        ):
            search.remove_best_value(1)
        drop, cost, smooth = np.array(
            [(with_all - s.accuracy, s.cost, x) for _, s, x in search.visited]
        ).T
        trade = smooth + _WORTH_OF_ALL_COSTS * cost / (cost[0] or 1)
        best = np.where(drop <= margin, trade, np.inf).argmin()
        tolerated = np.flatnonzero(drop <= self.tolerance)[-1] if self.tolerance else 0
        return search.selection(int(max(best, tolerated, (cost <= self.max_cost).argmax())))
