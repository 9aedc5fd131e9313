"""Zaffalon's credal dominance: one class beats another under every prior of the model.

Interval dominance lets each bound take its own worst prior. Here the two classes share the ``s``
hidden rows, so fewer classes survive.
"""

from collections.abc import Callable

import numpy as np

from spark_credal.core.arrays import TIE, Bools, Floats, Ints, blocks, log
from spark_credal.core.binning.counts import CountBounds, CountLookup
from spark_credal.core.models.estimates import contaminated
from spark_credal.core.models.factors import bounds_for

_GOLDEN = (5**0.5 - 1) / 2
_STEPS = 30
_EDGE = 1e-13
_BLOCK_SIZE = 1 << 15

Curve = Callable[[Floats | float], Floats]


class CredalDominance:
    """Tests pairs of classes for credal dominance."""

    def __init__(self, lookup: CountLookup, s: float, epsilon: float) -> None:
        self._counts, self._lookup, self._s, self._epsilon = lookup.counts, lookup, s, epsilon

    def dominated_by(self, codes: Ints, kept: Bools, lower: Floats) -> Ints:
        """For each class that intervals have ``kept``, one that dominates it, or else -1."""
        dominated_by = np.full(kept.shape, -1)
        contested = np.flatnonzero(kept.sum(axis=0, dtype=np.int16) > 1)
        count_bounds, places = bounds_for(self._lookup, codes[:, contested])
        step = _BLOCK_SIZE // len(codes) + 1
        unbeaten = kept[:, contested]
        # A class whose lower bound is 0 rules out none.
        able = unbeaten & np.isfinite(lower[:, contested])
        for strong in np.flatnonzero(able.any(axis=1)).tolist():
            open_pairs = unbeaten & able[strong]
            open_pairs[strong] = False
            pairs = np.argwhere(open_pairs)
            for weak, rows in (pairs[part].T for part in blocks(len(pairs), step)):
                beaten = self._beats(count_bounds, places[:, rows], strong, weak)
                unbeaten[weak[beaten], rows[beaten]] = False
                dominated_by[weak[beaten], contested[rows[beaten]]] = strong
        return dominated_by

    def _beats(self, count_bounds: CountBounds, places: Ints, strong: int, weak: Ints) -> Bools:
        """Three points of the convex curve settle upper pairs, and only the others are searched."""
        first, middle, last = map(
            self._log_ratio(count_bounds, places, strong, weak), (_EDGE, 0.5, 1 - _EDGE)
        )
        beaten = (first > TIE) & (middle > TIE) & (last > TIE)
        if len(unsure := np.flatnonzero(beaten & (2 * middle <= np.maximum(first, last) + TIE))):
            curve = self._log_ratio(count_bounds, places[:, unsure], strong, weak[unsure])
            beaten[unsure] = _minimum(curve, len(unsure)) > TIE
        return beaten

    def _log_ratio(self, count_bounds: CountBounds, places: Ints, strong: int, weak: Ints) -> Curve:
        """The log ratio of the joint probabilities, by ``weak``'s share of the hidden rows."""
        n = self._counts.class_totals
        lower, own_totals = (
            count_bounds.lower[places, strong],
            count_bounds.totals[places, strong],
        )
        upper, totals = (
            count_bounds.upper[places, weak],
            count_bounds.totals[places, weak],
        )
        n_values, used = (
            count_bounds.n_values[places, 0],
            ~count_bounds.ignored[places],
        )

        def at(share: Floats | float) -> Floats:
            given, rest = self._s * share, self._s * (1 - share)
            own = contaminated(lower / (own_totals + rest), n_values, self._epsilon)
            other = contaminated((upper + given) / (totals + given), n_values, self._epsilon)
            factors = np.where(used, log(own / other), 0).sum(axis=0)
            return factors + np.log((n[strong] + rest) / (n[weak] + given))

        return at


def _minimum(convex: Curve, n: int) -> Floats:
    """The minimum of ``n`` functions between 0 and 1, by golden-section search."""
    near, far = np.zeros(n), np.ones(n)
    best = near + _GOLDEN
    value = convex(best)
    for _ in range(_STEPS):
        probe = near + _GOLDEN * (best - near)
        better = (found := convex(probe)) < value
        near, far = np.where(better, near, far), np.where(better, best, probe)
        best, value = np.where(better, probe, best), np.minimum(found, value)
    return value
