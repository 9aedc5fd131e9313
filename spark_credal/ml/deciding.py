"""The params that say what sets should achieve."""

from dataclasses import replace

from pyspark.sql import DataFrame

from spark_credal.core.data.costs import cost_columns
from spark_credal.core.models.ensemble.calibrated import Calibrated
from spark_credal.local.params import params_of
from spark_credal.ml.params import Predicting, param
from spark_credal.spark.fit.targets import Targets
from spark_credal.spark.schema import Schema, context_features

_OWN = params_of(Calibrated)


class DecidingParams(Predicting):
    objective, getObjective, setObjective = param(_OWN["objective"])
    reviewCost, getReviewCost, setReviewCost = param(_OWN["reviewCost"])
    maxReviewRate, getMaxReviewRate, setMaxReviewRate = param(_OWN["maxReviewRate"])
    expectedCostCol, getExpectedCostCol, setExpectedCostCol = param(_OWN["expectedCostCol"])
    coverage, getCoverage, setCoverage = param(_OWN["coverage"])
    perClass, getPerClass, setPerClass = param(_OWN["perClass"])
    coverageBy, getCoverageBy, setCoverageBy = param(_OWN["coverageBy"])

    def _targets_in(self, dataset: DataFrame) -> Targets:
        return self._deciding_targets(dataset, self._value("timeCol"))

    def _deciding_targets(self, dataset: DataFrame, time: str | None = None) -> Targets:
        names = cost_columns(self.getCostMatrix()), self.getCoverageBy(), time
        return replace(self._targets(), context=context_features(Schema(dataset), *names))
