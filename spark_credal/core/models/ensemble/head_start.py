"""On a large table, trees start from the stacked count models rather than from the prior.

The counts have seen all rows, so a few trees suffice to mend them: a tenth as many to train and to
score.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from spark_credal.core.arrays import Floats
from spark_credal.core.binning.counts import Counts
from spark_credal.core.data.rows import Rows
from spark_credal.core.models.ensemble.base_models import Ensemble
from spark_credal.core.models.ensemble.holdout import Holdout
from spark_credal.core.models.ensemble.stacking import Stacking, prune

_ROWS = 12_000
_NEGLIGIBLE = 0.003
"""More than for the final stack, since the trees make up for much of it."""


@dataclass(frozen=True)
class HeadStart:
    """The base models that are worth their time, and their stacking."""

    kept: list[int]
    stacking: Stacking

    @staticmethod
    def of(held: Holdout, counts: Counts, ensemble: Ensemble) -> HeadStart:
        """From rows that the ensemble has not counted."""
        held = held.thinned(_ROWS)
        logits = replace(ensemble, high_cardinality=[]).logits(counts.encoded(held.rows.columns))
        labels, weights = held.rows.labels, held.effective_weights
        start = np.append(1.0, np.full(len(logits) - 1, 1 / len(logits)))
        kept = prune(logits, start, labels, weights, _NEGLIGIBLE)
        stacking = Stacking.fit(logits[kept], start[kept], labels, weights)
        return HeadStart([i - 1 for i in kept[1:]], stacking)

    def pruned(self, ensemble: Ensemble) -> Ensemble:
        """With only the base models that are kept."""
        return replace(ensemble, base_models=[ensemble.base_models[i] for i in self.kept])

    def scores(self, rows: Rows, counts: Counts, pruned: Ensemble) -> Floats:
        """``[row, class]``"""
        logits = replace(pruned, high_cardinality=[]).logits(counts.encoded(rows.columns))
        return self.stacking.scores(logits).T
