"""What naive Bayes would lose without each of its features, all measured in one pass."""

import numpy as np

from spark_credal.core.arrays import TIE, Floats, Ints, blocks, softmax
from spark_credal.core.binning.counts import CountBounds, Counts
from spark_credal.core.data.costs import in_cheapest_errors
from spark_credal.core.models.estimates import laplace

_BLOCK_SIZE = 1 << 16
_TEMPERING = 0.7
"""Naive Bayes is overconfident, so its scores are shrunk before they serve as probabilities."""
_ROWS_FOR_EQUAL_WEIGHT = 1_500
"""With this many rows the labels decide half of the smooth loss, and with more they decide more."""


class AblationLoss:
    """The loss without each feature in turn.

    Nothing is refitted: removing a feature divides its factor out of the posterior.

    The hard loss is the cost of its decisions. With ``leave_one_out``, each row is scored by the
    counts less that row, and there is a smooth loss too: the cost that the classifier with all
    features expects those decisions to have, mixed with their real one. It is far less noisy than a
    count of errors.
    """

    def __init__(
        self, counts: Counts, count_bounds: CountBounds, cost: Floats, leave_one_out: bool
    ) -> None:
        self._starts, self._smooth = counts.starts, leave_one_out
        self._label_weight = counts.class_totals.sum() / (
            counts.class_totals.sum() + _ROWS_FOR_EQUAL_WEIGHT
        )
        self._cost = in_cheapest_errors(cost)
        # The class of least expected cost is that of most expected gain, which is never negative.
        self._gain = self._cost.max(axis=0) - self._cost
        self._others = laplace(counts, count_bounds)
        self._own = laplace(counts, count_bounds, less=float(leave_one_out))
        # The last code stands for removing nothing.
        self._divisors, self._own_divisors = (
            np.exp(-np.vstack([factors.table, np.zeros(len(cost))]).T).copy()
            for factors in (self._others, self._own)
        )

    def __call__(self, kept: list[int], codes: Ints, labels: Ints, weights: Floats) -> Floats:
        """The summed loss ``[hard or smooth, candidate]``. The last candidate removes nothing."""
        losses = np.zeros((2, len(kept) + 1))
        step = max(_BLOCK_SIZE // (len(self._cost) * len(kept)), 64)
        stacked_codes = codes + self._starts[:, None].astype(np.intp)
        for label in np.flatnonzero(np.bincount(labels)).tolist():
            rows = np.flatnonzero(labels == label)
            for block in (rows[part] for part in blocks(len(rows), step)):
                losses += self._of_class(label, kept, stacked_codes[:, block]) @ weights[block]
        return losses

    def _scores(self, label: int, stacked_codes: Ints) -> Floats:
        scores = (self._others.table.take(stacked_codes, axis=0).sum(axis=0) + self._others.prior).T
        scores[label] = (
            self._own.table[:, label][stacked_codes].sum(axis=0) + self._own.prior[label]
        )
        return scores

    def _of_class(self, label: int, kept: list[int], stacked_codes: Ints) -> Floats:
        k, n = len(self._cost), stacked_codes.shape[1]
        candidates = np.vstack([stacked_codes[kept], np.full(n, -1)])
        odds = self._divisors.take(candidates, axis=1)
        odds[label] = self._own_divisors[label].take(candidates)
        odds *= softmax(self._scores(label, candidates[:-1]))[:, None]
        gains = self._gain @ odds.reshape(k, -1)
        best = gains.max(axis=0)
        losses = np.zeros((2, len(best)))
        losses[0] = self._cost[:, label].take((gains >= best * (1 - TIE)).argmax(axis=0))
        if self._smooth:
            # A decision drawn in proportion to the eighth power of the gain: nearly the real one,
            # but its cost moves a little with every change to the scores.
            gains /= best + 1e-300
            for _ in range(3):
                gains *= gains
            risks = self._cost @ softmax(_TEMPERING * self._scores(label, stacked_codes))
            risks += self._label_weight * (self._cost[:, [label]] - risks)
            losses[1] = np.einsum("kcn,kn->cn", gains.reshape(k, -1, n), risks).ravel()
            losses[1] /= np.maximum(gains.sum(axis=0), 1)
        return losses.reshape(2, len(candidates), n)
