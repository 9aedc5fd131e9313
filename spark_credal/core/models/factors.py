"""Scores that are a prior times one factor for each feature, as sums of logarithms."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from spark_credal.core.arrays import Bools, Floats, Ints, Values, log
from spark_credal.core.binning.counts import CountBounds, CountLookup, Counts
from spark_credal.core.binning.sparse import SparseCodes
from spark_credal.core.caching import PicklesFieldsOnly

_MAX_TERMS_AT_ONCE = 1 << 17
_MIN_SCORES_TO_MERGE = 30_000
_MAX_MERGED_SIZE = 1 << 15
MAX_TABULATED_COUNTS = 4_000_000

Codes = Ints | SparseCodes
Estimate = Callable[[CountBounds], Floats]
"""From the counts of some codes to their factors, ``[code, score]``."""


@dataclass(frozen=True, eq=False)
class Factors(PicklesFieldsOnly):
    """A lookup table of log factors, and each score's log prior."""

    starts: Ints
    """Where each feature's codes begin in the table."""
    table: Floats
    """``[code, score]``"""
    prior: Floats

    @staticmethod
    def of(counts: Counts, prior: Floats, factors: Floats, ignored: Bools) -> Factors:
        """From probabilities in the layout of ``counts``. An ``ignored`` code has the factor 1."""
        return Factors(counts.starts, _log_factors(factors, ignored), log(prior))

    def terms(self, codes: Ints) -> Floats:
        """What each feature adds: ``[feature, row, score]``."""
        return self.table.take(codes + self.starts[:, None], axis=0)

    def score(self, codes: Codes) -> Floats:
        """Log scores ``[score, row]``."""
        by_row = (
            self._score_sparse(codes)
            if isinstance(codes, SparseCodes)
            else self.score_by_row(codes)
        )
        return np.ascontiguousarray(by_row.T)

    def score_by_row(self, codes: Ints) -> Floats:
        """Log scores ``[row, score]``."""
        if codes.size * len(self.prior) <= _MAX_TERMS_AT_ONCE:
            return self.terms(codes).sum(axis=0) + self.prior
        total = np.tile(self.prior, (codes.shape[1], 1))
        term = np.empty_like(total)
        for features, table in self._merged if total.size >= _MIN_SCORES_TO_MERGE else self._single:
            joint = codes[features[0]]
            for feature in features[1:]:
                joint = joint * len(self._single[feature][1]) + codes[feature]
            # "clip" only spares NumPy a buffered copy: the codes are in range.
            total += table.take(joint, axis=0, out=term, mode="clip")
        return total

    def _score_sparse(self, codes: SparseCodes) -> Floats:
        """A row of zeros has a constant score, and each stored value adds a difference."""
        if not self._differences:
            self._differences[:] = self._differences_from(codes.blank + self.starts[:, None])
        (of_blank, differences), *zeros = self._differences
        total = codes.summed(of_blank + self.prior, differences)
        for counted in zeros:
            total[codes.summed(*counted) > 0] = -np.inf
        return total

    @cached_property
    def _differences(self) -> list[tuple[Values, Values]]:
        return []

    def _differences_from(self, blank: Ints) -> list[tuple[Values, Values]]:
        """Factors of 0 are counted apart, since their logarithms cannot be subtracted."""
        is_zero = np.isneginf(self.table)
        tables = [np.where(is_zero, 0, self.table)]
        if is_zero.any():
            tables.append(is_zero.astype(np.int32))
        of_zero = np.repeat(blank[:, 0], np.diff(self.starts, append=len(self.table)))
        return [(t[blank].sum(axis=0, dtype=t.dtype), t - t[of_zero]) for t in tables]

    @cached_property
    def _single(self) -> list[tuple[list[int], Floats]]:
        spans = pairwise([*self.starts.tolist(), len(self.table)])
        return [([i], self.table[start:stop]) for i, (start, stop) in enumerate(spans)]

    @cached_property
    def _merged(self) -> list[tuple[list[int], Floats]]:
        """Small tables joined into one for each group of features, while that fits the cache."""
        groups = self._single[:1]
        for features, table in self._single[1:]:
            before, joint = groups[-1]
            if len(joint) * table.size <= _MAX_MERGED_SIZE:
                groups[-1] = before + features, (joint[:, None] + table).reshape(-1, table.shape[1])
            else:
                groups.append((features, table))
        return groups


@dataclass(frozen=True, eq=False)
class FactorsOnDemand:
    """As ``Factors``, with no table: the factors are estimated for the codes that rows have."""

    lookup: CountLookup
    estimate: Estimate
    prior: Floats

    def terms(self, codes: Ints) -> Floats:
        table, indices = self._table_for(codes)
        return table.take(indices, axis=0)

    def score(self, codes: Codes) -> Floats:
        assert not isinstance(codes, SparseCodes)
        table, indices = self._table_for(codes)
        total = np.tile(self.prior, (codes.shape[1], 1))
        for of_feature in indices:
            total += table.take(of_feature, axis=0)
        return np.ascontiguousarray(total.T)

    def _table_for(self, codes: Ints) -> tuple[Floats, Ints]:
        count_bounds, places = bounds_for(self.lookup, codes)
        return _log_factors(self.estimate(count_bounds), count_bounds.ignored), places


def is_tabulated(counts: Counts) -> bool:
    return counts.table.size <= MAX_TABULATED_COUNTS


def bounds_for(lookup: CountLookup, codes: Ints) -> tuple[CountBounds, Ints]:
    """Bounds that hold these codes, and each code's row. Of a large table, only those rows."""
    stacked_codes = codes + lookup.counts.starts[:, None]
    if is_tabulated(lookup.counts):
        return lookup.everything, stacked_codes
    used, places = np.unique(stacked_codes, return_inverse=True)
    return lookup(used), places.reshape(codes.shape)


def estimated(lookup: CountLookup, prior: Floats, estimate: Estimate) -> Factors | FactorsOnDemand:
    """A table of factors, unless building it would take too much memory."""
    counts = lookup.counts
    if not is_tabulated(counts):
        return FactorsOnDemand(lookup, estimate, log(prior))
    count_bounds = lookup.everything
    return Factors.of(counts, prior, estimate(count_bounds), count_bounds.ignored)


def _log_factors(factors: Floats, ignored: Bools) -> Floats:
    table = log(factors)
    table[ignored] = 0
    return table
