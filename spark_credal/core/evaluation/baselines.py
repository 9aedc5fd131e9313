"""Scoring the answers of a model from outside this library."""

from dataclasses import dataclass

import numpy as np

from spark_credal.core.arrays import Floats
from spark_credal.core.data.costs import PRESETS, CostMatrix, CostModel
from spark_credal.core.data.labels import Label
from spark_credal.core.data.rows import Rows, numbers
from spark_credal.core.decision.decisions import Decisions
from spark_credal.core.decision.policy import SetPolicy
from spark_credal.core.errors import InputError
from spark_credal.core.evaluation.validation import Score, Trial, score_decisions
from spark_credal.core.models.given import GivenProbabilities
from spark_credal.core.models.recalibration import Recalibration


@dataclass(frozen=True)
class BaselineTrial(Trial):
    policy: SetPolicy

    @property
    def needs_held_out_rows(self) -> bool:
        return self.policy.objective == "coverage" or 0 < (self.policy.max_review_rate or 0) < 1


def class_shares(rows: Rows) -> Floats:
    """``[class, row]``, without what the model gave to a number that is no class."""
    shares = np.array([numbers(column) for column in rows.columns])
    if not (shares.sum(axis=0) > 0).all():
        raise InputError("It predicts something that is no class. Is it a classifier?")
    return shares / shares.sum(axis=0)


class BaselineScorer:
    """Decides and scores batches for one trial, on the executors."""

    def __init__(
        self,
        trial: BaselineTrial,
        classes: list[Label],
        class_totals: Floats,
        has_probabilities: bool,
        held_out: Recalibration | None,
        zero: float | None,
    ) -> None:
        self._trial = trial
        self._costs, costs = CostModel.of(trial.costs, classes, class_totals), trial.costs
        if costs in PRESETS[1:]:  # they rank the classes by their counts in training
            costs = CostMatrix.from_table(self._costs.table(classes), "actual")
        self._given = (
            GivenProbabilities("probability", classes, trial.policy, costs, held_out, zero)
            if has_probabilities
            else None
        )

    def score(self, rows: Rows) -> Score:
        shares = class_shares(rows)
        decisions = (
            self._given.predict(list(shares), ["probability"], rows.context)
            if self._given
            else Decisions(shares > 0, shares.argmax(axis=0))
        )
        return score_decisions(self._trial, decisions, rows, self._costs, 0)
