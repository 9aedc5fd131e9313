"""Ridge logistic regression on a design that is known only by its products."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable

import numpy as np

from spark_credal.core.arrays import Floats, Ints

_MAX_STEPS = 60
_MEMORY = 5
_TOLERANCE = 1e-3
"""The search ends when a step lowers the objective by less than this share."""
_MAX_HALVINGS = 20

_Product = Callable[[Floats], Floats]


def fit_logistic(
    forward: _Product, backward: _Product, offset: Floats, labels: Ints, weights: Floats
) -> Floats:
    """The ``b`` of least weighted log loss of ``forward(b) + offset``, plus ``|b|**2 / 2``.

    ``backward`` is the transpose of ``forward``, which gives ``[row, class]``. This is L-BFGS.
    SciPy's would need doubles, and a product for each step length that it tries.
    """
    rows, weights = np.arange(len(labels)), weights.astype(np.float32)

    def loss_at(scores: Floats) -> tuple[float, Floats]:
        odds = scores - scores.max(axis=1, keepdims=True)
        own = odds[rows, labels]
        totals = np.exp(odds, out=odds).sum(axis=1)
        odds *= (weights / totals)[:, None]
        odds[rows, labels] -= weights
        return float((weights * (np.log(totals) - own)).sum(dtype=float)), odds

    scores = np.tile(offset.astype(np.float32), (len(labels), 1))
    loss, residuals = loss_at(scores)
    gradient = backward(residuals)
    point = np.zeros_like(gradient)
    history: deque[tuple[Floats, Floats, float]] = deque(maxlen=_MEMORY)
    for _ in range(_MAX_STEPS):
        step = _direction(gradient, history)
        change = forward(step)
        for _ in range(_MAX_HALVINGS):
            moved = point + step
            lower, residuals = loss_at(scores + change)
            lower += _dot(moved, moved) / 2
            if lower < loss + 1e-4 * _dot(gradient, step):
                break
            step /= 2
            change /= 2
        else:
            break
        point, gain, loss = moved, loss - lower, lower
        if len(history) == _MEMORY and gain < _TOLERANCE * loss:
            break
        scores += change
        previous, gradient = gradient, backward(residuals) + point
        difference = gradient - previous
        if (curvature := _dot(step, difference)) <= 0:
            break
        history.append((step, difference, curvature))
    return point


def _dot(a: Floats, b: Floats) -> float:
    # BLAS would round differently with each number of threads.
    return float(np.einsum("ij,ij->", a, b))


def _direction(gradient: Floats, history: deque[tuple[Floats, Floats, float]]) -> Floats:
    """The two-loop recursion."""
    direction, amounts = -gradient, []
    if not history:
        return direction * (10 / max(_dot(gradient, gradient) ** 0.5, 10))
    for step, difference, curvature in reversed(history):
        amounts.append(_dot(step, direction) / curvature)
        direction -= amounts[-1] * difference
    _, difference, curvature = history[-1]
    direction *= curvature / _dot(difference, difference)
    for (step, difference, curvature), amount in zip(history, reversed(amounts), strict=True):
        direction += (amount - _dot(difference, direction) / curvature) * step
    return direction
