"""SetPredictor behind other models, against the truth or the rule written out."""

from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pyspark.errors import PythonException
from pyspark.ml import Pipeline, PipelineModel
from pyspark.ml.classification import LogisticRegression, NaiveBayes, RandomForestClassifier
from pyspark.ml.feature import VectorAssembler
from pyspark.ml.functions import array_to_vector, vector_to_array
from pyspark.ml.linalg import Vectors, VectorUDT
from pyspark.sql import functions as F
from pyspark.sql import types as T
from scipy.special import log_softmax

from spark_credal import InputError, SetEvaluator, SetPredictor
from tests.simulations import blobs
from tests.support import sets

BLOBS = [f"x{i}" for i in range(8)]
NAMES = ["ok", "fraud", "abuse"]
BY_ROW = [{"actual": "fraud", "cost": "amount"}, {"cost": 20}]


def known(n, seed):
    """Rows whose labels are drawn from their probabilities."""
    rng = np.random.default_rng(seed)
    p = rng.dirichlet([0.9, 0.5, 0.4], n)
    labels = (rng.random((n, 1)) > p.cumsum(axis=1)[:, :2]).sum(axis=1)
    columns = {"label": np.take(NAMES, labels), "amount": rng.lognormal(3, 1, n)}
    return pd.DataFrame({"probability": p.tolist(), **columns})


def matrices(rows):
    """``BY_ROW``, as ``[row, answer, truth]``."""
    by_truth = np.where([0, 1, 0], rows[["amount"]].to_numpy(), 20)
    return by_truth[:, None, :] * (1 - np.eye(3))


def probabilities(scored):
    return np.stack(scored["probability"])


def covered(scored):
    return pd.Series([row.label in row.predictionSet for row in scored.itertuples()], scored.index)


def log_loss(scored):
    p = probabilities(scored)[np.arange(len(scored)), scored["label"].astype(int)]
    return -np.log(p.clip(1e-15)).mean()


def collected(scored):
    return scored.select(
        "label", "predictionSet", vector_to_array("probability").alias("probability")
    ).toPandas()


def with_features(spark, rows, copies=1):
    features = array_to_vector(F.flatten(F.array_repeat(F.array(*BLOBS), copies)))
    return spark.createDataFrame(rows).withColumn("features", features)


@pytest.fixture(scope="module")
def calibrated(spark):
    """Shared between tests: copy it before setting a param."""
    predictor = SetPredictor(classes=NAMES, costMatrix=BY_ROW, reviewCost=2)
    return predictor.calibrate(spark.createDataFrame(known(10_000, 0)))


@pytest.fixture(scope="module")
def new(spark):
    return spark.createDataFrame(known(20_000, 1))


@pytest.mark.portable
@pytest.mark.parametrize("kind", ["array", "vector"])
def test_each_row_gets_its_cheapest_set(spark, kind):
    rows = known(200, 0)
    frame = spark.createDataFrame(rows).withColumn("prediction", F.lit(-1.0))
    if kind == "vector":
        frame = frame.withColumn("probability", array_to_vector("probability"))
    predictor = SetPredictor(classes=NAMES, costMatrix=BY_ROW, reviewCost=3, expectedCostCol="cost")
    scored = predictor.transform(frame)
    assert scored.dtypes[:3] == frame.dtypes[:3]
    assert scored.columns == [*rows, "predictionSet", "prediction", "cost"]
    subsets = [list(s) for size in (1, 2, 3) for s in combinations(range(3), size)]
    for row, p, m in zip(scored.collect(), probabilities(rows), matrices(rows), strict=True):
        single = (m @ p).argmin()
        cost, best = min(
            (3 * np.log2(len(s)) + np.delete(p * m[s].max(axis=0), s).sum(), s)
            for s in subsets
            if single in s
        )
        assert (row.prediction, row.predictionSet) == (NAMES[single], [NAMES[c] for c in best])
        assert row.cost == pytest.approx(cost)


def test_sparse_vectors_and_any_column_name(spark):
    sparse = Vectors.sparse(3, {2: 1.0}), Vectors.sparse(3, {0: 0.5, 1: 0.5})
    vectors, name = [*sparse, Vectors.dense(0, 1, 0)], "p.of `${x}`"
    schema = T.StructType().add(name, VectorUDT()).add("prediction", "integer")
    frame = spark.createDataFrame([(vector, 7) for vector in vectors], schema)
    scored = SetPredictor(probabilityCol=name, predictionCol="answer").transform(frame).collect()
    assert [tuple(row)[1:] for row in scored] == [(7, [2], 2.0), (7, [0, 1], 0.0), (7, [1], 1.0)]


@pytest.mark.parametrize(
    ("classifier", "copies", "label_type"),
    [
        (partial(RandomForestClassifier, numTrees=8, maxDepth=12, seed=0), 1, "int"),
        # Copies of the features make it so sure that probabilities underflow.
        (partial(NaiveBayes, modelType="gaussian"), 150, "double"),
    ],
    ids=["forest", "naive Bayes"],
)
def test_calibration_mends_exact_zeros(spark, classifier, copies, label_type):
    train, held, later = (
        with_features(spark, blobs(n, seed), copies).withColumn(
            "label", F.col("label").cast(label_type)
        )
        for seed, n in enumerate((600, 2_000, 3_000))
    )
    model = classifier().fit(train)
    predictor = SetPredictor(objective="coverage").calibrate(model.transform(held))
    scored = predictor.transform(given := model.transform(later))
    assert dict(scored.dtypes)["predictionSet"] == f"array<{label_type}>"
    assert scored.schema["probability"].metadata == given.schema["probability"].metadata
    before, after = collected(SetPredictor().transform(given)), collected(scored)
    assert (probabilities(before) == 0).any(axis=1).mean() > 0.1
    assert 0.885 < covered(after).mean() < 0.94
    assert log_loss(after) < best_log_loss(before) + 0.02


def best_log_loss(scored):
    """In hindsight: of any temperature, with any stand-in for a probability of 0."""
    p, labels = probabilities(scored), scored["label"].to_numpy(int)
    return min(
        -log_softmax(np.log(np.where(p > 0, p, zero)) * factor, axis=1)[
            range(len(p)), labels
        ].mean()
        for zero in (1e-320, 1e-7, 1e-3, 0.01, 0.05)
        for factor in np.geomspace(1e-3, 2, 40)
    )


def test_a_limit_keeps_the_reviews_that_save_most(calibrated, new):
    scored = calibrated.copy().setMaxReviewRate(0.15).transform(new).toPandas()
    assert_allclose(probabilities(scored), probabilities(known(20_000, 1)), atol=0.03)
    m, truth = matrices(scored), pd.Index(NAMES).get_indexer(scored["label"])

    def total_cost(label_sets):
        members = np.array([[name in labels for name in NAMES] for labels in label_sets])
        errors = m[np.arange(len(m)), :, truth]
        missed = ~members[np.arange(len(m)), truth]
        return (2 * np.log2(members.sum(axis=1)) + missed * (errors * members).max(axis=1)).mean()

    n_reviewed = (scored["predictionSet"].map(len) > 1).sum()
    assert 0.13 <= n_reviewed / len(scored) <= 0.16
    unlimited = sets(calibrated.transform(new).toPandas())
    assert np.mean([len(labels) > 1 for labels in unlimited]) > 0.3
    risk = pd.Series(np.einsum("nit,nt->ni", m, probabilities(scored)).min(axis=1))
    riskiest = zip(risk.rank(ascending=False), unlimited, scored["prediction"], strict=True)
    by_risk = [labels if rank <= n_reviewed else [single] for rank, labels, single in riskiest]
    assert total_cost(scored["predictionSet"]) <= total_cost(by_risk)


def test_coverage_holds_overall_and_for_each_class(calibrated, new):
    predictor = calibrated.copy().setParams(objective="coverage", coverage=0.95, costMatrix="0/1")
    assert 0.945 < covered(predictor.transform(new).toPandas()).mean() < 0.96
    scored = predictor.setPerClass(True).transform(new).toPandas()
    assert covered(scored).groupby(scored["label"]).mean().between(0.94, 0.965).all()


def test_coverage_holds_within_each_value(spark):
    def shops(n, seed):
        rows = known(n, seed).assign(shop=np.resize(["a", "a", "a", "noisy", None], n))
        rows.loc[rows["shop"] == "noisy", "label"] = known(n, seed + 7)["label"]
        return spark.createDataFrame(rows)

    predictor = SetPredictor(classes=NAMES, objective="coverage", coverageBy="shop")
    scored = predictor.calibrate(shops(10_000, 0)).transform(shops(20_000, 1)).toPandas()
    assert covered(scored).groupby(scored["shop"].fillna("")).mean().between(0.885, 0.93).all()


def test_weights_undo_a_sampling_of_the_held_out_rows(spark, new):
    rows = known(30_000, 0).assign(weight=lambda rows: np.where(rows["label"] == "ok", 5, 1))
    held = spark.createDataFrame(rows[rows.index % rows["weight"] == 0])
    predictor = SetPredictor(classes=NAMES, weightCol="weight", maxReviewRate=0.15)
    scored = predictor.calibrate(held).transform(new).toPandas()
    assert_allclose(probabilities(scored), probabilities(known(20_000, 1)), atol=0.03)
    assert 0.13 <= (scored["predictionSet"].map(len) > 1).mean() <= 0.16


@pytest.mark.portable
def test_a_saved_predictor_gives_the_same_rows(spark, calibrated, tmp_path):
    predictor = calibrated.copy().setMaxReviewRate(0.15)
    predictor.save(str(tmp_path / "sets"))
    rows = known(300, 1)
    rows.at[0, "probability"] = [0.0, 0.5, 0.5]
    frame = spark.createDataFrame(rows)
    loaded = SetPredictor.load(str(tmp_path / "sets"))
    assert loaded.transform(frame).collect() == predictor.transform(frame).collect()


@pytest.fixture(scope="module")
def pipeline(spark):
    stages = [VectorAssembler(inputCols=BLOBS, outputCol="features"), LogisticRegression(maxIter=5)]
    return Pipeline(stages=[*stages, SetPredictor()]).fit(spark.createDataFrame(blobs(500, 0)))


def test_a_reloaded_pipeline_is_evaluated_and_scores_a_stream(spark, pipeline, tmp_path):
    rows = blobs(400, 1).astype({"label": float})
    frame = spark.createDataFrame(rows)
    pipeline.save(str(tmp_path / "pipeline"))
    loaded = PipelineModel.load(str(tmp_path / "pipeline"))
    scored, expected = loaded.transform(frame), collected(pipeline.transform(frame))
    metrics = SetEvaluator().metrics(scored)
    assert metrics["coverage"] == pytest.approx(covered(expected).mean())
    assert metrics["setSize"] == pytest.approx(expected["predictionSet"].map(len).mean())
    likeliest = probabilities(expected).argmax(axis=1)
    assert metrics["accuracy"] == pytest.approx((likeliest == rows["label"]).mean())

    (tmp_path / "arriving").mkdir()
    rows.to_parquet(tmp_path / "arriving" / "rows.parquet")
    stream = spark.readStream.schema(frame.schema).parquet(str(tmp_path / "arriving"))
    writer = loaded.transform(stream).writeStream.format("memory").queryName("streamed_sets")
    writer.trigger(availableNow=True).start().awaitTermination()
    assert sets(spark.table("streamed_sets")) == list(map(list, expected["predictionSet"]))
    with pytest.raises(InputError, match=r"stream .* Set classes"):
        SetPredictor().transform(stream.withColumn("probability", F.array("x0", "x1")))


def test_no_rows_give_no_rows_where_the_classes_are_known(spark, pipeline, new):
    assert sets(pipeline.transform(spark.createDataFrame(blobs(5, 0)).where("x0 > 99"))) == []
    assert sets(SetPredictor(classes=NAMES).transform(new.limit(0))) == []


def test_mistakes_are_named_before_any_row_is_scored(spark, pipeline, calibrated, new):
    described = PipelineModel(pipeline.stages[:2]).transform(spark.createDataFrame(blobs(5, 0)))
    few = spark.createDataFrame(known(50, 0))
    for call, message in (
        (lambda: SetPredictor().transform(new.limit(0)), "No row has probabilities.*Set classes"),
        (lambda: SetPredictor(classes=NAMES).calibrate(new.limit(0)), "no rows"),
        (lambda: SetPredictor(classes=[0, 1]).transform(described), "holds 3 .* 2 classes"),
        (lambda: SetPredictor(classes=[*NAMES, "x"]).calibrate(few), "must hold 4 probabilities"),
        (lambda: SetPredictor().calibrate(few), "'abuse'.* which classes does not name"),
        (lambda: SetPredictor(probabilityCol="amount").transform(new), "a vector or an array"),
        (lambda: calibrated.transform(new.drop("amount")), "cost column 'amount' is absent"),
        (lambda: calibrated.copy().setClasses(NAMES[::-1]), "before you call calibrate"),
    ):
        with pytest.raises(InputError, match=message):
            call()


@pytest.mark.parametrize(
    "params",
    [
        {"maxReviewRate": 0.15},
        {"objective": "coverage"},
        {"objective": "coverage", "coverageBy": "label"},
        {"costMatrix": "II"},
        {"costMatrix": BY_ROW},
    ],
    ids=str,
)
def test_what_needs_held_out_rows_names_calibrate(new, params):
    with pytest.raises(InputError, match="calibrate"):
        SetPredictor(classes=NAMES, **params).transform(new)


@pytest.mark.parametrize(
    "bad", ["NULL", "array(NULL, 1.0)", "array(0.5, 0.5, 0.0)", "array(2.0, -1.0)"]
)
def test_a_bad_row_is_an_error_that_names_the_column(spark, bad):
    frame = spark.range(2, numPartitions=1).selectExpr(
        f"if(id = 0, array(0.5, 0.5), {bad}) AS probability"
    )
    with pytest.raises(PythonException, match="'probability' must hold 2 probabilities"):
        SetPredictor().transform(frame).collect()


def test_a_null_vector_is_an_error_that_names_the_column(spark):
    frame = spark.createDataFrame([(Vectors.dense(0.5, 0.5),), (None,)], ["probability"])
    with pytest.raises(PythonException, match="none may be missing"):
        SetPredictor().transform(frame).collect()


@pytest.mark.deployment
@pytest.mark.usefixtures("classic")
def test_behind_xgboost_in_a_saved_pipeline(spark, tmp_path):
    from xgboost.collective import Config
    from xgboost.spark import SparkXGBClassifier

    train, held, later = (with_features(spark, blobs(5_000, seed)) for seed in range(3))
    tracker = Config(tracker_host_ip="127.0.0.1")
    boosted = SparkXGBClassifier(n_estimators=30, coll_cfg=tracker).fit(train)
    predictor = SetPredictor(maxReviewRate=0.15).calibrate(boosted.transform(held))
    PipelineModel([boosted, predictor]).save(str(tmp_path / "pipeline"))
    scored = collected(PipelineModel.load(str(tmp_path / "pipeline")).transform(later))
    assert 0.13 <= (scored["predictionSet"].map(len) > 1).mean() <= 0.16
    assert log_loss(scored) < log_loss(
        collected(SetPredictor().transform(boosted.transform(later)))
    )
