"""Finding the bin of many numbers at once."""

import numpy as np

from spark_credal.core.arrays import Floats, Ints

_STEPS_PER_CUT = 16
_SMALL = 512


class Locator:
    """``np.searchsorted(cuts, x)`` for bins that are closed on the right, several times faster.

    Binary search stalls on every branch. Here an even lattice over the cuts gives the bin up to one
    comparison, and only numbers in a lattice step that holds several cuts are searched for.
    """

    def __init__(self, cuts: Floats) -> None:
        self._cuts = np.append(cuts, np.inf)
        self._steps = _STEPS_PER_CUT * (len(cuts) + 8)
        self._low, high = (float(cuts[0]), float(cuts[-1])) if len(cuts) else (0.0, 0.0)
        self._scale = min(max(self._steps / ((high - self._low) or 1), 1e-300), 1e300)
        in_step = np.bincount(self._step(cuts), minlength=self._steps + 1)
        self._first_cut = (in_step.cumsum() - in_step).astype(np.int32)
        self._crowded = in_step > 1 if (in_step > 1).any() else None

    def _step(self, x: Floats) -> Ints:
        with np.errstate(over="ignore"):
            step = x - self._low
            step *= self._scale
        return np.fmin(np.fmax(step, 0, out=step), self._steps, out=step).astype(np.intp)

    def __call__(self, x: Floats) -> Ints:
        """Each number's bin. NaN gets the index after the last bin."""
        if len(x) < _SMALL:
            return self._cuts.searchsorted(x)
        step = self._step(x)
        bins = self._first_cut.take(step)
        bins += x > self._cuts.take(bins)
        if self._crowded is not None:
            unsure = np.flatnonzero(self._crowded.take(step))
            bins[unsure] = self._cuts.searchsorted(x[unsure])
        if np.isnan(x.min()):
            bins[np.isnan(x)] = len(self._cuts)
        return bins
