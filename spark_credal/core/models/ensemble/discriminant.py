"""Quadratic discriminant analysis, which models the correlations among many features.

Its sums of products add like counts. Student's t stands in for the normal distribution, so that an
outlier does not get an extreme probability.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spark_credal.core.arrays import Bools, Floats, Ints, blocks
from spark_credal.core.binning.counts import Counts
from spark_credal.core.binning.encoders import Bins
from spark_credal.core.models.ensemble.binnings import Binning

_MAX_AXES = 128
_MAX_WORK = 400_000
"""Classes times axes squared, which is the work of scoring a row."""
_DEGREES_OF_FREEDOM = 5
_SPREAD = 0.5
"""A number's standard deviation, set to that of an even indicator."""
_CLIP_RANGES = 4
_BLOCK_SIZE = 1 << 17


@dataclass(frozen=True, eq=False)
class Axes:
    """Numbers and indicators of categories, each a function of one feature's code."""

    features: Ints
    starts: Ints
    values: Floats
    """An axis's value is at its start plus the feature's code. NaN leaves it out."""

    @staticmethod
    def of(counts: Counts, binnings: Sequence[Binning]) -> Axes:
        """The axes that separate the classes best."""
        candidates = [(binning, axis) for binning in binnings for axis in _axes(counts, binning)]
        candidates.sort(key=lambda candidate: -_separation(*candidate))
        del candidates[min(_MAX_AXES, int((_MAX_WORK / len(counts.classes)) ** 0.5)) :]
        features = np.array([binning.feature for binning, _ in candidates], dtype=int)
        values = [np.empty(0), *(binning.by_code(axis, np.nan) for binning, axis in candidates)]
        starts = np.cumsum(list(map(len, values)))[:-1]
        return Axes(features, starts, np.concatenate(values))

    def __call__(self, codes: Ints) -> Floats:
        """``[axis, row]``"""
        return self.values.take(codes[self.features] + self.starts[:, None])

    def moments(self, codes: Ints, labels: Ints, weights: Floats, n_classes: int) -> Floats:
        """Sums of products ``[class, axis, axis]``, with a last axis that is always 1."""
        moments = np.zeros((n_classes, len(self.features) + 1, len(self.features) + 1))
        for label in np.flatnonzero(np.bincount(labels)):
            rows = np.flatnonzero(labels == label)
            points = np.vstack([self(codes[:, rows]), np.ones(len(rows))])
            points[np.isnan(points)] = 0
            points *= np.sqrt(weights[rows])
            moments[label] = points @ points.T
        return moments


def _axes(counts: Counts, binning: Binning) -> Iterator[Floats]:
    """A feature's axes by level, each with a mean of 0."""
    weights, n, encoder = (
        binning.counts.sum(axis=1),
        binning.n_ordered,
        counts.encoders[binning.feature],
    )
    if isinstance(encoder, Bins) and np.count_nonzero(weights[:n]) > 1:
        yield np.append(_standardised(encoder.cuts, weights[:n]), np.zeros(len(binning) - n))
    if np.count_nonzero(weights) > 1:
        # Of two indicators, one is redundant.
        for level in range(max(n, len(binning) == 2), len(binning)):
            yield (np.arange(len(binning)) == level) - weights[level] / weights.sum()


def _standardised(cuts: Floats, weights: Floats) -> Floats:
    """The middle of each bin, with outliers clipped."""
    shares = weights / weights.sum()
    edges = cuts / 4  # so that no sum overflows
    first, last = np.diff(edges)[[0, -1]] if len(cuts) > 1 else (abs(edges[0]) + 1,) * 2
    middles = np.r_[edges[0] - first / 2, edges[:-1] / 2 + edges[1:] / 2, edges[-1] + last / 2]
    low, high = middles[shares.cumsum().searchsorted([0.05, 0.95])]
    with np.errstate(over="ignore"):
        if high > low:
            middles = middles.clip(
                low - _CLIP_RANGES * (high - low), high + _CLIP_RANGES * (high - low)
            )
    middles = (middles - low) / (np.abs(middles - low).max() or 1)
    middles -= shares @ middles
    return _SPREAD * middles / (np.sqrt(shares @ middles**2) or 1)


def _separation(binning: Binning, axis: Floats) -> float:
    """The share of an axis's variance that lies between the classes, or less for a rare value."""
    totals = binning.counts.sum(axis=0)
    between = ((axis @ binning.counts) ** 2 / np.maximum(totals, 1e-300)).sum()
    return float(between / (axis**2 @ binning.counts.sum(axis=1) + 0.02 * totals.sum()))


@dataclass(frozen=True, eq=False)
class Discriminant:
    """A base model with a multivariate Student's t distribution for each class."""

    axes: Axes
    centres: Floats
    whiteners: Floats
    """``[class, axis, axis]``, which standardise an offset from the class's centre."""

    @staticmethod
    def of(axes: Axes, moments: Floats) -> Discriminant:
        """Each class's covariance is shrunk toward the shared one, the more the fewer its rows."""
        p, totals = len(axes.features), np.maximum(moments[:, -1:, -1:], 0)
        sums = moments[:, :-1, -1:]
        centres = sums / (totals + 0.1)
        scatters = moments[:, :-1, :-1] - sums * centres.swapaxes(1, 2)
        shared, pseudo_count = scatters.sum(axis=0) / totals.sum(), 2 * p + 10
        ridge = (0.09 * (p + 10) / totals.sum() + 0.001) * _SPREAD**2 * np.eye(p)
        covariances = (scatters + pseudo_count * shared) / (totals + pseudo_count) + ridge
        return Discriminant(axes, centres, np.linalg.inv(np.linalg.cholesky(covariances)))

    @cached_property
    def _log_scales(self) -> Floats:
        return np.log(self.whiteners.diagonal(axis1=1, axis2=2))

    def _offsets(self, codes: Ints) -> tuple[Floats, Bools]:
        """``[class, axis, row]``, and which values are known. An unknown one has the offset 0."""
        points = self.axes(codes)
        offsets, known = points - self.centres, ~np.isnan(points)
        return (offsets if known.all() else np.where(known, offsets, 0)), known

    def _log_density(self, standard: Floats) -> Floats:
        distances = np.einsum("kpn,kpn->nk", standard, standard)
        return (
            -(standard.shape[1] + _DEGREES_OF_FREEDOM)
            / 2
            * np.log1p(distances / _DEGREES_OF_FREEDOM)
        )

    def score(self, codes: Ints) -> Floats:
        """Log likelihoods ``[row, class]``."""
        scores = np.empty((codes.shape[1], len(self.centres)))
        for rows in blocks(len(scores), max(_BLOCK_SIZE // (self.centres.size + 1), 64)):
            offsets, known = self._offsets(codes[:, rows])
            scores[rows] = (
                self._log_density(self.whiteners @ offsets) + (self._log_scales @ known).T
            )
        return scores

    def parts(self, codes: Ints) -> Floats:
        """Each axis has its share of the squared distance."""
        offsets, known = self._offsets(codes)
        standard = self.whiteners @ offsets
        squares = offsets * (self.whiteners.swapaxes(1, 2) @ standard)
        shares = squares / np.maximum(squares.sum(axis=1, keepdims=True), 1e-300)
        by_axis = shares.transpose(1, 2, 0) * self._log_density(standard)
        by_axis += self._log_scales.T[:, None] * known[..., None]
        parts = np.zeros((len(codes), *by_axis.shape[1:]))
        np.add.at(parts, self.axes.features, by_axis)
        return parts
