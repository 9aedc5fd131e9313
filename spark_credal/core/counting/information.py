"""Entropy and mutual information from tables of counts.

Results are totals in bits: the number of rows times the usual figure for one row.
"""

import numpy as np

from spark_credal.core.arrays import Floats, Ints

_MILLER_MADOW = 1 / (2 * np.log(2))
"""The bits by which each occupied cell biases an entropy downward."""


def _x_log_x(x: Floats) -> Floats:
    terms = np.log2(np.maximum(x, 1e-300))
    terms *= x
    return terms


def entropy(counts: Floats) -> Floats:
    """The plug-in entropy of the first axis, for each index of the other axes."""
    return _x_log_x(counts.sum(axis=0)) - _x_log_x(counts).sum(axis=0)


def mutual_information(counts: Floats) -> float:
    """Between the first two axes, conditional on any further axis.

    Half a bit is subtracted for each cell that chance would fill, so that a feature gains nothing
    from having many values. A twentieth of the plug-in estimate remains, to rank weak features.
    """
    first, second = counts.sum(axis=1), counts.sum(axis=0)
    bits = entropy(second).sum() - entropy(counts.swapaxes(0, 1)).sum()
    expected = first[:, None] * second / np.maximum(second.sum(axis=0), 1e-300)
    return float(max(bits - np.minimum(expected, 1).sum() / 2, bits / 20, 0))


def pairwise_entropies(counts: Floats, starts: Ints, total: float) -> Floats:
    """The joint entropy of every pair of features at once, with the Miller-Madow correction.

    ``counts`` is ``[value, value]`` over the values of all features, which begin at ``starts``.
    """
    cells = _x_log_x(counts) - np.minimum(counts, 1) * _MILLER_MADOW
    by_pair = np.add.reduceat(np.add.reduceat(cells, starts), starts, axis=1, dtype=float)
    return total * np.log2(total) - _MILLER_MADOW - by_pair


def explained_share(table: Floats, units: Floats) -> float:
    """The share of the class entropy that a feature explains, from weights ``[value, class]``.

    ``units`` are the weights of one row of each class. Each row is predicted from the other rows
    with its value, so an identifier explains nothing.
    """
    values, labels = np.nonzero(table)  # a large table is mostly zeros
    counts = table[values, labels] / units[labels]
    totals, own = np.bincount(labels, counts), np.minimum(counts, 1)
    others, k = np.bincount(values, counts)[values] - own, np.count_nonzero(totals)
    gains = np.log2(((counts - own) * totals.sum() / totals[labels] + k) / (others + k))
    return max(float(counts @ gains / (entropy(totals) or 1)), 0.0)
