from math import log

import pytest
from pyspark.sql import functions as F

from spark_credal import InputError, SetEvaluator

COSTS = [{"actual": "c", "predicted": "b", "cost": 10}, {"cost": 2}]
PARAMS = {"classes": ["a", "b", "c"], "costMatrix": COSTS}


@pytest.fixture(scope="module")
def scored(spark):
    rows = [
        ("a", ["a"], "a", 1.0),
        ("b", ["a"], "a", 1.0),
        ("b", ["a", "b"], "b", 1.0),
        ("c", ["a", "b"], "a", 1.0),
        ("unknown", ["a", "b", "c"], "a", 0.0),
        (None, ["a"], "a", 1.0),
    ]
    return spark.createDataFrame(rows, ["label", "predictionSet", "prediction", "w"])


def test_every_metric_by_hand(scored):
    assert SetEvaluator(**PARAMS, reviewCost=3).metrics(scored) == pytest.approx(
        {
            "totalCost": (total := 3 * (2 + log(3, 2)) + 22) / 5,
            "savings": 1 - total / 16,  # always answering a pays 0 + 2 + 2 + 2 + 10
            "worstClassCoverage": 0,
            "logLoss": None,
            "mic": (log(3) + log(1.5) - (1 + 5 + 5) * log(3) / 2) / 5,
            "determinacy": 2 / 5,
            "indeterminacySize": 7 / 3,
            "singleCost": 2 / 2,
            "setCost": 20 / 3,
            "singleCostShare": 2 / 5,
            "setCostShare": 20 / 5,
            "coverage": 2 / 5,
            "setSize": 9 / 5,
            "u65": 1.65 / 5,
            "u80": 1.8 / 5,
            "accuracy": 2 / 5,
            "cost": 14 / 5,
        }
    )


def test_weights_count_as_rows(scored):
    assert SetEvaluator(**PARAMS, weightCol="w", metricName="coverage").evaluate(scored) == 0.5


def test_an_undefined_metric_is_never_nan(scored):
    singles = scored.where("size(predictionSet) = 1")
    assert SetEvaluator(**PARAMS).metrics(singles)["setCost"] is None
    assert SetEvaluator(**PARAMS, metricName="setCost").evaluate(singles) == 0
    assert SetEvaluator(**PARAMS, metricName="indeterminacySize").evaluate(singles) == 1


def test_which_way_is_better():
    assert SetEvaluator().isLargerBetter()
    assert not SetEvaluator(metricName="setSize").isLargerBetter()


def test_presets_use_the_training_counts_in_the_metadata(garden, garden_model):
    scored = garden_model.transform(garden.where("label <> 'rose'"))
    ranks = [{"actual": label, "cost": i + 1} for i, label in enumerate(["rose", "iris", "lily"])]
    preset, entries = (SetEvaluator(costMatrix=costs).metrics(scored) for costs in ("I", ranks))
    assert preset == entries


@pytest.mark.parametrize(
    ("params", "change", "message"),
    [
        ({}, {}, "needs the evaluator's own costMatrix"),
        ({"costMatrix": "0/1"}, {}, "Set classes"),
        ({**PARAMS, "costMatrix": "I"}, {}, "training counts"),
        ({**PARAMS, "weightCol": "w"}, {"w": "-1"}, "'w' has a negative"),
        (PARAMS, {"label": "string(NULL)"}, "no rows to evaluate"),
        (PARAMS, {"predictionSet": "array('z')"}, "'z', which is not a class"),
    ],
)
def test_mistakes_are_named(scored, params, change, message):
    changed = scored.withColumns({"w": F.col("w")} | {k: F.expr(v) for k, v in change.items()})
    with pytest.raises(InputError, match=message):
        SetEvaluator(**params).evaluate(changed)
