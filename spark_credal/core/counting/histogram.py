"""Counting one feature's values batch by batch, in bounded memory.

Values are counted exactly while there are few. After that a bucket holds all values that differ
only in their lowest bits, and as few bits are dropped as make the buckets fit. That depends on the
set of values alone, not on how the rows are split or ordered. Only buckets with rows take memory,
so neither outliers nor offsets waste it.
"""

from __future__ import annotations

from copy import copy
from typing import Any

import numpy as np
import pandas as pd

from spark_credal.core.arrays import Bools, Floats, Ints, Values, blocks, summed_by
from spark_credal.core.counting.contingency import ContingencyTable, GroupIndex
from spark_credal.core.data.rows import Column, DictionaryColumn, SparseColumn, as_counted

_FEW_CATEGORIES = 256
_ROWS_AT_ONCE = 10_000
_MAGNITUDE = np.int64(2**63 - 1)
_INFINITY = np.array(np.inf).view(np.int64)


def _ordinals(values: Floats) -> Ints:
    """Each double's rank among all doubles. Both zeros are at 0."""
    bits = values.view(np.int64)
    sign, ordinals = bits >> 63, bits & _MAGNITUDE
    ordinals ^= sign
    ordinals -= sign
    return ordinals


def _doubles(ordinals: Ints) -> Floats:
    return np.copysign(np.minimum(np.abs(ordinals), _INFINITY).view(float), ordinals)


class Histogram:
    """The weight of each ``[bucket, group]``, for at most ``limit`` buckets.

    Merged categories mean nothing, so a categorical histogram that overflows shrinks to two
    buckets, and ``dropped_bits`` tells the caller to refuse the feature.
    """

    def __init__(self, limit: int, n_groups: int, categorical: bool = False) -> None:
        self._limit, self._categorical = limit, categorical
        self.dropped_bits = 0
        self._of_doubles = False
        self._buckets = np.empty(0, dtype=np.int64)
        self._counts: Floats = np.zeros((1, n_groups))  # the missing rows, then each bucket's
        self._index: pd.Index | None = None

    def __len__(self) -> int:
        return len(self._buckets)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_index": None}

    def __add__(self, other: Histogram) -> Histogram:
        """The histogram of the rows of both."""
        coarse, fine = (self, other) if self.dropped_bits >= other.dropped_bits else (other, self)
        total = copy(coarse)
        total._of_doubles |= fine._of_doubles
        indices = total._indices(fine._buckets >> (coarse.dropped_bits - fine.dropped_bits))
        if total._counts is coarse._counts:  # the only array that changes in place
            total._counts = coarse._counts.copy()
        total._add(indices, fine._counts)
        return total

    def count(self, column: Column, group_index: GroupIndex) -> None:
        """Add a batch of rows."""
        column = as_counted(column)
        if isinstance(column, SparseColumn):
            self._count_sparse(column, group_index)
        elif not isinstance(column, DictionaryColumn):
            self._count_rows(column, np.isnan(column), group_index)
        elif (n := len(column.categories)) <= _FEW_CATEGORIES:
            self._add_values(column.categories, group_index.count(column.codes, n + 1))
        else:
            values = column.categories.take(column.codes, mode="clip")
            self._count_rows(values, column.codes == n, group_index)

    def crosstab(self) -> ContingencyTable:
        """The counts so far, sorted by value."""
        order = np.argsort(self._buckets)
        buckets, counts = self._buckets[order], self._counts[np.append(order + 1, 0)]
        if not self._of_doubles:
            return ContingencyTable(buckets, counts)
        first, width = buckets << self.dropped_bits, 1 << self.dropped_bits
        highs = _doubles(np.minimum(first | width - 1, _INFINITY) + 1)
        if not self.dropped_bits:
            return ContingencyTable(highs, counts)
        lows = _doubles(np.maximum(first, -_INFINITY - 1) + 1)
        # A bucket that reaches an infinity counts as that infinity, at either end.
        return ContingencyTable(np.where(np.isinf(lows), lows, highs), counts, lows)

    def _buckets_of(self, values: Values) -> Ints:
        self._of_doubles = values.dtype.kind == "f"
        if not self._of_doubles:
            return values.astype(np.int64, copy=False) >> self.dropped_bits
        buckets = _ordinals(values.astype(float, copy=False))
        buckets -= 1  # like bins, buckets are closed on the right
        buckets >>= self.dropped_bits
        return buckets

    def _count_rows(self, values: Values, missing: Bools, group_index: GroupIndex) -> None:
        if missing.any():
            indices: Ints = np.zeros(len(values), dtype=np.intp)
            present = np.flatnonzero(~missing)
            indices[present] = self._indices(self._buckets_of(values.take(present)))
        else:
            indices = self._indices(self._buckets_of(values))
        group_index.add_to(self._counts, indices)

    def _count_sparse(self, column: SparseColumn, group_index: GroupIndex) -> None:
        stored, missing = group_index.take(column.rows), group_index.take(column.missing).totals
        self.count(column.stored, stored)
        weight, n_rows = group_index.totals - stored.totals - missing
        # Fractional weights leave rounding where they should leave nothing.
        zeros = np.where(n_rows > 0, np.maximum(weight, 0), 0)
        self._add_values(np.zeros(1), np.array([zeros, missing[0]]))

    def _add_values(self, values: Values, counts: Floats) -> None:
        seen = np.flatnonzero(counts[:-1].any(axis=1))
        self._add(self._indices(self._buckets_of(values[seen])), counts[np.append(-1, seen)])

    def _add(self, indices: Ints, counts: Floats) -> None:
        """Add the counts of the missing rows, and then those for each of these indices."""
        indices = np.append(0, indices)
        if self.dropped_bits:
            self._counts += summed_by(indices, counts, len(self._counts))
        else:
            for block in blocks(len(indices), _ROWS_AT_ONCE):  # indexing copies what it adds to
                self._counts[indices[block]] += counts[block]

    def _indices(self, buckets: Ints) -> Ints:
        """The row of the counts for each of these buckets. New ones get one."""
        if self._index is None:
            self._index = pd.Index(self._buckets)
        indices = self._index.get_indexer(buckets)
        if len(unknown := np.flatnonzero(indices < 0)):
            which, new = pd.factorize(buckets[unknown])
            everything, self._index = np.concatenate([self._buckets, new]), None
            if len(everything) > self._limit:
                return self._indices(buckets >> self._coarsen(everything))
            indices[unknown] = len(self) + which
            self._buckets = everything
            self._counts = np.vstack([self._counts, np.zeros((len(new), self._counts.shape[1]))])
        indices += 1
        return indices

    def _coarsen(self, buckets: Ints) -> int:
        """Drop as few more bits as make these distinct buckets fit. Returns how many."""
        if self._categorical:
            self._limit = 2
        ordered = np.sort(buckets).view(np.uint64)
        # Two neighbours stay apart until the highest bit in which they differ is dropped.
        differences = np.partition(ordered[1:] ^ ordered[:-1], -self._limit)
        more = int(differences[-self._limit]).bit_length()
        which, self._buckets = pd.factorize(self._buckets >> more)
        self._counts = summed_by(np.append(0, which + 1), self._counts, len(self) + 1)
        self.dropped_bits += more
        return more
