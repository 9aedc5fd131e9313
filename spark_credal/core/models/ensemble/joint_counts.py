"""Contingency tables over several features at once, for pairs and for ferns."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from math import prod

import numpy as np

from spark_credal.core.arrays import Floats, Ints, Values
from spark_credal.core.models.ensemble.binnings import Binning

_NO_BRANCH = -(1 << 40)


@dataclass(frozen=True, eq=False)
class Split:
    """Sends each row down one of ``size`` branches, by its code for one feature."""

    feature: int
    branches: Ints
    """By code. A code that leaves the feature out has a branch so negative that any index computed
    from it is negative too."""
    size: int

    @staticmethod
    def of(binning: Binning) -> Split:
        """A branch for each level."""
        branches = np.where(binning.of_code < len(binning), binning.of_code, _NO_BRANCH)
        return Split(binning.feature, branches, len(binning))

    def branch(self, codes: Ints) -> Ints:
        """Each row's branch."""
        return self.branches.take(codes[self.feature])

    def children(self, nodes: Ints, codes: Ints) -> Ints:
        """Each row's node one level down a tree, given its node above."""
        return nodes * self.size + self.branch(codes)


@dataclass(frozen=True)
class JointCounter:
    """Counts a table ``[branch of each split, ..., class]`` for each sequence of splits.

    The tables are in one flat array, so that batches add. A row that has no branch for some split
    is left out of that table.
    """

    splits: Sequence[Sequence[Split]]
    n_classes: int

    @cached_property
    def _shapes(self) -> list[tuple[int, ...]]:
        return [(*(split.size for split in splits), self.n_classes) for splits in self.splits]

    @property
    def size(self) -> int:
        """The length of the flat array."""
        return sum(map(prod, self._shapes))

    def __call__(self, codes: Ints, labels: Ints, weights: Floats) -> Floats:
        # Pairs share their splits, so branches are worth keeping. For ferns that only takes memory.
        every = [split for splits in self.splits for split in splits]
        cached = lru_cache(maxsize=None if len(set(every)) < len(every) else 0)
        branch = cached(lambda split: split.branch(codes))
        class_cells = np.add(labels, 1, dtype=np.intp)  # cell 0 takes the rows that are left out
        last_cells = cached(lambda split: branch(split) * self.n_classes + class_cells)
        amounts = None if (weights == 1).all() else weights
        tables: list[Values] = [np.empty(0)]
        for splits, shape in zip(self.splits, self._shapes, strict=True):
            cells = last_cells(splits[-1]) if splits else class_cells
            for axis, split in enumerate(splits[:-1]):
                offsets = branch(split) * prod(shape[axis + 1 :])
                cells = np.add(offsets, cells, out=offsets)
            if cells.min(initial=0) < 0:
                cells = np.maximum(cells, 0)
            tables.append(np.bincount(cells, amounts, prod(shape) + 1)[1:])
        return np.concatenate(tables)

    def tables(self, flat: Floats) -> list[Floats]:
        """The tables of a flat array. Subtracting a fold may leave counts just below 0."""
        parts = np.split(np.maximum(flat, 0), np.cumsum([prod(s) for s in self._shapes], dtype=int))
        return [part.reshape(shape) for part, shape in zip(parts[:-1], self._shapes, strict=True)]
