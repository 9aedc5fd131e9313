"""The same rows give the same model in Spark and in SetClassifier, and each scores the other's."""

import numpy as np
import pytest

import spark_credal
from spark_credal.local.methods import METHODS
from spark_credal.local.params import camel_case
from spark_credal.sklearn import SetClassifier
from tests.support import FEATURES, flowers, sets

NUMBERS = {"rose": 3, "iris": 1, "lily": 2}
PRICES = {"colour": 1, "size": 5, "wet": 2}


def beds():
    """With missing values and labels, weights of 0, and groups of two types."""
    frame, i = flowers(), np.arange(300)
    frame = frame.assign(w=i % 4, bed=i // 5, plot=[f"plot {n // 7}" for n in i])
    frame = frame.assign(number=frame["label"].map(NUMBERS), rose=frame["label"] == "rose")
    for n, name in enumerate([*FEATURES, "label", "plot"]):
        frame[name] = frame[name].astype(object).where(i % 17 != n, None)
    return frame


@pytest.mark.parametrize(
    ("method", "label", "params"),
    [
        ("calibrated", "label", {"weight_col": "w", "group_col": "bed", "seed": 3}),
        ("calibrated", "number", {"group_col": "plot"}),
        ("weighted-ncc", "label", {"weight_col": "w", "cost_matrix": "I"}),
        ("cs-ncc", "number", {"categorical_cols": ["size"]}),
        ("ncc", "rose", {}),
        ("nb", "label", {"handle_missing": "skip"}),
        ("sbc", "label", {}),
        ("tcsnb", "label", {"feature_costs": PRICES}),
    ],
)
def test_both_ways(spark, tmp_path, method, label, params):
    rows, stage = beds(), METHODS[method].stage
    frame = spark.createDataFrame(rows.to_numpy().tolist(), list(rows))
    output = METHODS[method].learner.outputs[0]
    params = {**params, "features_cols": FEATURES, f"{output}_col": "numbers"}
    in_spark = {camel_case(name): value for name, value in params.items()}
    theirs = getattr(spark_credal, stage)(labelCol=label, **in_spark).fit(frame)
    ours = SetClassifier(method, **params).fit(rows.drop(columns=label), rows[label])

    theirs.save(str(tmp_path / "theirs"))
    ours.save(tmp_path / "ours")
    here = spark_credal.load(tmp_path / "theirs").predict(rows)
    loaded = getattr(spark_credal, f"{stage}Model").load(str(tmp_path / "ours"))
    scored = loaded.transform(frame)
    there = scored.collect()

    assert scored.dtypes == theirs.transform(frame).dtypes
    assert [row.predictionSet for row in there] == sets(here) == ours.predict_set(rows)
    assert [row.prediction for row in there] == list(here["prediction"]) == list(ours.predict(rows))
    np.testing.assert_allclose([list(row.numbers) for row in there], list(here["numbers"]), 1e-6)
