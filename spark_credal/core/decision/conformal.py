"""What held-out rows say of a model, and the thresholds that keep a promised coverage."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from spark_credal.core.arrays import Floats, Ints, Values
from spark_credal.core.data.costs import Amounts
from spark_credal.core.data.labels import listing
from spark_credal.core.errors import InputError

_USUAL_MISSES = 0.1


def needs_calibration(what: str, columns: Sequence[str]) -> InputError:
    having = f" that have {listing(columns)}" if columns else ""
    return InputError(
        f"{what} needs held-out rows{having}, and there are none. Pass labelled rows to calibrate."
    )


def conformity(posterior: Floats) -> Floats:
    """A class's probability, or 1 for the likeliest, which every set holds."""
    return np.where(posterior == posterior.max(axis=0), 1.0, posterior)


def true_conformity(posterior: Floats, labels: Ints) -> Floats:
    """Of each row's true class, a hair lower, so that an equal row passes despite rounding."""
    return conformity(posterior)[labels, np.arange(len(labels))] * (1 - 1e-9)


@dataclass(frozen=True)
class HeldOut:
    """Labelled rows that a model has not learnt from."""

    labels: Ints
    weights: Floats
    variances: Floats
    """What each row adds to the variance of a weighted sum: at most its weight squared."""
    groups: Ints | None = None

    def take(self, rows: Values) -> HeldOut:
        groups = None if self.groups is None else self.groups[rows]
        return HeldOut(self.labels[rows], self.weights[rows], self.variances[rows], groups)


@dataclass(frozen=True, eq=False)
class Calibration:
    """The conformity of held-out rows' true classes, ascending. Any threshold follows from it."""

    scores: Floats
    labels: Ints
    weights: Floats
    """Each class's add up to its effective number of independent rows."""
    class_scales: Floats
    """Times these, the weights are in the classes' true shares and add up to that of all rows."""
    amounts: Amounts = field(default_factory=dict)
    """The rows' cost columns."""
    segments: Ints | None = None
    """Each row's value of ``coverageBy``, numbered from 0."""
    probabilities: Floats | None = None
    """``[class, row]``, of the rows ``sampled``: all of them could take too much room."""
    sampled: Ints | None = None

    @staticmethod
    def of(
        scores: Floats,
        held: HeldOut,
        probabilities: Floats,
        amounts: Amounts,
        segments: Ints | None = None,
    ) -> Calibration:
        """The rows come in random order, and ``probabilities`` are those of the first ones."""
        order = np.argsort(scores, kind="stable")
        held, by_class = held.take(order), np.ones(len(probabilities))
        for label, own in pd.Series(held.labels).groupby(held.labels).indices.items():
            by_class[label] = _rows_per_weight(held.take(own))
        return Calibration(
            scores[order],
            held.labels,
            held.weights * by_class[held.labels],
            _rows_per_weight(held) / by_class,
            {name: values[order] for name, values in amounts.items()},
            None if segments is None else segments[order],
            probabilities,
            np.argsort(order)[: probabilities.shape[1]],
        )

    @property
    def pooled_weights(self) -> Floats:
        return self.weights * self.class_scales[self.labels]

    def priced_rows(self, columns: Sequence[str]) -> tuple[Floats, Amounts, Floats] | None:
        """Probabilities, these cost columns and weights, or None if they were not kept."""
        if self.probabilities is None or not self.amounts.keys() >= {*columns}:
            return None
        amounts = {name: self.amounts[name][self.sampled] for name in columns}
        return self.probabilities, amounts, self.pooled_weights[self.sampled]

    def by_segment(self) -> list[Calibration]:
        """The rows of each segment, and last none, for a value that no held-out row had."""
        order = np.argsort(np.asarray(self.segments), kind="stable")
        parts = np.split(order, np.bincount(np.asarray(self.segments)).cumsum())
        return [
            Calibration(self.scores[rows], self.labels[rows], self.weights[rows], self.class_scales)
            for rows in parts
        ]

    def allowing_for_groups(self, observations: Floats) -> Floats:
        """Each class's observations, or its effective rows if those of a group are much alike."""
        k = len(observations)
        held, effective = (np.bincount(self.labels, w, k) for w in (None, self.weights))
        return np.where(1.5 * effective < held, effective, observations)

    def thresholds(self, coverage: float, per_class: bool) -> Floats:
        """The least conformity at which each class is in the set."""
        classes = range(len(self.class_scales))
        if per_class:
            return np.array(
                [self._lowest(self.weights * (self.labels == c), coverage) for c in classes]
            )
        return np.full(len(classes), self._lowest(self.pooled_weights, coverage))

    def _lowest(self, weights: Floats, coverage: float) -> float:
        """The conformal quantile: the new row counts as one more, which scores 0.

        That holds on average over fits. It is lowered by a standard error, to hold for most fits.
        """
        scores, weights = self.scores[weights > 0], weights[weights > 0]
        misses = (1 - coverage) * (1 + weights.sum()) + 1e-9
        if misses < 1:
            return 0.0
        rank = weights.cumsum().searchsorted(misses - np.sqrt(coverage * misses) - 1, "right")
        return float(scores[min(int(rank), len(scores) - 1)])


def _rows_per_weight(held: HeldOut) -> float:
    """The independent rows that a unit of weight is worth, given rows in order of their scores.

    It is Kish's formula or, where the misses cluster in groups, the design effect that they show.
    """
    weights, variance = held.weights, held.variances.sum()
    if held.groups is not None:
        missed = np.clip((_USUAL_MISSES * weights.sum() - weights.cumsum()) / weights + 1, 0, 1)
        excess = np.bincount(pd.factorize(held.groups)[0], weights * (missed - _USUAL_MISSES))
        if (n := len(excess)) == 1:
            return float(1 / weights.sum())
        clustered = excess @ excess * n / (n - 1) / (_USUAL_MISSES * (1 - _USUAL_MISSES))
        variance = max(variance, clustered)
    return float(weights.sum() / variance)
