"""The single class of least expected cost."""

import numpy as np

from spark_credal.core.arrays import TIE, Bools, Floats, Ints, first_least, log_matmul
from spark_credal.core.data.costs import Amounts, CostModel


def least_risk(scores: Floats, cost: Floats, among: Bools | None = None) -> Ints:
    """For each row the first class of least expected cost, given log joint probabilities."""
    risk = log_matmul(cost, scores)
    return first_least(risk if among is None else np.where(among, risk, np.inf))


def risks(posterior: Floats, matrices: Floats) -> Floats:
    """The expected cost of each answer ``[class, row]``, under one matrix or one for each row."""
    if matrices.ndim == 2:
        return matrices @ posterior
    return np.einsum("itn,tn->in", matrices, posterior)


def cheapest_class(posterior: Floats, costs: CostModel, amounts: Amounts) -> Ints:
    """As ``least_risk``, for costs that may differ by row or be gains, which have no logarithm."""
    excess = risks(posterior, costs.excess(amounts))
    least = excess.min(axis=0)
    return (excess <= least + TIE * np.abs(least)).argmax(axis=0)
