"""Noticing that a feature's values changed between two passes.

A checksum would be too strict: a sum of doubles that Spark computes anew differs in its last
digits. So passes compare the count, the mean and the range of each feature.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from spark_credal.core.arrays import Floats, Values
from spark_credal.core.data.rows import Column, DictionaryColumn, Feature, SparseColumn, as_counted
from spark_credal.core.errors import UnstableInputError

_SHARE_OF_RANGE, _ROUNDING = 1e-6, 1e-12

_Statistics = tuple[float, float, float, float]


@dataclass(frozen=True)
class Statistics:
    """Of the finite values of some features, ``[count or sum or minimum or maximum, feature]``."""

    table: Floats

    @staticmethod
    def of(columns: Iterable[Column]) -> Statistics:
        with np.errstate(over="ignore", invalid="ignore"):
            return Statistics(np.array(list(map(_of_column, columns)), dtype=float).T)

    def __add__(self, other: Statistics) -> Statistics:
        a, b = self.table, other.table
        with np.errstate(over="ignore", invalid="ignore"):
            sums = a[:2] + b[:2]
        return Statistics(np.vstack([sums, np.minimum(a[2], b[2]), np.maximum(a[3], b[3])]))


@dataclass
class StabilityCheck:
    """Compares each pass with the earlier ones, in whichever order they come."""

    _whole: dict[Feature, _Statistics] = field(default_factory=dict)
    _ranges: dict[Feature, tuple[float, float]] = field(default_factory=dict)
    _outer: StabilityCheck | None = None

    def of_part(self) -> StabilityCheck:
        """The check for some of these rows. Its passes count here too."""
        return StabilityCheck(_outer=self)

    def add(self, features: Sequence[Feature], found: Statistics, whole: bool) -> None:
        """A pass over only some of the rows must stay within the range of all."""
        if self._outer:
            self._outer.add(features, found, whole=False)
        for feature, statistics in zip(features, found.table.T.tolist(), strict=True):
            count, total, low, high = statistics
            earlier_low, earlier_high = self._ranges.get(feature, (low, high))
            low, high = self._ranges[feature] = min(low, earlier_low), max(high, earlier_high)
            if whole:
                self._whole.setdefault(feature, statistics)
            if feature not in self._whole:
                continue
            n, expected, least, most = self._whole[feature]
            slack = n and _SHARE_OF_RANGE * (most - least) + _ROUNDING * max(most, -least)
            moved = whole and (count != n or slack * n < abs(total - expected) < np.inf)
            if moved or low < least - slack or high > most + slack:
                raise UnstableInputError


def _of_column(column: Column) -> _Statistics:
    column = as_counted(column)
    if isinstance(column, SparseColumn):
        count, total, low, high = _of_column(column.stored)
        zeros = column.length - len(column.rows) - len(column.missing)
        return (
            (count + zeros, total, min(low, 0), max(high, 0))
            if zeros
            else (count, total, low, high)
        )
    if not isinstance(column, DictionaryColumn):
        return _of_values(column)
    counts = np.bincount(column.codes, minlength=len(column.categories) + 1)[:-1]
    seen = np.flatnonzero((counts > 0) & np.isfinite(column.categories))
    counts, values = counts[seen], column.categories[seen].astype(float)
    return (
        float(counts.sum()),
        (counts * values).sum(),
        values.min(initial=np.inf),
        values.max(initial=-np.inf),
    )


def _of_values(values: Values) -> _Statistics:
    if not np.isfinite(total := values.sum(dtype=float)):
        values = values[np.isfinite(values)]
        total = values.sum()
    return (
        (len(values), total, values.min(), values.max()) if len(values) else (0, 0, np.inf, -np.inf)
    )
