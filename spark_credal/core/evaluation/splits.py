"""Which rows a fold trains on, and which it tests.

Every row has one number, its place. The rules take an array of places or a Spark column of them.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from spark_credal.core.arrays import Floats, Ints


class CrossSplits:
    """A row's place is its fold, and a fold trains on all the others."""

    def tested(self, fold: int) -> int:
        """The place of this fold's test rows."""
        return fold

    def trains(self, places: Any, fold: int) -> Any:
        return places != fold


@dataclass(frozen=True)
class ForwardSplits:
    """Fold 0 trains on period 0 and tests period 1, fold 1 trains on both, and so on.

    A group is tested in just one of its periods, its turn. That fold trains on none of its rows.
    """

    n_periods: int

    def place(self, period: Any, turn: Any) -> Any:
        return period * self.n_periods + turn

    def tested(self, fold: int) -> int:
        return self.place(fold + 1, fold + 1)

    def trains(self, places: Any, fold: int) -> Any:
        return (places < self.place(fold + 1, 0)) & (places % self.n_periods != fold + 1)


Splits = CrossSplits | ForwardSplits


def fills(places: Ints, splits: Splits, folds: Iterable[int]) -> bool:
    """Whether rows in these places give each of the folds something to train on and to test."""
    return all(splits.tested(f) in places and splits.trains(places, f).any() for f in folds)


def period_starts(times: Floats, rows: Floats, n_periods: int) -> Floats:
    """The first time of each period but the first, from sorted distinct times and their rows.

    Each period takes an equal share of what is left, so a crowded time leaves none empty.
    """
    before, starts = np.append(0, rows.cumsum()), [0]
    for left in range(n_periods, 1, -1):
        target = before[starts[-1]] + (before[-1] - before[starts[-1]]) / left
        nearest = int(abs(before - target).argmin())
        starts.append(min(max(nearest, starts[-1] + 1), len(times) - left + 1))
    return times[starts[1:]]
