"""How often each raw value of one feature occurs in each group of rows.

A group is a class, or a class within a fold.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from spark_credal.core.arrays import Floats, Ints, Values
from spark_credal.core.data.rows import Column, Rows, as_counted, dictionary_encode

_LARGE_TABLE = 16


@dataclass(frozen=True)
class GroupIndex:
    """The group and weight of each row of a batch. Counting is faster without weights."""

    size: int
    of_row: Ints
    weights: Floats | None

    @staticmethod
    def of(rows: Rows, n_classes: int, n_folds: int = 1) -> GroupIndex:
        weights = None if (rows.weights == 1).all() else rows.weights
        of_row = rows.labels + rows.folds * n_classes if n_folds > 1 else rows.labels
        return GroupIndex(n_classes * n_folds, of_row, weights)

    def take(self, rows: Ints) -> GroupIndex:
        weights = None if self.weights is None else self.weights.take(rows)
        return GroupIndex(self.size, self.of_row.take(rows), weights)

    def count(self, codes: Ints, n_codes: int) -> Floats:
        """The weight of each ``[code, group]``."""
        cells = np.multiply(codes, self.size, dtype=np.intp)
        cells += self.of_row
        counts = np.bincount(cells, self.weights, n_codes * self.size)
        return counts.reshape(n_codes, self.size).astype(float, copy=False)

    def add_to(self, counts: Floats, codes: Ints) -> None:
        """Count into a table. One much larger than the batch is updated entry by entry."""
        if counts.size > _LARGE_TABLE * len(codes):
            np.add.at(counts, (codes, self.of_row), 1.0 if self.weights is None else self.weights)
        else:
            counts += self.count(codes, len(counts))

    @cached_property
    def totals(self) -> Floats:
        """The weight and the number of rows of each group."""
        n_rows = np.bincount(self.of_row, minlength=self.size)
        weight = (
            n_rows if self.weights is None else np.bincount(self.of_row, self.weights, self.size)
        )
        return np.array([weight, n_rows], dtype=float)


class Batch(NamedTuple):
    """Some rows of a pass with their group index, which all who count them share."""

    rows: Rows
    group_index: GroupIndex

    @staticmethod
    def of(rows: Rows, n_classes: int, n_folds: int = 1) -> Batch:
        return Batch(rows, GroupIndex.of(rows, n_classes, n_folds))


@dataclass(frozen=True)
class ContingencyTable:
    """Sorted values and their counts, ``[value, group]``, with the missing rows last.

    With ``lows``, each value stands for a bucket: all numbers from its low up to itself.
    """

    values: Values
    counts: Floats
    lows: Floats | None = None

    @staticmethod
    def of(column: Column, group_index: GroupIndex) -> ContingencyTable:
        """Exact counts of a column in memory. Unlike ``Histogram``, it also takes text."""
        categories, codes = dictionary_encode(as_counted(column))
        return ContingencyTable(categories, group_index.count(codes, len(categories) + 1)).tidied()

    def __len__(self) -> int:
        return len(self.values)

    @property
    def spans(self) -> Floats:
        """The lowest and the highest number that each value stands for."""
        return np.array([self.values if self.lows is None else self.lows, self.values], dtype=float)

    def tidied(self) -> ContingencyTable:
        """Sorted, and without the values that no row has."""
        seen = np.flatnonzero(self.counts[:-1].any(axis=1))
        order = seen[np.argsort(self.values[seen])]
        lows = None if self.lows is None else self.lows[order]
        return ContingencyTable(self.values[order], self.counts[np.append(order, -1)], lows)

    def indices(self, column: Column) -> Ints:
        """The row of ``counts`` for each value of a column that was counted."""
        categories, codes = dictionary_encode(as_counted(column))
        return np.append(self.values.searchsorted(categories), len(self)).take(codes)

    def without(self, fold: int, n_classes: int) -> ContingencyTable:
        """The table by class of the rows outside ``fold``."""
        by_fold = self.counts.reshape(len(self.counts), -1, n_classes)
        return replace(self, counts=by_fold.sum(axis=1) - by_fold[:, fold]).tidied()
