"""Array aliases and arithmetic in log space.

Arrays with a value for each class and row are class-major, ``[class, row]``: NumPy reduces over a
short leading axis many times faster than over a short trailing one.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Values = NDArray[Any]

TIE = 1e-10
"""Scores this close, relatively, are equal. In log space it is a difference."""

_UNDERFLOW = -600.0


def log(values: Floats) -> Floats:
    """The natural logarithm, with log 0 = -inf and no warning."""
    with np.errstate(divide="ignore"):
        return np.log(values)


def softmax(scores: Floats) -> Floats:
    """Probabilities from log scores."""
    odds = np.exp(scores - scores.max(axis=0))
    return odds / odds.sum(axis=0)


def log_matmul(matrix: Floats, scores: Floats) -> Floats:
    """``log(matrix @ exp(scores))``, also where scores lie too far apart for ``exp``."""
    top = scores.max(axis=0)
    top[top == -np.inf] = 0
    shifted = scores - top
    result = log(matrix @ np.exp(shifted))
    if result.min(initial=0) >= _UNDERFLOW:
        return result + top
    underflowed = np.flatnonzero((result < _UNDERFLOW).any(axis=0))
    underflowed = underflowed[
        ((shifted[:, underflowed] < _UNDERFLOW) & np.isfinite(shifted[:, underflowed])).any(axis=0)
    ]
    for i in np.flatnonzero((result[:, underflowed] < _UNDERFLOW).any(axis=1)):
        rows = underflowed[result[i, underflowed] < _UNDERFLOW]
        result[i, rows] = np.logaddexp.reduce(log(matrix[i])[:, None] + shifted[:, rows])
    return result + top


def first_least(scores: Floats) -> Ints:
    """For each row, the first class whose score ties with the lowest."""
    return (scores <= scores.min(axis=0) + TIE).argmax(axis=0)


def summed_by(groups: Ints, table: Floats, n_groups: int) -> Floats:
    """The rows of a table, added up by their group."""
    k = table.shape[1]
    indices = (groups[:, None].astype(np.intp) * k + np.arange(k)).ravel()
    return (
        np.bincount(indices, table.ravel(), n_groups * k).reshape(-1, k).astype(float, copy=False)
    )


def blocks(n: int, step: int) -> list[slice]:
    """Slices that cover ``range(n)``. There is one even for no rows."""
    return [slice(i, i + step) for i in range(0, max(n, 1), step)]
