"""Decision trees as plain arrays, scored by table lookup.

Each leaf of a tree is a bit. For each input and bin, a table holds every tree's mask of the leaves
that remain possible. The lowest bit that survives all inputs is the row's leaf. This is the idea of
QuickScorer (Lucchese and others, 2015).
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from spark_credal.core.arrays import Floats, Ints, blocks
from spark_credal.core.binning.search import Locator
from spark_credal.core.caching import PicklesFieldsOnly

MAX_LEAVES = 31
"""So that a mask is a positive 32-bit integer."""

_MASKS_AT_ONCE, _STEPS_AT_ONCE = 1 << 15, 1 << 19
_FEW_ROWS = 8
_EXPONENT_BIAS, _MANTISSA_BITS = 127, 23


class _Masks(NamedTuple):
    inputs: list[int]
    locators: list[Locator]
    starts: Ints
    table: Ints
    """``[bin, tree]``, with the bins of all inputs stacked. Each input's last is for NaN."""


@dataclass(frozen=True, eq=False)
class Trees(PicklesFieldsOnly):
    """Equally many trees for each output, one output after another. Leaves go from left to right.

    The first five fields have an entry for each split.
    """

    trees: Ints
    inputs: Ints
    thresholds: Floats
    """A value up to this goes left."""
    missing_left: Ints
    spans: Ints
    """``[split, 3]``: its first leaf, the first on its right side, and the one after its last."""
    leaves: Floats
    """``[tree, leaf]``"""
    covers: Floats
    """The weight of the training rows in each leaf."""
    n_outputs: int

    def score(self, values: Floats) -> Floats:
        """From inputs ``[input, row]`` to ``[row, output]``."""
        bins, scores = self._bins(values), np.empty((values.shape[1], self.n_outputs))
        for rows in blocks(len(scores), _MASKS_AT_ONCE // len(self.leaves) + 1):
            found = self.leaves.take(self._leaves_of(bins[:, rows]), mode="clip")
            scores[rows] = found.reshape(len(found), *self._by_output).sum(axis=2)
        return scores

    @cached_property
    def mean(self) -> Floats:
        """The score before any input is known."""
        return (
            self._mean_of(np.arange(len(self.leaves)), 0, MAX_LEAVES)
            .reshape(self._by_output)
            .sum(axis=1)
        )

    def parts(self, values: Floats) -> Floats:
        """The score less ``mean``, as ``[input, row, output]``.

        Each split on a row's path is credited with the change of the mean leaf, as by Saabas.
        """
        (cells, changes), bins = self._paths, self._bins(values)
        size = len(values) * self.n_outputs
        parts = np.empty((values.shape[1], size))
        for rows in blocks(len(parts), _STEPS_AT_ONCE * MAX_LEAVES // cells.size + 1):
            leaves = self._leaves_of(bins[:, rows])
            where = cells.take(leaves, axis=0) + size * np.arange(len(leaves))[:, None, None]
            sums = np.bincount(where.ravel(), changes.take(leaves, 0).ravel(), size * len(leaves))
            parts[rows] = sums.reshape(-1, size)
        return parts.reshape(-1, len(values), self.n_outputs).swapaxes(0, 1)

    @property
    def _by_output(self) -> tuple[int, int]:
        return self.n_outputs, len(self.leaves) // self.n_outputs

    def _bins(self, values: Floats) -> Ints:
        """The rows of the table of masks, ``[input, row]``."""
        inputs, locators, starts, _ = self._masks
        bins = [locate(values[i]) for i, locate in zip(inputs, locators, strict=True)]
        return np.array(bins) + starts[:, None]

    def _leaves_of(self, bins: Ints) -> Ints:
        """``[row, tree]``, as indices into the flat leaves."""
        table = self._masks.table
        if bins.shape[1] <= _FEW_ROWS:
            masks = np.bitwise_and.reduce(table.take(bins, axis=0))
        else:
            masks = table.take(bins[0], axis=0)
            scratch = np.empty_like(masks)
            for own in bins[1:]:
                masks &= table.take(own, axis=0, out=scratch, mode="clip")
        masks &= -masks
        # As a float, a power of two has its position in the exponent.
        exponents = masks.astype(np.float32).view(np.int32)
        exponents >>= _MANTISSA_BITS
        return exponents + self._first_leaves

    @cached_property
    def _first_leaves(self) -> Ints:
        return np.arange(len(self.leaves)) * MAX_LEAVES - _EXPONENT_BIAS

    @cached_property
    def _masks(self) -> _Masks:
        first, middle, _ = self.spans.T.astype(np.int64)
        going_right = ~((1 << middle) - (1 << first)).astype(np.int32)
        inputs, locators, tables = np.unique(self.inputs).tolist() or [0], [], []
        for i in inputs:
            own = np.flatnonzero(self.inputs == i)
            ordered, missing = own[self.thresholds[own] < np.inf], own[self.missing_left[own] == 0]
            cuts, ranks = np.unique(self.thresholds[ordered], return_inverse=True)
            table = np.full((len(cuts) + 2, len(self.leaves)), -1, np.int32)
            np.bitwise_and.at(table, (ranks + 1, self.trees[ordered]), going_right[ordered])
            table[:-1] = np.bitwise_and.accumulate(table[:-1])
            np.bitwise_and.at(table[-1], self.trees[missing], going_right[missing])
            locators.append(Locator(cuts))
            tables.append(table)
        starts = np.cumsum([0, *map(len, tables[:-1])])
        return _Masks(inputs, locators, starts, np.concatenate(tables))

    def _mean_of(self, trees: Ints, first: Ints | int, stop: Ints | int) -> Floats:
        """The mean of a run of leaves in each of these trees."""
        leaf = np.arange(MAX_LEAVES)[:, None]
        covers = self.covers[trees].T * ((first <= leaf) & (leaf < stop))
        return (covers * self.leaves[trees].T).sum(axis=0) / covers.sum(axis=0)

    @cached_property
    def _paths(self) -> tuple[Ints, Floats]:
        """``[flat leaf, step]``: the input and output that a step is credited to, and how much."""
        first, middle, stop = self.spans.T
        above, left, right = (
            self._mean_of(self.trees, *span)
            for span in ((first, stop), (first, middle), (middle, stop))
        )
        leaf = np.arange(MAX_LEAVES)
        split, leaf = np.nonzero((first[:, None] <= leaf) & (leaf < stop[:, None]))
        change = np.where(leaf < middle[split], left[split], right[split]) - above[split]
        tree = self.trees[split]
        order = np.argsort(flat := tree * MAX_LEAVES + leaf, kind="stable")
        flat = flat[order]
        step = np.arange(len(flat)) - flat.searchsorted(flat)
        cells = np.zeros((self.leaves.size, step.max(initial=0) + 1), dtype=np.intp)
        changes = np.zeros(cells.shape)
        cells[flat, step] = (self.inputs[split] * self.n_outputs + tree // self._by_output[1])[
            order
        ]
        changes[flat, step] = change[order]
        return cells, changes
