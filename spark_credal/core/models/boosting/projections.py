"""Choosing linear combinations of numbers: differences of close ones, and discriminant axes."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from spark_credal.core.arrays import Floats, Ints, summed_by
from spark_credal.core.data.rows import Rows
from spark_credal.core.models.boosting.encoding import principal_axes
from spark_credal.core.models.boosting.inputs import Projection

_CLIPPED_SHARE = 0.002
_CORRELATED, _MAX_DIFFERENCES = 0.7, 8
_MAX_AXES = 3
_LARGEST = 1e100


def projection_of(features: Ints, raw: Floats, rows: Rows, n_classes: int) -> Projection:
    """From at least two features, their numbers ``[feature, row]``, and these rows' labels."""
    low, high, shifts, centres, scales = np.array([_scaling(x) for x in raw]).T
    identity = Projection(
        features, np.array([low, high]), shifts, centres, scales, np.eye(len(features))
    )
    points, shares = identity.standardised(raw), rows.weights / rows.weights.sum()
    points -= (points @ shares)[:, None]
    covariance = points * shares @ points.T
    sums = summed_by(rows.labels, (points * shares).T, n_classes)
    between = sums.T / np.maximum(np.bincount(rows.labels, shares, n_classes), 1e-300) @ sums
    ridge = (1e-4 + len(features) / len(rows)) * np.eye(len(features))
    whitener = np.linalg.inv(np.linalg.cholesky(covariance + ridge))
    axes = principal_axes(whitener @ between @ whitener.T, min(_MAX_AXES, n_classes - 1))
    return replace(identity, matrix=np.vstack([_differences(covariance), axes @ whitener]).round(6))


def _scaling(x: Floats) -> tuple[float, float, float, float, float]:
    """The bounds, shift, centre and scale. The logarithm is taken if it lessens the skew."""
    x = x[np.abs(x) < _LARGEST]
    low, high = np.quantile(x, [_CLIPPED_SHARE, 1 - _CLIPPED_SHARE]) if len(x) else (0.0, 0.0)
    if low == high:
        return low, high, np.nan, low, 1.0
    x, shift = x.clip(low, high), np.nan
    if low >= 0:
        least = 0.0 if low else float(x[x > 0].min())
        if _skew(logs := np.log(x + least)) < _skew(x):
            x, shift = logs, least
    return low, high, shift, float(x.mean()), float(x.std()) or 1.0


def _skew(x: Floats) -> float:
    return float(abs((((x - x.mean()) / (x.std() or 1)) ** 3).mean()))


def _differences(covariance: Floats) -> Floats:
    """Rows that subtract one number from another that it follows closely."""
    spreads = np.sqrt(covariance.diagonal()) + 1e-12
    first, second = np.triu_indices(len(covariance), 1)
    correlations = (covariance / np.outer(spreads, spreads))[first, second]
    closest = np.argsort(-np.abs(correlations).round(9), kind="stable")[:_MAX_DIFFERENCES]
    closest = closest[np.abs(correlations[closest]) > _CORRELATED]
    unit = np.eye(len(covariance))
    return unit[first[closest]] - np.sign(correlations[closest])[:, None] * unit[second[closest]]
