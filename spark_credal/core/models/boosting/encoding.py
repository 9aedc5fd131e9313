"""Target encoding: from the class counts of each value to a few inputs."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from spark_credal.core.arrays import Floats, summed_by
from spark_credal.core.binning.encoders import Categories
from spark_credal.core.counting.contingency import ContingencyTable, GroupIndex
from spark_credal.core.data.rows import Rows
from spark_credal.core.models.boosting.inputs import Encoding
from spark_credal.core.models.ensemble.binnings import equal_frequency_groups

_FEW_VALUES = 32
"""Up to this many are encoded from the rows that the trees learn from. More would leak."""
_MAX_CELLS = 1_000_000
_SMOOTHING = 10.0
_ROWS_OF_A_VALUE, _RANGES, _STANDARD_ERRORS = 4, 64, 3


@dataclass(frozen=True, eq=False)
class TargetEncoder:
    """One feature's commonest values, and their counts ``[code, class]`` in all rows."""

    feature: int
    categories: Categories
    total: Floats

    @staticmethod
    def of(feature: int, crosstab: ContingencyTable) -> TargetEncoder:
        weights, room = crosstab.counts[:-1].sum(axis=1), _MAX_CELLS // crosstab.counts.shape[1]
        kept = np.sort(np.argsort(-weights.round(6), kind="stable")[:room])
        categories = Categories(crosstab.values[kept], int(weights[kept].round(6).argmax()))
        # A mask, since the table may be too large for a copy.
        left_out = ~np.isin(np.arange(len(crosstab)), kept)[:, None]
        rest = crosstab.counts[:-1].sum(axis=0, where=left_out)
        total = np.vstack([crosstab.counts[np.append(kept, -1)], rest])
        return TargetEncoder(feature, categories, total)

    @property
    def out_of_fold(self) -> bool:
        """Whether a training row must be encoded by the counts of other rows."""
        return self.categories.size > _FEW_VALUES

    def count(self, rows: Rows) -> Floats:
        """The part of ``total`` that these rows make."""
        codes = self.categories.encode(rows.columns[self.feature])
        return GroupIndex.of(rows, self.total.shape[1]).count(codes, len(self.total))

    def axes(self, counts: Floats, most: int) -> Floats:
        """The directions ``[axis, class]`` in which the values' log ratios differ most."""
        root = np.sqrt(_shares(counts))
        points = _log_ratios(counts) * root
        points -= np.outer(points @ root, root)
        points *= np.sqrt(np.maximum(counts, 0).sum(axis=1, keepdims=True))
        n = min(most, len(root) - 1, self.categories.size)
        axes = principal_axes(points.T @ points, n)
        return (axes - np.outer(axes @ root, root)) * root

    def encoding(self, counts: Floats, axes: Floats, learns_missing: bool) -> Encoding:
        """Each value's place along the axes and, if values are many, its frequency."""
        counts = np.maximum(counts, 0)
        counts[-1] = 0  # the values that found no room are as good as unseen
        table = axes @ _log_ratios(counts).T
        if self.out_of_fold:
            table = np.vstack([table, counts.sum(axis=1) * self.total.sum() / (counts.sum() or 1)])
        if not learns_missing:
            table[:, -2] = table[:, self.categories.fill]
        # Rounding keeps values with equal counts equal, however their sums came about.
        return Encoding(self.feature, self.categories, table.round(6))


def principal_axes(scatter: Floats, n: int) -> Floats:
    """The ``n`` leading eigenvectors as rows, with signs that do not depend on the platform."""
    axes = np.linalg.eigh(scatter)[1].T[::-1][:n]
    leading = np.abs(axes).round(6).argmax(axis=1)
    return axes * np.sign(axes[np.arange(len(axes)), leading])[:, None]


def _shares(counts: Floats) -> Floats:
    totals = np.maximum(counts.sum(axis=0), 0) + 0.1
    return totals / totals.sum()


def _log_ratios(counts: Floats) -> Floats:
    """log P(class | value) / P(class), shrunk toward 0."""
    counts = np.maximum(counts, 0)
    return np.log(
        (counts / _shares(counts) + _SMOOTHING) / (counts.sum(axis=1)[:, None] + _SMOOTHING)
    )


def acts_as_a_code(crosstab: ContingencyTable) -> bool:
    """Whether a number repeats, and its values differ from their neighbours in their classes.

    List prices and numeric identifiers do. Thresholds alone cannot learn them.
    """
    counts = crosstab.counts[:-1]
    if crosstab.lows is not None or not _FEW_VALUES < len(counts) < counts.sum() / _ROWS_OF_A_VALUE:
        return False
    weights = counts.sum(axis=1)
    ranges = equal_frequency_groups(weights, min(_RANGES, len(counts) // 4))
    usual = summed_by(ranges, counts, ranges.max() + 1)
    expected = weights[:, None] * (usual / usual.sum(axis=1, keepdims=True))[ranges]
    chi_square = ((counts - expected) ** 2 / np.maximum(expected, 1e-300)).sum()
    freedom = (np.bincount(ranges) - 1) @ (np.count_nonzero(usual, axis=1) - 1)
    return bool(chi_square > freedom + _STANDARD_ERRORS * np.sqrt(2 * freedom) + 1)
