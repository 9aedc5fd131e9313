"""The stages as citizens of Spark and of pyspark.ml."""

import re

import numpy as np
import pytest
from chispa import assert_df_equality
from hypothesis import given, settings
from numpy.testing import assert_allclose
from pyspark.ml.evaluation import MulticlassClassificationEvaluator
from pyspark.ml.tuning import CrossValidator, ParamGridBuilder, TrainValidationSplit
from pyspark.sql import functions as F

from spark_credal import (
    NCC,
    CostSensitiveNCC,
    FeatureCostNB,
    InputError,
    MDLDiscretizer,
    SetEvaluator,
    WeightedNCC,
)
from spark_credal.ml.registry import CLASSIFIERS
from spark_credal.spark.fit import training_frame
from tests.strategies import estimator_for, problems
from tests.support import FEATURES, counting_jobs, flowers, sets, setting


@pytest.fixture
def passes(monkeypatch):
    """One entry for each pass over the features."""
    calls, aggregate = [], training_frame.aggregate
    monkeypatch.setattr(
        training_frame, "aggregate", lambda *args: calls.append(1) or aggregate(*args)
    )
    return calls


@pytest.mark.parametrize("name", CLASSIFIERS)
@settings(max_examples=3)
@given(problem=problems())
def test_transform_and_predict_agree(spark, name, problem):
    types = [
        f"{c} {'double' if problem.train[c].dtype == float else 'string'}" for c in problem.train
    ]
    train, test = (spark.createDataFrame(rows, ", ".join(types)) for rows in problem[:2])
    estimator = estimator_for(name, problem)
    extras = [p for p in ("lowerCol", "upperCol", "probabilityCol") if estimator.hasParam(p)]
    model = estimator.setParams(**{p: p for p in extras}).fit(train)
    scored, local = model.transform(test), model.predict(problem.test)
    rows = scored.collect()
    assert list(local.columns) == scored.columns
    for column in ("predictionSet", "prediction"):
        assert [row[column] for row in rows] == list(local[column])
    for column in extras:
        assert_allclose([list(row[column]) for row in rows], [list(x) for x in local[column]])


def test_partitions_and_row_order_change_nothing(spark):
    rows = flowers(12_000).assign(
        fine=lambda f: f["size"] + np.random.default_rng(1).random(12_000)
    )
    rows.loc[::17, ["size", "fine"]] = np.nan
    data = spark.createDataFrame(rows)
    estimator = NCC(featuresCols=[*FEATURES, "fine"], upperCol="upper")
    first, *others = (
        list(estimator.fit(frame).predict(rows)["upper"])
        for frame in (data.coalesce(1), data.repartition(7), data.repartition(40, "fine"))
    )
    assert others == [first, first]


@pytest.mark.deployment
def test_partitions_and_row_order_change_no_selection(garden):
    estimator = FeatureCostNB(featuresCols=FEATURES, featureCosts=dict.fromkeys(FEATURES, 1))
    first, *others = (
        (model.path.to_csv(), sets(model.predict(flowers())))
        for frame in (garden.coalesce(1), garden.repartition(7), garden.repartition(40, "size"))
        for model in [estimator.fit(frame)]
    )
    assert others == [first, first]


def test_an_input_that_changes_is_refused(spark):
    noise = F.udf(lambda: __import__("random").random(), "double").asNondeterministic()
    data = spark.range(5_000).where(noise() < 0.5).selectExpr("id", "id % 9 AS label")
    with pytest.raises(InputError, match="changed between two passes"):
        WeightedNCC(featuresCols=["id"]).fit(data)


@pytest.mark.oldest
def test_ansi_mode_changes_nothing(spark):
    data = spark.range(60).selectExpr(
        "9223372036854775807 - id % 3 AS x", "id * 1e306 AS y", "id % 3 AS label"
    )
    results = []
    for mode in ("true", "false"):
        with setting(spark, "spark.sql.ansi.enabled", mode):
            model = WeightedNCC(featuresCols=["x", "y"], categoricalCols=["x"]).fit(data)
            results.append(sets(model.transform(data)))
    assert results[0] == results[1] == [[i % 3] for i in range(60)]


def test_a_param_map_reaches_the_model(garden):
    estimator = WeightedNCC(featuresCols=FEATURES)
    model = estimator.fit(garden)
    assert model.transform(garden, {estimator.predictionCol: "x"}).columns[-1] == "x"
    assert model.getPredictionCol() == "prediction"
    assert "costMatrix: the cost of each error" in model.explainParams()


def test_empty_input_gives_empty_output(garden, garden_model):
    assert sets(garden_model.transform(garden.where("size > 99"))) == []
    assert sets(garden_model.predict(flowers()[:0])) == []


@pytest.mark.connect
@pytest.mark.oldest
def test_a_grid_is_counted_once_for_each_fold(garden, passes):
    estimator = CostSensitiveNCC(featuresCols=FEATURES)
    grid = (
        ParamGridBuilder()
        .addGrid(estimator.s, [1, 500])
        .addGrid(estimator.costMatrix, ["0/1", "I"])
    )
    tuning = {"estimator": estimator, "estimatorParamMaps": grid.build(), "seed": 1}
    evaluator = SetEvaluator(costMatrix="I")
    tuned = CrossValidator(**tuning, evaluator=evaluator, numFolds=2, parallelism=2).fit(garden)
    assert len(passes) == 2 + 1
    assert tuned.bestModel.getS() == 1


def test_sparks_own_evaluator_reads_the_prediction(spark):
    data = spark.range(100).selectExpr("id", "if(id < 50, 3, 8) AS label")
    split = TrainValidationSplit(
        estimator=WeightedNCC(featuresCols=["id"]),
        estimatorParamMaps=[{}],
        evaluator=MulticlassClassificationEvaluator(metricName="accuracy"),
        seed=1,
    )
    assert split.fit(data).validationMetrics[0] > 0.9


def test_the_evaluator_does_not_collect_an_identifier_as_classes(spark):
    scored = spark.range(5_000).selectExpr("id AS label", "array(id) AS predictionSet")
    with pytest.raises(InputError, match="'label' has more than 2,000 classes"):
        SetEvaluator(metricName="u65").evaluate(scored)


def test_jobs_do_not_grow_with_the_features_and_planning_runs_none(spark, classic):
    counted = []
    for width in (2, 40):
        columns = [f"{'string' * (i % 2)}(id % {i + 2}) AS x{i}" for i in range(width)]
        data = spark.range(0, 500, numPartitions=1).selectExpr("id % 2 AS label", *columns)
        with counting_jobs(spark) as jobs:
            model = WeightedNCC(featuresCols=data.columns[1:]).fit(data)
        counted.append(len(jobs))
    assert counted[0] == counted[1] <= 5
    rows = data.toPandas()
    with counting_jobs(spark) as jobs:
        model.transform(data)
        model.predict(rows)
    assert jobs == []


@pytest.mark.portable
def test_transform_works_on_a_stream(spark, garden, garden_model, tmp_path):
    source, sink = str(tmp_path / "in"), str(tmp_path / "out")
    garden.write.parquet(source)
    stream = garden_model.transform(spark.readStream.schema(garden.schema).parquet(source))
    writer = stream.writeStream.option("checkpointLocation", str(tmp_path / "state"))
    writer.trigger(availableNow=True).format("parquet").start(sink).awaitTermination()
    assert_df_equality(
        spark.read.parquet(sink),
        garden_model.transform(garden),
        ignore_row_order=True,
        ignore_nullable=True,
    )


def test_the_discretizer_bins_on_the_right_and_imputes(spark):
    data = spark.range(100).selectExpr("id AS x", "id < 40 AS label")
    model = MDLDiscretizer(inputCols=["x"], outputCols=["bin"]).fit(data)
    binned = model.transform(
        spark.createDataFrame([(39.5,), (39.6,), (None,), (-1e9,)], "x double")
    )
    assert [row.bin for row in binned.collect()] == [0, 1, 1, 0]
    assert binned.schema["bin"].metadata["ml_attr"]["type"] == "nominal"


@pytest.mark.parametrize("width", [39, 75, 93])
def test_the_jvm_can_compile_the_packing_of_dozens_of_columns(spark, width, tmp_path, capsys):
    kinds = ["int(id % 2)", "double(id % 2)", "string(id % 2)"]
    columns = [f"{kinds[i % 3]} AS x{i}" for i in range(width)]
    spark.range(40).selectExpr("id % 2 AS label", *columns).write.parquet(f"{tmp_path}/rows")
    data = spark.read.parquet(f"{tmp_path}/rows")
    scored = WeightedNCC(featuresCols=data.columns[1:]).fit(data).transform(data)
    scored.explain("codegen")
    sizes = re.findall(r"maxMethodCodeSize:(\d+)", capsys.readouterr().out)
    assert max(map(int, sizes)) < 8_000
    assert scored.where("prediction <> label").isEmpty()
