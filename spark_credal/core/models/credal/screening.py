"""Finding the rows whose set is one class, with half the scores and few passes over them."""

import numpy as np

from spark_credal.core.arrays import TIE, Ints, blocks
from spark_credal.core.models.factors import Factors

_BLOCK_SIZE = 1 << 16
_MARGIN = 100 * TIE  # closer rows are left to the full comparison, so rounding decides nothing


class Screen:
    """Only the class with the highest upper bound can be alone, so only it needs a lower bound."""

    def __init__(self, bounds: Factors) -> None:
        """``bounds`` has each class's lower bound, and then each one's upper."""
        k = len(bounds.prior) // 2
        self._bounds = bounds
        self._upper = Factors(bounds.starts, bounds.table[:, k:].copy(), bounds.prior[k:])

    def sole_classes(self, codes: Ints) -> Ints:
        """For each row the class whose interval lies clearly above all others, or else -1."""
        step = _BLOCK_SIZE // len(self._upper.prior) + 1
        return np.concatenate([self._of(codes[:, rows]) for rows in blocks(codes.shape[1], step)])

    def _of(self, codes: Ints) -> Ints:
        bounds, upper = self._bounds, self._upper.score_by_row(codes)
        best, rows = upper.argmax(axis=1), np.arange(len(upper))
        cells = (codes + bounds.starts[:, None]) * len(bounds.prior) + best
        lower = bounds.table.take(cells).sum(axis=0) + bounds.prior.take(best)
        upper[rows, best] = -np.inf
        # Along a short last axis, argmax is several times faster than max.
        rival = upper[rows, upper.argmax(axis=1)]
        return np.where(rival < lower - _MARGIN, best, -1)
