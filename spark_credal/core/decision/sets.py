"""From probabilities ``[class, row]`` to the best set that holds the prediction."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache

import numpy as np

from spark_credal.core.arrays import Bools, Floats, Ints, blocks

ALL_SUBSETS_UP_TO = 10
"""With more classes, the search is among the prefixes of three orders."""

_BLOCK_SIZE = 1 << 16


@cache
def _subsets(k: int) -> tuple[Ints, Bools]:
    """Every subset, the smallest first: as bits, and as ``[subset, class]``."""
    masks = np.array(sorted(range(1, 2**k), key=int.bit_count))
    return masks, (masks[:, None] >> np.arange(k) & 1).astype(bool)


@dataclass(frozen=True, eq=False)
class SetSearch:
    """A set earns its size's reward if it holds the truth, and else pays its largest penalty.

    Either way it pays its size's price. Penalties are ``[answer, truth]``, or by row
    ``[answer, truth, row]``.
    """

    rewards: Floats
    prices: Floats

    def __call__(self, posterior: Floats, single: Ints, penalties: Floats) -> tuple[Bools, Floats]:
        """The sets, and their expected worth. A tie goes to the smaller set."""
        k, n = posterior.shape
        if k > ALL_SUBSETS_UP_TO:
            return self._among_prefixes(np.ascontiguousarray(posterior.T), single, penalties)
        subsets, by_row = _subsets(k)[1], penalties.ndim == 3
        payoffs = np.empty(0) if by_row else self._payoffs(penalties[..., None])[..., 0].T
        barred, best, worth = np.where(subsets.T, 0, -np.inf), np.empty(n, int), np.empty(n)
        for rows in blocks(n, _BLOCK_SIZE // len(subsets)):
            if by_row:
                own = self._payoffs(penalties[..., rows])
                worths = np.einsum("skn,kn->ns", own, posterior[:, rows])
            else:
                worths = posterior[:, rows].T @ payoffs
            worths += barred[single[rows]]
            best[rows] = worths.argmax(axis=1)
            worth[rows] = worths[np.arange(len(worths)), best[rows]]
        return subsets[best].T, worth

    def _payoffs(self, penalties: Floats) -> Floats:
        """``[subset, truth, row]``"""
        largest = np.full((1, *penalties.shape[1:]), -np.inf)
        for answer in penalties:  # each class doubles the subsets, in the order of their bits
            largest = np.concatenate([largest, np.maximum(largest, answer)])
        masks, subsets = _subsets(len(penalties))
        sizes = subsets.sum(axis=1)[:, None, None] - 1
        earned = np.where(subsets[..., None], self.rewards[sizes], -largest[masks])
        return earned - self.prices[sizes]

    def _among_prefixes(
        self, posterior: Floats, single: Ints, penalties: Floats
    ) -> tuple[Bools, Floats]:
        """Classes join in order of probability, of risk, and of the cost of missing them."""
        n, k = posterior.shape
        by_row = penalties.ndim == 3
        keys = [-posterior]
        if by_row:
            keys.append(np.einsum("itn,nt->ni", penalties, posterior))
        elif np.ptp(penalties[~np.eye(k, dtype=bool)]):
            keys.append(posterior @ penalties.T)
        if len(keys) > 1:
            keys.append(-posterior * penalties.sum(axis=0).T)
        # No set can earn more than its reward and the largest gain, less its price.
        hopes = np.append((self.rewards - self.prices)[1:] - penalties.min(initial=0), -np.inf)
        sets, best = np.zeros((n, k), dtype=bool), np.full(n, -np.inf)
        for key in keys:
            rows, left, paid = np.arange(n), posterior.copy(), np.full((n, k), -np.inf)
            key[rows, single] = -np.inf
            for reward, price, hope in zip(self.rewards, self.prices, hopes, strict=True):
                joining = np.arange(len(rows)), key.argmin(axis=1)
                key[joining], left[joining] = np.inf, 0
                added = penalties[joining[1], :, rows] if by_row else penalties[joining[1]]
                np.maximum(paid, added, out=paid)
                worth = (1 - left.sum(axis=1)) * reward - np.einsum("nk,nk->n", left, paid) - price
                better = worth > best[rows]
                best[rows[better]], sets[rows[better]] = worth[better], key[better] == np.inf
                if not (hopeful := best[rows] < hope).any():
                    break
                rows, key, left, paid = rows[hopeful], key[hopeful], left[hopeful], paid[hopeful]
        return sets.T, best
