"""Rows of sparse vectors, and their codes, at a cost by the stored values."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from spark_credal.core.arrays import Bools, Floats, Ints, Values
from spark_credal.core.binning.counts import Counts
from spark_credal.core.data.rows import DictionaryColumn


class SparseRows(NamedTuple):
    """The stored values of some rows, row after row. All others are 0."""

    rows: Ints
    features: Ints
    values: Values
    missing: Bools
    """For each row, whether it has no value at all."""


@dataclass(frozen=True)
class SparseCodes:
    """Codes ``[feature, row]``, as where they differ from those of a row of zeros."""

    stored: Ints
    """Rows of the table of counts. Each row here has ``lengths`` of them, from ``firsts`` on."""
    firsts: Ints
    lengths: Ints
    missing: Bools
    blank: Ints
    """The codes ``[feature, row]`` of a row of zeros and of a missing row."""

    def __len__(self) -> int:
        return len(self.firsts)

    def __getitem__(self, index: tuple[slice, slice | Ints]) -> SparseCodes:
        """``codes[:, rows]``, as for an array."""
        rows = index[1]
        return replace(
            self, firsts=self.firsts[rows], lengths=self.lengths[rows], missing=self.missing[rows]
        )

    def summed(self, of_blank: Values, table: Values) -> Values:
        """``[row, column]``: a blank row's figures, plus the table's for each stored code."""
        # With the longest rows first, those that have an i-th value are a slice.
        order = np.argsort(-self.lengths, kind="stable")
        firsts, total = self.firsts[order], of_blank.take(self.missing[order], axis=0)
        longer = len(self) - np.bincount(self.lengths).cumsum()[:-1]
        term = np.empty_like(total)
        for i, n in enumerate(longer.tolist()):
            total[:n] += table.take(self.stored.take(firsts[:n] + i), 0, term[:n], "clip")
        term[order] = total
        return term


class SparseEncoder:
    """Encodes ``SparseRows``, for counts whose features are all numbers."""

    def __init__(self, counts: Counts) -> None:
        self._counts = counts
        self._of_bytes = self._codes_of(np.zeros(1))
        self._blank = np.column_stack([self._of_bytes[:, 0], counts.sizes])

    def __call__(self, sparse: SparseRows) -> SparseCodes:
        encode = self._encode_bytes if sparse.values.dtype == np.uint8 else self._encode_by_feature
        stored = encode(sparse.features, sparse.values) + self._counts.starts.take(sparse.features)
        lengths = np.bincount(sparse.rows, minlength=len(sparse.missing))
        return SparseCodes(stored, lengths.cumsum() - lengths, lengths, sparse.missing, self._blank)

    def _codes_of(self, values: Floats) -> Ints:
        column = DictionaryColumn(values, np.arange(len(values)))
        return self._counts.encode([column] * len(self._counts.encoders))

    def _encode_bytes(self, features: Ints, values: Ints) -> Ints:
        """By a table of every feature's code for every value so far."""
        table, highest = self._of_bytes, int(values.max(initial=0))
        if highest >= table.shape[1]:
            table = self._of_bytes = self._codes_of(np.arange(highest + 1.0))
        return table.take(features * table.shape[1] + values)

    def _encode_by_feature(self, features: Ints, values: Floats) -> Ints:
        encoders = self._counts.encoders
        order = np.argsort(features.astype(np.min_scalar_type(len(encoders))), kind="stable")
        sizes = np.bincount(features)
        ends, codes = sizes.cumsum(), np.empty(len(values), dtype=np.int32)
        for i in np.flatnonzero(sizes).tolist():
            own = order[ends[i] - sizes[i] : ends[i]]
            codes[own] = encoders[i].encode(values.take(own))
        return codes
