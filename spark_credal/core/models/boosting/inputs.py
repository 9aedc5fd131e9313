"""The numbers that trees split on, each a function of the raw feature columns."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np

from spark_credal.core.arrays import Floats, Ints
from spark_credal.core.binning.encoders import Categories
from spark_credal.core.data.rows import Column, numbers

DAY = 86_400
YEAR = 365.2425 * DAY

Cycle = Literal["day", "week", "month", "year"]

_MONDAY = 4 * DAY
"""The first one of 1970."""


class Inputs(Protocol):
    """One or more inputs."""

    def values(self, columns: Sequence[Column]) -> Floats:
        """``[input, row]``"""

    def sources(self) -> tuple[Ints, Floats]:
        """The features that are read, and the share of each: ``[feature, input]``."""


def input_values(inputs: Sequence[Inputs], columns: Sequence[Column]) -> Floats:
    """All these inputs, ``[input, row]``."""
    return np.concatenate([part.values(columns) for part in inputs])


@dataclass(frozen=True, eq=False)
class Numbers:
    """Numeric features as they are."""

    features: Ints

    def values(self, columns: Sequence[Column]) -> Floats:
        return np.array([numbers(columns[i]) for i in self.features.tolist()], dtype=float)

    def sources(self) -> tuple[Ints, Floats]:
        return self.features, np.eye(len(self.features))


@dataclass(frozen=True, eq=False)
class Calendar:
    """Where a time lies in its day, week, month or year."""

    feature: int
    cycle: Cycle

    def values(self, columns: Sequence[Column]) -> Floats:
        seconds = numbers(columns[self.feature])[None]
        if self.cycle == "day":
            return seconds % DAY
        if self.cycle == "week":
            return (seconds - _MONDAY) // DAY % 7
        days = (np.nan_to_num(seconds) // DAY).astype(np.int64).view("M8[D]")
        months = days.astype("M8[M]")
        position = (
            (days - months).view(np.int64) if self.cycle == "month" else months.view("i8") % 12
        )
        return np.where(np.isnan(seconds), np.nan, position)

    def sources(self) -> tuple[Ints, Floats]:
        return np.array([self.feature]), np.ones((1, 1))


@dataclass(frozen=True, eq=False)
class Encoding:
    """Numbers that stand for each value of one feature, such as its log odds and frequency."""

    feature: int
    categories: Categories
    table: Floats
    """``[input, code]``"""

    def values(self, columns: Sequence[Column]) -> Floats:
        return self.table.take(self.categories.encode(columns[self.feature]), axis=1)

    def sources(self) -> tuple[Ints, Floats]:
        return np.array([self.feature]), np.ones((1, len(self.table)))


@dataclass(frozen=True, eq=False)
class Projection:
    """Linear combinations of numbers, which a tree could only approach in many steps."""

    features: Ints
    bounds: Floats
    """``[2, feature]``: each number is clipped to these."""
    shifts: Floats
    """A number is taken as ``log(x + shift)``, unless its shift is NaN."""
    centres: Floats
    scales: Floats
    matrix: Floats
    """``[input, feature]``"""

    def standardised(self, raw: Floats) -> Floats:
        """``[feature, row]``, with 0 for a missing number."""
        x = raw.clip(*self.bounds[..., None])
        logged = ~np.isnan(self.shifts)
        x[logged] = np.log(x[logged] + self.shifts[logged, None])
        x -= self.centres[:, None]
        x /= self.scales[:, None]
        x[np.isnan(x)] = 0
        return x

    def values(self, columns: Sequence[Column]) -> Floats:
        return self.matrix @ self.standardised(Numbers(self.features).values(columns))

    def sources(self) -> tuple[Ints, Floats]:
        sizes = np.abs(self.matrix.T)
        return self.features, sizes / sizes.sum(axis=0)


@dataclass(frozen=True, eq=False)
class Interval:
    """The seconds between two times, such as an age at an event."""

    features: Ints

    def values(self, columns: Sequence[Column]) -> Floats:
        return np.diff(Numbers(self.features).values(columns), axis=0)

    def sources(self) -> tuple[Ints, Floats]:
        return self.features, np.full((2, 1), 0.5)
