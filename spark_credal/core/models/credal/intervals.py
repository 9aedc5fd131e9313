"""The credal classifiers: each class gets an interval, and the set holds the undominated ones."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Literal

import numpy as np

from spark_credal.core.arrays import TIE, Bools, Floats, Ints, log_matmul
from spark_credal.core.binning.counts import CountBounds, CountLookup, Counts, Encoded
from spark_credal.core.data.costs import Costs
from spark_credal.core.data.rows import NO_CONTEXT, Context
from spark_credal.core.decision.decisions import Decisions, Extra
from spark_credal.core.decision.risk import least_risk
from spark_credal.core.models.base import Contributions, Fitted, FixedCostScorer, Learner, Scorer
from spark_credal.core.models.credal.dominance import CredalDominance
from spark_credal.core.models.credal.screening import Screen
from spark_credal.core.models.estimates import (
    Bounds,
    class_weights,
    contaminated,
    dirichlet_bounds,
    joint_factors,
    predictive_bounds,
)
from spark_credal.core.models.factors import Codes, Factors, estimated

_FEWEST_CLASSES_TO_SCREEN, _FEWEST_ROWS_TO_SCREEN = 12, 500


@dataclass(frozen=True)
class IntervalLearner(Learner):
    """A classifier that bounds each factor of naive Bayes."""

    epsilon: float = 0.0

    missing_choices = ("impute", "skip", "vacuous", "error")
    outputs = ("lower", "upper")

    @abstractmethod
    def bounds(self, lower: Floats, upper: Floats, totals: Floats) -> Bounds:
        """Bounds on a probability, from its count and the total that it is a share of."""

    def weights(self, counts: Counts, cost: Floats) -> Floats:
        """How much a row of each class counts."""
        return np.ones(len(cost))

    def decision_bounds(self, lower: Floats, upper: Floats, cost: Floats) -> Bounds:
        """The intervals that decide: a class is out when another's lies wholly above its own."""
        return lower, upper

    def scorer(self, fitted: Fitted, costs: Costs) -> Scorer:
        return IntervalScorer(self, fitted.counts, costs)


@dataclass(frozen=True)
class Dirichlet(IntervalLearner):
    """Bounds from the imprecise Dirichlet model."""

    s: float = 1.0

    def bounds(self, lower: Floats, upper: Floats, totals: Floats) -> Bounds:
        return dirichlet_bounds(lower, upper, totals, self.s)


@dataclass(frozen=True)
class NaiveCredal(Dirichlet):
    """Zaffalon's naive credal classifier. Credal dominance rules out more classes."""

    dominance: Literal["interval", "credal"] = "interval"

    def scorer(self, fitted: Fitted, costs: Costs) -> Scorer:
        scorer = CredalScorer if self.dominance == "credal" else IntervalScorer
        return scorer(self, fitted.counts, costs)


@dataclass(frozen=True)
class CostSensitive(Dirichlet):
    """CS-NCC, which compares intervals of risk."""

    def decision_bounds(self, lower: Floats, upper: Floats, cost: Floats) -> Bounds:
        return -log_matmul(cost, upper), -log_matmul(cost, lower)


@dataclass(frozen=True)
class Weighted(IntervalLearner):
    """Weighted-NCC, which weighs each row by the cost of missing its class."""

    def bounds(self, lower: Floats, upper: Floats, totals: Floats) -> Bounds:
        return predictive_bounds(lower, upper, totals)

    def weights(self, counts: Counts, cost: Floats) -> Floats:
        return class_weights(counts, cost)


def posterior_bounds(lower: Floats, upper: Floats) -> Bounds:
    """Bounds on the posterior, from log bounds on the joint probabilities.

    A class's lower bound is normalised with the others' upper bounds, and the other way round.
    """
    others = 1 - np.eye(len(lower))

    def share(own: Floats, opposite: Floats) -> Floats:
        return np.exp(own - np.logaddexp(own, log_matmul(others, opposite)))

    return share(lower, upper), share(upper, lower)


def _factor_bounds(learner: IntervalLearner, w: Floats, count_bounds: CountBounds) -> Floats:
    """Each class's lower bound and then each one's upper, so that one lookup gives both."""
    bounds = learner.bounds(w * count_bounds.lower, w * count_bounds.upper, w * count_bounds.totals)
    return np.hstack([contaminated(b, count_bounds.n_values, learner.epsilon) for b in bounds])


class IntervalScorer(FixedCostScorer):
    """Decides by interval dominance. The prediction is naive Bayes' choice within the set."""

    def __init__(self, learner: IntervalLearner, counts: Counts, costs: Costs) -> None:
        super().__init__(learner, counts, costs)
        self.learner = learner
        self._lookup = CountLookup(counts, learner.handle_missing, learner.handle_unseen)
        w = self.class_weights = learner.weights(counts, self.cost)
        totals = w * counts.class_totals
        priors = np.concatenate(learner.bounds(totals, totals, totals.sum(keepdims=True)))
        self._bounds = estimated(self._lookup, priors, partial(_factor_bounds, learner, w))
        self._joint = joint_factors(self._lookup)

    def decide(
        self, rows: Encoded, extras: Collection[Extra] = (), context: Context = NO_CONTEXT
    ) -> Decisions:
        if extras or len(rows) < _FEWEST_ROWS_TO_SCREEN or self._screen is None:
            return super().decide(rows, extras, context)
        single = self._screen.sole_classes(rows.codes)
        sets = np.zeros((len(self.cost), len(rows)), dtype=bool)
        sets[single, np.arange(len(rows))] = True
        if len(unsure := np.flatnonzero(single < 0)):
            found = self._decide_in_blocks(rows.codes[:, unsure], len(unsure), ())
            sets[:, unsure], single[unsure] = found.sets, found.single
        return Decisions(sets, single)

    @cached_property
    def _screen(self) -> Screen | None:
        """It pays with many classes, and holds where the probabilities' own intervals decide."""
        plain = type(self.learner).decision_bounds is IntervalLearner.decision_bounds
        many = len(self.cost) >= _FEWEST_CLASSES_TO_SCREEN
        return (
            Screen(self._bounds) if plain and many and isinstance(self._bounds, Factors) else None
        )

    def _undominated(self, codes: Codes, lower: Floats, upper: Floats) -> Bools:
        worst, best = self.learner.decision_bounds(lower, upper, self.cost)
        return best >= worst.max(axis=0) - TIE

    def _dominated_by(self, codes: Ints, lower: Floats, upper: Floats) -> Ints:
        return self.learner.decision_bounds(lower, upper, self.cost)[0].argmax(axis=0)[None]

    def terms(self, rows: Encoded) -> dict[str, Floats]:
        lower, upper = np.split(
            Contributions.parts(self._bounds.prior, self._bounds.terms(rows.codes)), 2, -1
        )
        return {"lower": lower, "upper": upper}

    def contributions(self, rows: Encoded, context: Context = NO_CONTEXT) -> Contributions:
        terms = self.terms(rows)
        bounds = (part.sum(axis=0).T for part in terms.values())
        dominated_by = self._dominated_by(rows.codes, *bounds)
        return Contributions(terms, self.decide(rows).sets, dominated_by)

    def _decide(self, codes: Codes, extras: Collection[Extra]) -> Decisions:
        lower, upper = self._bounds.score(codes).reshape(2, len(self.cost), -1)
        sets = self._undominated(codes, lower, upper)
        single = sets.argmax(axis=0)
        if len(ambiguous := np.flatnonzero(sets.sum(axis=0, dtype=np.int16) > 1)):
            joint = self._joint.score(codes[:, ambiguous])
            single[ambiguous] = least_risk(joint, self.cost, among=sets[:, ambiguous])
        if not extras:
            return Decisions(sets, single)
        lower, upper = posterior_bounds(lower, upper)
        return Decisions(sets, single, {"lower": lower, "upper": upper})


class CredalScorer(IntervalScorer):
    """Applies credal dominance to the classes that interval dominance has kept."""

    def __init__(self, learner: NaiveCredal, counts: Counts, costs: Costs) -> None:
        super().__init__(learner, counts, costs)
        self._dominance = CredalDominance(self._lookup, learner.s, learner.epsilon)

    @property
    def takes_sparse(self) -> bool:
        return False

    def _undominated(self, codes: Codes, lower: Floats, upper: Floats) -> Bools:
        assert isinstance(codes, np.ndarray)
        kept = super()._undominated(codes, lower, upper)
        return kept & (self._dominance.dominated_by(codes, kept, lower) < 0)

    def _dominated_by(self, codes: Ints, lower: Floats, upper: Floats) -> Ints:
        kept = super()._undominated(codes, lower, upper)
        by_interval = super()._dominated_by(codes, lower, upper)
        return np.where(kept, self._dominance.dominated_by(codes, kept, lower), by_interval)
