"""Random ferns: tables of counts over many features at once, for interactions beyond pairs.

A fern is a tree with the same split in every node of a level, so it is counted like any table, in
one pass. Only its splits are chosen from rows in memory.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from spark_credal.core.arrays import Floats, Ints, blocks
from spark_credal.core.caching import PicklesFieldsOnly
from spark_credal.core.models.ensemble.binnings import Binning
from spark_credal.core.models.ensemble.joint_counts import Split

N_FERNS = 16

_MAX_CELLS = 1 << 16
_LEAVES_PER_ROW = 8
_CANDIDATES = 3
_REUSE_FACTOR = 0.3
_FLOOR = 0.03
"""Added to each ratio of probabilities, so that no one fern can veto a class."""
_FEW_ROWS = 256
"""Up to this many rows, the number of NumPy calls matters more than the passes over memory."""
_BLOCK_ROWS = 8_192


def _random_split(binning: Binning, rng: np.random.Generator) -> Split:
    """By category, or by whether a number lies above a random quantile."""
    if binning.n_ordered > 2:
        below = binning.counts[: binning.n_ordered].sum(axis=1).cumsum()
        last = np.abs(below[:-1] - rng.uniform(0.05, 0.95) * below[-1]).argmin()
        binning = binning.merged((np.arange(binning.n_ordered) > last).astype(int))
    return Split.of(binning)


def grow_ferns(
    binnings: Sequence[Binning],
    prior: Floats,
    codes: Ints,
    labels: Ints,
    weights: Floats,
    own: Floats,
    seed: int,
) -> list[list[Split]]:
    """The splits of each fern: each the best of a few, drawn in favour of informative features.

    ``own`` is the weight of one observation of each row, which is left out when predicting it.
    """
    if not binnings:
        return []
    rng = np.random.default_rng(seed)
    preference = np.array([binning.equal_frequency(8).information for binning in binnings])
    preference = np.sqrt(preference + 0.02 * preference.max() + 1e-9)
    max_leaves = min(_LEAVES_PER_ROW * float(binnings[0].counts.sum()), _MAX_CELLS / len(prior))
    sizes = np.array([len(v) - max(v.n_ordered - 2, 0) for v in binnings])

    def evaluate(split: Split, nodes: Ints, probabilities: Floats) -> tuple[Ints, Floats]:
        """The rows' new nodes, and the leave-one-out probability of each row's class there."""
        nodes = pd.factorize(np.maximum(split.children(nodes, codes), -1))[0]
        cells = nodes * len(prior) + labels
        same_class, any_class = (
            np.maximum(np.bincount(x, weights).take(x) - own, 0) for x in (cells, nodes)
        )
        return nodes, (same_class + probabilities) / (any_class + 1)

    def splits() -> Iterator[Split]:
        nodes: Ints = np.zeros(len(labels), dtype=np.int64)
        probabilities, odds, n_leaves = prior[labels], preference.copy(), 1
        while len(eligible := np.flatnonzero((odds > 0) & (sizes * n_leaves <= max_leaves))):
            drawn = eligible[np.argsort(rng.exponential(1 / odds[eligible]))[:_CANDIDATES]].tolist()
            candidates = [_random_split(binnings[i], rng) for i in drawn]
            outcomes = [evaluate(split, nodes, probabilities) for split in candidates]
            best = np.argmax([np.round(weights @ np.log(p), 6) for _, p in outcomes])
            (nodes, probabilities), n_leaves = outcomes[best], n_leaves * candidates[best].size
            odds[drawn[best]] *= _REUSE_FACTOR * (binnings[drawn[best]].n_ordered > 2)
            yield candidates[best]

    return [list(splits()) for _ in range(N_FERNS)]


@dataclass(frozen=True, eq=False)
class Fern:
    """A sequence of splits, and the score of every node that they lead to."""

    splits: list[Split]
    tables: list[Floats]
    """log P(class | node) / P(class) as ``[node, class]``, at the root and after each split."""

    @staticmethod
    def of(splits: list[Split], leaf_counts: Floats, prior: Floats) -> Fern:
        """Each node's estimate is shrunk toward that of the node above it."""
        estimates = [prior[None]]
        for split in splits:
            above = estimates[-1].repeat(split.size, axis=0)
            counts = leaf_counts.reshape(len(above), -1, len(prior)).sum(axis=1)
            estimates.append((counts + above) / (counts.sum(axis=1, keepdims=True) + 1))
        return Fern(splits, [np.log((p / prior + _FLOOR) / (1 + _FLOOR)) for p in estimates])

    def steps(self, codes: Ints) -> Iterator[tuple[int, Floats]]:
        """Each split's feature, and what it adds. A row stops where it has no branch."""
        nodes: Ints = np.zeros(codes.shape[1], dtype=np.int64)
        before = self.tables[0]
        for split, table in zip(self.splits, self.tables[1:], strict=True):
            nodes = split.children(nodes, codes)
            after = np.where(nodes[:, None] < 0, before, table.take(nodes, axis=0, mode="clip"))
            yield split.feature, after - before
            before = after


class _PackedFerns:
    """All ferns in flat arrays, so that scoring takes a few NumPy calls however many splits.

    A row's leaf is the sum of one offset for each split: its branch times the split's stride, which
    is the number of leaves below each branch. Shallow ferns are padded with splits that add 0.
    """

    def __init__(self, ferns: Sequence[Fern]) -> None:
        depth = max(1, *(len(fern.splits) for fern in ferns))
        self._features = np.zeros((depth, len(ferns)), dtype=np.intp)
        self._starts = np.full((depth, len(ferns)), -1)
        self._strides = np.ones((depth + 1, len(ferns)), dtype=np.intp)
        self._first_nodes = np.zeros((depth + 1, len(ferns)), dtype=np.intp)
        offsets, n_offsets, n_nodes = [], 0, 0
        for i, fern in enumerate(ferns):
            for level, table in enumerate(fern.tables):
                self._strides[level, i] = len(fern.tables[-1]) // len(table)
                self._first_nodes[level:, i] = n_nodes
                n_nodes += len(table)
            for level, split in enumerate(fern.splits):
                self._features[level, i], self._starts[level, i] = split.feature, n_offsets
                offsets.append(split.branches * self._strides[level + 1, i])
                n_offsets += len(split.branches)
        # Padding reads at or past the final 0, to which ``take`` clips it.
        self._starts[self._starts < 0] = n_offsets
        self._offsets = np.concatenate([*offsets, [0]])
        self._table: Floats = np.concatenate([table for fern in ferns for table in fern.tables])

    def total(self, codes: Ints) -> Floats:
        """The sum of the ferns' scores, ``[row, class]``."""
        if codes.shape[1] <= _FEW_ROWS:
            return self._table.take(self._nodes(codes), axis=0).sum(axis=0)
        total = np.zeros((codes.shape[1], self._table.shape[1]))
        for rows in blocks(len(total), _BLOCK_ROWS):
            for nodes in self._nodes(codes[:, rows]):
                total[rows] += self._table.take(nodes, axis=0)
        return total

    def _nodes(self, codes: Ints) -> Ints:
        """Each row's last node in each fern, as ``[fern, row]`` indices into the table."""
        leaves = self._leaves(codes.astype(np.intp))
        nodes = leaves + self._first_nodes[-1, :, None]
        if leaves.min(initial=0) < 0:
            # These rows stop above the first split for which they have no branch.
            fern, row = np.nonzero(leaves < 0)
            indices = codes[self._features[:, fern], row] + self._starts[:, fern]
            partial_sums = self._offsets.take(indices, mode="clip").cumsum(axis=0)
            level = (partial_sums >= 0).sum(axis=0)
            node = partial_sums.max(axis=0, initial=0) // self._strides[level, fern]
            nodes[fern, row] = self._first_nodes[level, fern] + node
        return nodes

    def _leaves(self, codes: Ints) -> Ints:
        """``[fern, row]``, negative where a split has no branch for the row."""
        if codes.shape[1] <= _FEW_ROWS:
            indices = codes.take(self._features, axis=0) + self._starts[..., None]
            return self._offsets.take(indices, mode="clip").sum(axis=0)
        leaves = np.zeros((self._features.shape[1], codes.shape[1]), dtype=np.intp)
        for level, fern in np.argwhere(self._starts < len(self._offsets) - 1).tolist():
            offsets = self._offsets[self._starts[level, fern] :]
            leaves[fern] += offsets.take(codes[self._features[level, fern]])
        return leaves


@dataclass(frozen=True, eq=False)
class Ferns(PicklesFieldsOnly):
    """A base model whose score is the mean over its ferns."""

    ferns: list[Fern]
    n_classes: int

    @cached_property
    def _packed(self) -> _PackedFerns:
        return _PackedFerns(self.ferns)

    def score(self, codes: Ints) -> Floats:
        """Log likelihoods ``[row, class]``."""
        if not self.ferns:
            return np.zeros((codes.shape[1], self.n_classes))
        return self._packed.total(codes) / len(self.ferns)

    def parts(self, codes: Ints) -> Floats:
        """The score by feature: ``[feature, row, class]``."""
        parts = np.zeros((*codes.shape, self.n_classes))
        for fern in self.ferns:
            for feature, step in fern.steps(codes):
                parts[feature] += step / len(self.ferns)
        return parts
