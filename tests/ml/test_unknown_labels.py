"""Test labels that are not the model's classes are never scored in silence."""

import pytest
from pyspark.sql import functions as F

from spark_credal import InputError, SetEvaluator
from tests.support import flowers

BOTH = r"'iris\.', 'lily\.', 'rose\.'.*'iris', 'lily', 'rose'"
DOTTED = "concat(label, '.')"


@pytest.fixture(scope="module")
def scored(garden, garden_model):
    return garden_model.transform(garden)


@pytest.mark.parametrize("metadata", [True, False])
@pytest.mark.parametrize("classes", [None, ["iris", "lily", "rose"]])
def test_the_evaluator_shows_the_labels_and_the_classes(scored, metadata, classes):
    frame = scored if metadata else scored.withMetadata("predictionSet", {})
    with pytest.raises(InputError, match=BOTH):
        SetEvaluator(metricName="u65", classes=classes).evaluate(
            frame.withColumn("label", F.expr(DOTTED))
        )


def test_a_class_among_weightless_rows_does_not_count(scored):
    columns = {"label": f"if(wet, label, {DOTTED})", "w": "if(wet, 0, 1)"}
    with pytest.raises(InputError, match=BOTH):
        SetEvaluator(weightCol="w").metrics(
            scored.withColumns({name: F.expr(text) for name, text in columns.items()})
        )


def test_some_unknown_labels_count_as_errors_with_a_warning(scored, garden_model, caplog):
    rows = garden_model.predict(flowers())
    right = (rows["prediction"] == rows["label"]) & (rows["label"] != "rose")
    frame = scored.replace("rose", "rose.", "label")
    assert SetEvaluator(metricName="accuracy").evaluate(frame) == pytest.approx(right.mean())
    assert "such as 'rose.' are not classes" in caplog.text


def test_the_plot_of_sets_shows_the_labels_and_the_classes(scored, garden_model):
    local = garden_model.predict(flowers()).assign(label=lambda rows: rows["label"] + ".")
    for frame in (local, scored.withColumn("label", F.expr(DOTTED))):
        with pytest.raises(InputError, match=BOTH):
            garden_model.plotSets(frame)


def test_a_column_name_is_never_sql(spark, garden_model):
    names = {"labelCol": "class${usd}", "predictionSetCol": "set${usd}"}
    rows = [("rose", ["rose"]), ("iris", ["rose"]), ("iris", ["rose"])]
    frame = spark.createDataFrame(rows, list(names.values()))
    assert SetEvaluator(metricName="coverage", **names).evaluate(frame) == pytest.approx(1 / 3)
    figure = garden_model.copy().setParams(**names).plotSets(frame)
    assert sorted(text.get_text() for text in figure.axes[0].texts) == ["1", "2"]
