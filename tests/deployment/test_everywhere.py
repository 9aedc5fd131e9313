"""Broad tests of the code that differs between kinds and versions of Spark."""

import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from pyspark.ml.functions import array_to_vector
from pyspark.sql import functions as F

from spark_credal import CalibratedSetClassifier, CategoricalNB, SetEvaluator
from spark_credal.experiment import evaluate
from tests.deployment.programs import check_outputs, three_commands, untimed
from tests.support import FEATURES, flowers, sets

pytestmark = [pytest.mark.deployment, pytest.mark.portable]


def test_the_three_commands(command, data, garden, garden_model):
    for words in three_commands(data):
        command(*words)
    check_outputs(data.parent, garden, garden_model)


def test_every_kind_of_feature_crosses_to_python_intact(spark):
    """Each feature names the class, and multiplies its odds by 46."""
    kinds = {"a.b": "string(k)", "long": "9007199254740993 + k", "real": "k / 2", "flag": "k = 1"}
    data = spark.range(0, 100, numPartitions=2).selectExpr("id", "id % 2 AS k")
    data = data.selectExpr(
        "k AS label", *(f"if(id < 10, NULL, {value}) AS `{name}`" for name, value in kinds.items())
    )
    nb = CategoricalNB(featuresCols=list(kinds), categoricalCols=["long"], probabilityCol="p")
    rows = nb.setHandleMissing("skip").fit(data).transform(data).collect()
    odds = [row.p[row.label] / row.p[1 - row.label] for row in rows]
    assert_allclose(odds, [1] * 10 + [46.0**4] * 90)
    assert [row.predictionSet for row in rows[10:]] == [[0], [1]] * 45


def test_a_vector_crosses_to_python_intact(spark):
    data = spark.range(40).selectExpr("id % 2 AS label")
    data = data.withColumn("features", array_to_vector(F.array(F.lit(0.5), F.col("label"))))
    assert sets(CategoricalNB().fit(data).transform(data)) == [[0], [1]] * 20


def test_the_default_classifier_scores_as_it_does_in_this_process(garden):
    model = CalibratedSetClassifier(featuresCols=FEATURES).fit(garden)
    assert sets(model.transform(garden)) == sets(model.predict(flowers()))


def test_the_evaluator_agrees_with_a_count_by_hand(garden, garden_model):
    scored = garden_model.transform(garden.where("label IS NOT NULL"))
    hits = [row.prediction == row.label for row in scored.collect()]
    accuracy = SetEvaluator(metricName="accuracy").evaluate(scored)
    assert accuracy == pytest.approx(sum(hits) / len(hits))


def test_large_data_is_validated_as_small_data_is(garden):
    folded = garden.withColumn("fold", F.pmod(F.hash("size"), F.lit(3)))
    small, large = (
        evaluate(folded, ["cs-ncc"], featuresCols=FEATURES, foldCol="fold", localCells=cells).folds
        for cells in (10**9, 0)
    )
    assert_frame_equal(untimed(small), untimed(large), rtol=0, atol=1e-9)
