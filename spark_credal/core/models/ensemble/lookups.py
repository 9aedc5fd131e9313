"""Scoring a Bayesian network by lookup: a term for each value, and one for each linked pair."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from spark_credal.core.arrays import Floats, Ints, blocks, softmax
from spark_credal.core.binning.counts import Counts
from spark_credal.core.caching import PicklesFieldsOnly
from spark_credal.core.models.ensemble.binnings import Binning
from spark_credal.core.models.factors import Factors

_BLOCK_SCORES = 4_096
_FEW_SCORES = 32
"""Up to this many rows times classes, the number of NumPy calls matters more than the cache."""


class Link(NamedTuple):
    """An edge of a network, with what it adds to the score for each pair of levels."""

    parent: Binning
    child: Binning
    terms: Floats
    """``[parent's level, child's level, class]``"""


@dataclass(frozen=True, eq=False)
class Links:
    """The edges of a network in one lookup table, sorted by parent."""

    level_of_code: Ints
    """By stacked code: a feature's start in the table of counts, plus its code."""
    parents: Ints
    children: Ints
    starts: Ints
    strides: Ints
    table: Floats
    averaged: bool
    """Each parent's links make a model, and the models' probabilities are averaged."""

    @staticmethod
    def of(counts: Counts, links: Sequence[Link], averaged: bool) -> Links | None:
        if not links:
            return None
        links = sorted(links, key=lambda link: link.parent.feature)
        level_of_code = np.zeros(len(counts.table), dtype=int)
        for binning in {binning for link in links for binning in link[:2]}:
            start = counts.starts[binning.feature]
            level_of_code[start : start + len(binning.of_code)] = binning.of_code
        heights, widths = np.array([link.terms.shape[:2] for link in links]).T + 1
        stops, k = (heights * widths).cumsum(), len(counts.classes)
        starts, table = stops - heights * widths, np.zeros((stops[-1], k))
        for link, start, stop, width in zip(links, starts, stops, widths, strict=True):
            table[start:stop].reshape(-1, int(width), k)[:-1, :-1] = link.terms
        parents, children = np.array([(a.feature, b.feature) for a, b, _ in links]).T
        return Links(level_of_code, parents, children, starts, widths, table, averaged)

    @cached_property
    def _family_starts(self) -> Ints:
        return np.unique(self.parents, return_index=True)[1]

    @cached_property
    def _families(self) -> list[slice]:
        """The links of each parent."""
        bounds = [*self._family_starts.tolist(), len(self.parents)]
        return [slice(start, stop) for start, stop in pairwise(bounds)]

    def _indices(self, stacked_codes: Ints) -> Ints:
        """Where the terms are in the table: ``[link, row]``."""
        levels = self.level_of_code.take(stacked_codes)
        indices = levels.take(self.parents, axis=0)
        indices *= self.strides[:, None]
        indices += levels.take(self.children, axis=0)
        indices += self.starts[:, None]
        return indices

    def _family_sums(self, indices: Ints) -> Floats:
        """``[parent, row, class]``. A batch goes parent by parent, to stay in the cache."""
        if indices.shape[1] * self.table.shape[1] <= _FEW_SCORES:
            return np.add.reduceat(self.table.take(indices, axis=0), self._family_starts)
        return np.array([self.table.take(indices[f], axis=0).sum(axis=0) for f in self._families])

    def score(self, stacked_codes: Ints) -> Floats:
        """What the links add to the log likelihoods: ``[row, class]``."""
        sums = self._family_sums(self._indices(stacked_codes))
        if not self.averaged:
            return sums.sum(axis=0)
        top = sums.max(axis=0)
        sums -= top
        return top + np.log(np.exp(sums, out=sums).sum(axis=0) / len(sums))

    def parts(self, stacked_codes: Ints) -> Floats:
        """Each link's term goes half to each end. Averaged, a parent counts by its share."""
        indices = self._indices(stacked_codes)
        sums = self._family_sums(indices)
        shares = softmax(sums) if self.averaged else np.ones_like(sums)
        rest = self.score(stacked_codes) - (shares * sums).sum(axis=0)
        parts = np.zeros((len(stacked_codes), *rest.shape))
        for family, total, share in zip(self._families, sums, shares, strict=True):
            parts[self.children[family]] += share * self.table.take(indices[family], axis=0) / 2
            parts[self.parents[family.start]] += share * (total / 2 + rest)
        return parts


@dataclass(frozen=True, eq=False)
class Network(PicklesFieldsOnly):
    """A base model with a factor for each feature, as in naive Bayes, and optional links."""

    starts: Ints
    table: Floats
    """Log factors ``[code, class]``, in the layout of the table of counts."""
    links: Links | None = None

    @cached_property
    def _factors(self) -> Factors:
        return Factors(self.starts, self.table, np.zeros(self.table.shape[1]))

    def score(self, codes: Ints) -> Floats:
        """Log likelihoods ``[row, class]``."""
        scores = self._factors.score_by_row(codes)
        if self.links:
            for rows in blocks(len(scores), max(_BLOCK_SCORES // scores.shape[1], 32)):
                scores[rows] += self.links.score(codes[:, rows] + self.starts[:, None])
        return scores

    def parts(self, codes: Ints) -> Floats:
        """The score by feature: ``[feature, row, class]``."""
        parts = self._factors.terms(codes)
        return parts + self.links.parts(codes + self.starts[:, None]) if self.links else parts
