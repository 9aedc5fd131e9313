"""The training rows and the test rows of each fold of a DataFrame."""

from dataclasses import replace

import numpy as np
from pyspark import sql
from pyspark.sql import functions as F

from spark_credal.core.arrays import Bools
from spark_credal.core.evaluation.splits import Splits
from spark_credal.spark.fit.targets import LABEL_KEY, weight_column
from spark_credal.spark.fit.training_frame import TrainingFrame


class SplitFrame:
    """``data`` has each row's place as its fold. One pass finds the totals of every fold."""

    def __init__(self, data: TrainingFrame, splits: Splits) -> None:
        self.data, self.splits, self._place = data, splits, F.col(str(data.fold_column))
        weight = F.sum(weight_column(data.schema, data.targets.weight))
        found = data.frame.groupBy(self._place, LABEL_KEY).agg(weight, F.count("*")).collect()
        self.places, keys, self._weights, self._rows = map(np.array, zip(*found, strict=True))
        self._labels = np.array([data.label_summary.class_indices[key] for key in keys.tolist()])

    def training(self, fold: int) -> TrainingFrame:
        return self._part(*(self.splits.trains(x, fold) for x in (self._place, self.places)))

    def test(self, fold: int) -> TrainingFrame:
        tested = self.splits.tested(fold)
        return self._part(self._place == tested, self.places == tested)

    def _part(self, rows: sql.Column, chosen: Bools) -> TrainingFrame:
        data, summary = self.data, self.data.label_summary
        totals, counts = (
            np.bincount(self._labels, values * chosen, len(summary.classes)).astype(float)
            for values in (self._weights, self._rows)
        )
        summary = replace(summary, class_totals=totals, class_rows=counts)
        return TrainingFrame(
            data.frame.where(rows), data.targets, summary, stability=data.stability.of_part()
        )
