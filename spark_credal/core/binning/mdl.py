"""Fayyad and Irani's discretisation by minimum description length, as Weka applies it."""

import math

import numpy as np

from spark_credal.core.arrays import Floats
from spark_credal.core.counting.information import entropy

_ENTROPY_TIE = 1e-13


def mdl_splits(counts: Floats) -> list[int]:
    """The indices of the values that start a new bin, given counts ``[sorted value, class]``."""
    cumulative = np.zeros((counts.shape[1], len(counts) + 1))
    np.cumsum(counts.T, axis=1, out=cumulative[:, 1:])
    splits = []
    segments = [(0, len(counts))]
    while segments:
        start, stop = segments.pop()
        if stop - start > 1 and (offset := _best_split(cumulative[:, start : stop + 1])):
            splits.append(start + offset)
            segments += [(start, start + offset), (start + offset, stop)]
    return sorted(splits)


def _best_split(cumulative: Floats) -> int | None:
    cumulative = cumulative[cumulative[:, -1] > cumulative[:, 0]]
    left, right = cumulative - cumulative[:, :1], cumulative[:, -1:] - cumulative
    k, n = len(cumulative), float(left[:, -1].sum())
    if k < 2 or n < 2:
        return None
    left_bits, right_bits = entropy(left), entropy(right)
    entropies = (left_bits + right_bits)[1:-1] / n
    best = int((entropies <= entropies.min() + _ENTROPY_TIE).argmax()) + 1
    before = left_bits[-1] / n
    gain = before - entropies[best - 1]
    halves = sum(
        np.count_nonzero(half) * bits / half.sum()
        for half, bits in ((left[:, best], left_bits[best]), (right[:, best], right_bits[best]))
    )
    threshold = (math.log2(n - 1) + math.log2(3**k - 2) - (k * before - halves)) / n
    return best if gain > max(threshold, 0) else None
