"""Metrics for set-valued predictions."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any, overload

import numpy as np
import pandas as pd
from pyspark.ml.evaluation import Evaluator
from pyspark.sql import DataFrame

from spark_credal.core.arrays import Floats
from spark_credal.core.data.costs import PRESETS, CostModel
from spark_credal.core.data.labels import Label, as_label, as_text, listing
from spark_credal.core.errors import InputError
from spark_credal.core.evaluation.metrics import METRICS
from spark_credal.local.checks import OneOf, text
from spark_credal.local.params import PARAMS, ParamSpec
from spark_credal.ml.params import Predicting, param
from spark_credal.ml.persistence import Persistent
from spark_credal.spark.evaluation.metrics import Predictions, set_members, sum_metrics
from spark_credal.spark.schema import Schema
from spark_credal.spark.transform.predictions import classes_in_metadata

_OF_THE_SINGLE_PREDICTION = ("accuracy", "cost")


class SetEvaluator(Predicting, Persistent, Evaluator):
    """Scores prediction sets against the labels. Rows with no label are left out.

    The costs are its own ``costMatrix`` and never the model's, or the mildest matrix would win a
    grid search. The classes come from the set column's metadata, unless ``classes`` is set.
    A label that is no class counts as an error. If no label is a class, the rows are refused.
    ``evaluate`` raises an error for a metric that cannot be computed, and ``metrics`` gives None.

    Examples
    --------
    >>> rows = [("a", ["a"], "a"), ("b", ["a", "b"], "a")]
    >>> scored = spark.createDataFrame(rows, ["label", "predictionSet", "prediction"])
    >>> SetEvaluator(metricName="setSize").evaluate(scored)
    1.5
    """

    metricName, getMetricName, setMetricName = param(
        ParamSpec("metricName", f"one of {', '.join(METRICS)}.", OneOf(tuple(METRICS)), "mic")
    )
    costMatrix, getCostMatrix, setCostMatrix = param(replace(PARAMS["costMatrix"], default=None))
    reviewCost, getReviewCost, setReviewCost = param(
        replace(
            PARAMS["reviewCost"],
            doc="the price of having a person choose between two classes. totalCost and savings "
            "need it as soon as a set has two.",
        )
    )
    probabilityCol, getProbabilityCol, setProbabilityCol = param(
        ParamSpec(
            "probabilityCol",
            "the probabilities for logLoss, as a vector or an array. They are used if present.",
            text,
            "probability",
        )
    )

    def isLargerBetter(self) -> bool:
        """Whether a model selection should seek more of the metric."""
        return METRICS[self.getMetricName()].larger_is_better

    @overload
    def metrics(self, dataset: DataFrame, by: None = None) -> dict[str, float | None]: ...

    @overload
    def metrics(self, dataset: DataFrame, by: str) -> pd.DataFrame: ...

    def metrics(
        self, dataset: DataFrame, by: str | None = None
    ) -> dict[str, float | None] | pd.DataFrame:
        """All metrics in one pass. One that cannot be computed is None.

        With ``by``, a pandas table that has a row for each value of that column, and NaN for None.
        """
        found = self._measure(dataset, METRICS, *self._classes_and_costs(dataset), by)
        if not by:
            return found[None]
        values = sorted(found, key=lambda value: (value is None, value))
        index = pd.Index(values, name=by, dtype=object if None in found else None)
        return pd.DataFrame([found[value] for value in values], index, dtype=float)

    def _evaluate(self, dataset: DataFrame) -> float:
        name = self.getMetricName()
        metric = METRICS[name]
        if metric.needs_costs and not self.getCostMatrix():
            raise InputError(
                f"The metric {name!r} needs the evaluator's own costMatrix. Set it, to "
                '"0/1" if all errors cost the same.'
            )
        if name in _OF_THE_SINGLE_PREDICTION:
            Schema(dataset).field(self.getPredictionCol(), "prediction")
        if name == "logLoss":
            Schema(dataset).field(self.getProbabilityCol(), "probability")
        classes, costs = self._classes_and_costs(dataset)
        if metric.needs_regrets and not costs.is_plain:
            raise InputError(
                f"The metric {name!r} takes one matrix in which no error is cheaper than the right "
                f"answer, and these costs {costs.why_not_plain}. Use totalCost or savings."
            )
        values = self._measure(dataset, [name], classes, costs)[None]
        # NaN would win a model selection.
        value = metric.when_undefined if values[name] is None else values[name]
        if value is None:
            raise InputError(f"The metric {name!r} {self._why_undefined(name, values, classes)}")
        return value

    def _why_undefined(self, name: str, values: dict[str, Any], classes: list[Label]) -> str:
        if name == "logLoss":
            return (
                f"needs a vector or an array in {self.getProbabilityCol()!r}. In every row it must "
                f"hold a probability for each of {listing(classes)}, and they must add up to 1."
            )
        if values["totalCost"] is None:
            return (
                "needs the evaluator's own reviewCost, since some sets have two or more classes. "
                "Set it to the price of having a person choose between two."
            )
        return (
            "is undefined here: the best single answer for all rows costs nothing, or is a gain. "
            "Use totalCost."
        )

    def _measure(
        self,
        dataset: DataFrame,
        names: Collection[str],
        classes: list[Label],
        costs: CostModel,
        by: str | None = None,
    ) -> dict[Any, dict[str, float | None]]:
        """The metrics for each value of ``by``. What none of ``names`` needs is not read."""
        schema, sets = Schema(dataset), self.getPredictionSetCol()
        priced = self.getCostMatrix() and any(METRICS[name].needs_costs for name in names)
        single = self.getPredictionCol() if self.getPredictionCol() in schema else None
        probability = self.getProbabilityCol() if "logLoss" in names else None
        # The model ordered its probabilities, whatever classes the evaluator is given.
        known = classes_in_metadata(schema.field(sets, "set"))
        sums = sum_metrics(
            dataset,
            self._targets(),
            Predictions(sets, single, probability, known[0] if known else classes),
            classes,
            costs if priced else CostModel.of("0/1", classes, np.zeros(len(classes))),
            self.getReviewCost(),
            by,
        )
        lacking = [name for name, metric in METRICS.items() if metric.needs_costs and not priced]
        lacking += () if single else _OF_THE_SINGLE_PREDICTION
        return {value: own.values() | dict.fromkeys(lacking) for value, own in sums.items()}

    def _classes_and_costs(self, dataset: DataFrame) -> tuple[list[Label], CostModel]:
        classes, totals = self._classes(dataset)
        return classes, CostModel.of(self.getCostMatrix() or "0/1", classes, totals)

    def _classes(self, dataset: DataFrame) -> tuple[list[Label], Floats]:
        """The classes and their training counts."""
        name, declared, costs = self.getPredictionSetCol(), self.getClasses(), self.getCostMatrix()
        if known := classes_in_metadata(Schema(dataset).field(name, "set")):
            if declared is None:
                return known
            totals = dict(zip(*known, strict=True))
            classes = [as_label(c, known[0][0]) for c in declared]
            typed = [as_text(d) if c is None else c for c, d in zip(classes, declared, strict=True)]
            return typed, np.array([totals.get(c, 0.0) for c in typed])
        if costs in PRESETS[1:]:
            raise InputError(
                f"The cost matrix {costs!r} ranks classes by their training counts, and the column "
                f"{name!r} has lost the metadata that holds them. Give the costs as entries."
            )
        if declared is None and costs:
            raise InputError(f"The column {name!r} has no metadata on the classes. Set classes.")
        seen = declared or set_members(dataset, name, self.getLabelCol())
        if len(seen) < 2:
            raise InputError(f"The column {name!r} shows fewer than two classes. Set classes.")
        return seen, np.zeros(len(seen))
