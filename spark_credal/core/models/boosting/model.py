"""Boosted trees as a base model of the ensemble."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from spark_credal.core.arrays import Floats
from spark_credal.core.data.rows import Column
from spark_credal.core.models.boosting.inputs import Inputs, input_values
from spark_credal.core.models.boosting.trees import Trees


@dataclass(frozen=True, eq=False)
class BoostedTrees:
    """Logits with no class prior. Two classes have one output: the log odds of the second."""

    inputs: list[Inputs]
    trees: Trees

    def score(self, columns: Sequence[Column]) -> Floats:
        """``[row, class]``"""
        return by_class(self.trees.score(input_values(self.inputs, columns)))

    def add_parts(self, columns: Sequence[Column], weight: float, parts: Floats) -> None:
        """Add the weighted score to ``[a constant and each feature, row, class]``."""
        by_input = weight * by_class(self.trees.parts(input_values(self.inputs, columns)))
        parts[0] += weight * by_class(self.trees.mean)
        for inputs in self.inputs:
            features, shares = inputs.sources()
            own, by_input = np.split(by_input, [shares.shape[1]])
            parts[1 + features] += np.tensordot(shares, own, 1)


def by_class(outputs: Floats) -> Floats:
    """One output as the logits of two classes."""
    return outputs if outputs.shape[-1] > 1 else outputs * np.array([-0.5, 0.5])
