"""Naive Bayes: the one class of least expected cost."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from spark_credal.core.arrays import Floats, softmax
from spark_credal.core.binning.counts import CountLookup, Counts, Encoded
from spark_credal.core.data.costs import Costs
from spark_credal.core.data.rows import NO_CONTEXT, Context
from spark_credal.core.decision.decisions import Decisions, Extra
from spark_credal.core.decision.risk import least_risk
from spark_credal.core.models.base import Contributions, Fitted, FixedCostScorer, Learner, Scorer
from spark_credal.core.models.estimates import joint_factors
from spark_credal.core.models.factors import Codes


@dataclass(frozen=True)
class NaiveBayes(Learner):
    """Naive Bayes with Laplace smoothing."""

    def scorer(self, fitted: Fitted, costs: Costs) -> Scorer:
        return NaiveBayesScorer(self, fitted.counts, costs)


class NaiveBayesScorer(FixedCostScorer):
    """Predicts the class of least expected cost, as a set of one."""

    def __init__(self, learner: Learner, counts: Counts, costs: Costs) -> None:
        super().__init__(learner, counts, costs)
        self.joint = joint_factors(
            CountLookup(counts, learner.handle_missing, learner.handle_unseen)
        )

    def _decide(self, codes: Codes, extras: Collection[Extra]) -> Decisions:
        scores = self.joint.score(codes)
        single = least_risk(scores, self.cost)
        sets = np.arange(len(scores))[:, None] == single
        return Decisions(sets, single, {"probability": softmax(scores)} if extras else {})

    def terms(self, rows: Encoded) -> dict[str, Floats]:
        return {"score": Contributions.parts(self.joint.prior, self.joint.terms(rows.codes))}

    def contributions(self, rows: Encoded, context: Context = NO_CONTEXT) -> Contributions:
        decisions = self.decide(rows)
        return Contributions(self.terms(rows), decisions.sets, decisions.single[None])
