"""The words of one feature as a base model of the ensemble."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from spark_credal.core.arrays import Floats
from spark_credal.core.data.rows import Column
from spark_credal.core.models.text.model import WordModel


@dataclass(frozen=True, eq=False)
class FeatureWords:
    """A word model, and the feature that it reads."""

    feature: int
    model: WordModel

    def score(self, columns: Sequence[Column]) -> Floats:
        """``[row, class]``"""
        return self.model.score(columns[self.feature])

    def add_parts(self, columns: Sequence[Column], weight: float, parts: Floats) -> None:
        """Add the weighted score to ``[a constant and each feature, row, class]``."""
        parts[1 + self.feature] += weight * self.score(columns)
