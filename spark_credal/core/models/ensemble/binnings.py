"""Rows are encoded once, in fine bins. Each base model merges those into the levels it needs."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from spark_credal.core.arrays import Floats, Ints, summed_by
from spark_credal.core.binning.counts import Counts, Missing, encoded_counts
from spark_credal.core.binning.encoders import Bins, Encoder, learn_bins
from spark_credal.core.counting.information import mutual_information
from spark_credal.core.models.training import Counted

_FINE_BINS = 96


def equal_frequency_groups(weights: Floats, n_bins: int) -> Ints:
    """Ordered bins merged into at most ``n_bins`` groups of about equal weight."""
    if len(weights) <= n_bins:
        return np.arange(len(weights))
    middles = (weights.cumsum() - weights / 2) / (weights.sum() or 1)
    return np.unique(np.minimum(middles * n_bins, n_bins - 1).astype(int), return_inverse=True)[1]


def _fine_splits(counts: Floats) -> list[int]:
    return list(np.flatnonzero(np.diff(equal_frequency_groups(counts.sum(axis=1), _FINE_BINS))) + 1)


@dataclass(frozen=True, eq=False)
class Binning:
    """Maps one feature's fine codes to levels: bins or categories, and perhaps a missing level.

    A code that leaves the feature out maps to ``len(self)``.
    """

    feature: int
    of_code: Ints
    counts: Floats
    """``[level, class]``"""
    n_ordered: int
    """How many of the first levels are bins of a number."""

    def __len__(self) -> int:
        return len(self.counts)

    @cached_property
    def information(self) -> float:
        """The mutual information between the levels and the class."""
        return mutual_information(self.counts)

    def merged(self, groups: Ints) -> Binning:
        """With each bin replaced by its group."""
        n_groups = int(groups.max(initial=-1)) + 1
        level = np.append(groups, n_groups + np.arange(len(self) + 1 - self.n_ordered))
        counts = summed_by(level[:-1], self.counts, level[-1])
        return replace(self, of_code=level[self.of_code], counts=counts, n_ordered=n_groups)

    def recounted(self, table: Floats) -> Binning:
        """The same levels, with the counts of a table by fine code."""
        return replace(self, counts=summed_by(self.of_code, table, len(self) + 1)[:-1])

    def equal_frequency(self, n_bins: int) -> Binning:
        """With its bins merged into at most ``n_bins`` of about equal weight."""
        return self.merged(
            equal_frequency_groups(self.counts[: self.n_ordered].sum(axis=1), n_bins)
        )

    def by_code(self, table: Floats, left_out: float = 0.0) -> Floats:
        """A table by level as one by fine code."""
        return np.concatenate([table, np.full((1, *table.shape[1:]), left_out)])[self.of_code]


def _finest(feature: int, encoder: Encoder, table: Floats, missing: Missing) -> Binning:
    size = encoder.size
    own_level = missing == "learn" and bool(table[size].any())
    n = size + own_level
    of_code = np.append(np.arange(size), [encoder.fill if missing == "impute" else size, n])
    counts = summed_by(of_code, table, n + 1)[:-1]
    return Binning(feature, of_code, counts, size if isinstance(encoder, Bins) else 0)


@dataclass(frozen=True)
class Binnings:
    """The fine counts, and each feature's levels at full resolution and as MDL cuts it."""

    counts: Counts
    fine: list[Binning]
    supervised: list[Binning]

    def blind_to(self, features: Collection[int]) -> Binnings:
        """With one level for all values of these numbers. A missing one keeps its own."""
        fine, supervised = (
            [v.equal_frequency(1) if v.feature in features else v for v in binnings]
            for binnings in (self.fine, self.supervised)
        )
        return Binnings(self.counts, fine, supervised)

    @staticmethod
    def of(training: Counted, missing: Missing) -> Binnings:
        """Fine bins have both equal-frequency cuts and MDL's, so they merge into either."""
        coarse = training.counts(missing)
        encoders, tables, fine, supervised = [], [], [], []
        for i, (encoder, crosstab) in enumerate(
            zip(coarse.encoders, training.crosstabs, strict=True)
        ):
            groups = np.empty(0, dtype=int)
            if isinstance(encoder, Bins):
                by_frequency = learn_bins(crosstab, False, _fine_splits)
                cuts = np.union1d(by_frequency.cuts, encoder.cuts)
                upper = np.append(cuts, np.inf)
                groups = encoder.cuts.searchsorted(upper)
                fills = (by_frequency.cuts.searchsorted(upper) == by_frequency.fill) & (
                    groups == encoder.fill
                )
                encoder = Bins(cuts, int(fills.argmax()))
            encoders.append(encoder)
            tables.append(encoded_counts(encoder, crosstab))
            fine.append(_finest(i, encoder, tables[-1], missing))
            supervised.append(fine[-1].merged(groups))
        counts = replace(coarse, encoders=encoders, table=np.concatenate(tables))
        return Binnings(counts, fine, supervised)
