"""Folds that keep groups whole, or that are periods of time."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from spark_credal.core.arrays import Floats, Ints
from spark_credal.core.data.folds import GroupFolds
from spark_credal.core.data.rows import Rows
from spark_credal.core.data.sampling import value_hashes
from spark_credal.core.errors import InputError
from spark_credal.core.models.ensemble.holdout import N_FOLDS, FoldOf, Holdout
from spark_credal.core.models.ensemble.timeline import Timeline


def whole_folds(holdout: Holdout, timeline: Timeline | None, seed: int) -> FoldOf | None:
    """None if observations may be dealt freely. With a timeline, the first fold is the latest."""
    rows, sizes = holdout.rows, holdout.observations / holdout.chances
    if rows.groups is None:
        if timeline is None:
            return None
        starts = _period_starts(timeline.times(rows), sizes)
        return lambda part: _period(starts, timeline.times(part), partial(_by_values, part))
    folds = GroupFolds.of(rows.labels, rows.groups, N_FOLDS, [seed])
    if len(folds.groups) < 2:
        raise InputError(
            "All rows are in one group, so none can be held out. Choose another groupCol."
        )
    if timeline:
        # A group belongs to the period in which it was new.
        table = pd.DataFrame({"time": timeline.times(rows), "size": sizes}).groupby(rows.groups)
        times = table["time"].min().to_numpy()
        # If all groups are as old, new ones are all there is to test.
        if np.nanmax(times) > np.nanmin(times):
            starts = _period_starts(times, table["size"].sum().to_numpy())
            folds = GroupFolds(folds.groups, _period(starts, times, folds.folds.take))
    return lambda part: folds(np.asarray(part.groups))


def _period_starts(times: Floats, sizes: Floats) -> Floats:
    """The first time of each period but the earliest. Rows with one time stay together."""
    times, sizes = times[~np.isnan(times)], sizes[~np.isnan(times)]
    distinct, places = np.unique(times, return_inverse=True)
    before = np.bincount(places, sizes).cumsum()[:-1] / sizes.sum()
    nearest = [np.abs(before - fold / N_FOLDS).argmin() for fold in range(1, N_FOLDS)]
    return distinct[1 + np.unique(nearest)]


def _period(starts: Floats, times: Floats, at_random: Callable[[Ints], Ints]) -> Ints:
    """Rows with no time are spread over the periods, since later rows will have such gaps too."""
    periods = len(starts) - starts.searchsorted(times, side="right")
    if len(undated := np.flatnonzero(np.isnan(times))):
        periods[undated] = at_random(undated) % (len(starts) + 1)
    return periods


def _by_values(rows: Rows, chosen: Ints) -> Ints:
    """A number that is the same for a row in the sample and in a pass."""
    hashes: Ints = np.sum([value_hashes(column) for column in rows.take(chosen).columns], axis=0)
    return (hashes >> np.uint64(1)).astype(np.int64)
