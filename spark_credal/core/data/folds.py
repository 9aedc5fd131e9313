"""Assigning rows, groups and repeated observations to folds."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from spark_credal.core.arrays import Floats, Ints


def stratified_folds(labels: Ints, groups: Ints | None, n_folds: int, seed: Sequence[int]) -> Ints:
    """Each row's fold. The counts of a class in any two folds differ by one at most.

    With ``groups``, whole groups are assigned, each as the class of its first row.
    """
    if groups is not None:
        return GroupFolds.of(labels, groups, n_folds, seed)(groups)
    shuffled = np.random.default_rng(seed).permutation(len(labels))
    folds = np.empty(len(labels), dtype=int)
    folds[shuffled[np.argsort(labels[shuffled], kind="stable")]] = np.arange(len(labels)) % n_folds
    return folds


@dataclass(frozen=True)
class GroupFolds:
    """Stratified folds of whole groups, which extend to groups that were not seen."""

    groups: Ints
    """Distinct and sorted."""
    folds: Ints

    @staticmethod
    def of(labels: Ints, groups: Ints, n_folds: int, seed: Sequence[int]) -> GroupFolds:
        """From the label and the group of each row."""
        distinct, firsts = np.unique(groups, return_index=True)
        return GroupFolds(distinct, stratified_folds(labels[firsts], None, n_folds, seed))

    def __call__(self, groups: Ints) -> Ints:
        """The fold of each of these groups. An unseen one gets that of a neighbour."""
        return self.folds.take(self.groups.searchsorted(groups), mode="clip")


def observations_in_fold(observations: Floats, n_folds: int, fold: int) -> Floats:
    """How many of each row's observations are in ``fold``, when all go to the folds in turn.

    The folds are stratified if the rows are sorted by class.
    """
    return np.diff((np.append(0, observations.cumsum()) + fold) // n_folds)
