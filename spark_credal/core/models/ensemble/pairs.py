"""Choosing the pairs of features to count, within a bound on their number and their memory."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from spark_credal.core.arrays import Floats, Ints
from spark_credal.core.counting.information import pairwise_entropies
from spark_credal.core.models.ensemble.binnings import Binning
from spark_credal.core.models.ensemble.joint_counts import JointCounter, Split

MAX_PAIRS = 300
MAX_PAIR_CELLS = 2_000_000

_SCREENED_CELLS = 4_000_000
_SCREENED_BINS = 3

Pair = tuple[int, int]
"""Indices into a list of binnings."""


def choose_pairs(
    binnings: Sequence[Binning], codes: Ints, labels: Ints, weights: Floats
) -> list[Pair]:
    """All pairs if they fit, and else those that these rows show to matter most."""
    if len(binnings) < 2:
        return []
    sizes, k = np.array([len(binning) + 1 for binning in binnings]), binnings[0].counts.shape[1]
    all_cells = k * (sizes.sum() ** 2 - sizes @ sizes) // 2
    if len(binnings) * (len(binnings) - 1) <= 2 * MAX_PAIRS and all_cells <= MAX_PAIR_CELLS:
        return list(combinations(range(len(binnings)), 2))
    first, second = _ranked(binnings, codes, labels, weights)
    cells = k * sizes[first] * sizes[second]
    small = np.flatnonzero(cells <= MAX_PAIR_CELLS // 4)
    kept = small[cells[small].cumsum() <= MAX_PAIR_CELLS][:MAX_PAIRS]
    return sorted(zip(first[kept].tolist(), second[kept].tolist(), strict=True))


def _ranked(
    binnings: Sequence[Binning], codes: Ints, labels: Ints, weights: Floats
) -> tuple[Ints, Ints]:
    """Pairs by their conditional mutual information, times their information about the class.

    Two features that are informative only together score high, and two copies of noise do not.
    """
    coarse = [binning.equal_frequency(_SCREENED_BINS) for binning in binnings]
    order = np.argsort([-binning.information for binning in coarse], kind="stable")
    sizes, classes = np.array([len(coarse[i]) for i in order]), np.unique(labels)
    screened = order[len(classes) * sizes.cumsum() ** 2 <= _SCREENED_CELLS]
    if len(screened) < 2:
        return order[:0], order[:0]
    sizes = sizes[: len(screened)]
    starts = sizes.cumsum() - sizes
    indicators = np.vstack(
        [
            coarse[i].of_code[codes[coarse[i].feature]] == np.arange(len(coarse[i]))[:, None]
            for i in screened
        ]
    )

    within, overall = np.zeros((len(sizes),) * 2), np.zeros((sizes.sum(),) * 2)
    for label in classes:
        own = labels == label
        scaled = indicators[:, own] * np.sqrt(weights[own])
        counts = scaled @ scaled.T
        within += pairwise_entropies(counts, starts, float(weights[own].sum()))
        overall += counts
    dependence = within.diagonal()[:, None] + within.diagonal() - within
    relevance = pairwise_entropies(overall, starts, float(weights.sum())) - within
    score = np.maximum(dependence, 0) * np.maximum(relevance, 0)
    first, second = np.triu_indices(len(sizes), 1)
    best = np.argsort(-score[first, second], kind="stable")
    return screened[first[best]], screened[second[best]]


def pair_counter(
    binnings: Sequence[Binning], pairs: Sequence[Pair], n_classes: int
) -> JointCounter:
    """Counts ``[level, level, class]`` for each pair."""
    splits = [Split.of(binning) for binning in binnings]
    return JointCounter([(splits[i], splits[j]) for i, j in pairs], n_classes)
