"""Spark ML baselines, against MLlib fitted by hand and a rule that tries every set."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from pyspark.ml import Pipeline
from pyspark.ml.classification import LinearSVC, LogisticRegression
from pyspark.ml.feature import RFormula, SQLTransformer, StringIndexer, VectorAssembler

from spark_credal import InputError
from spark_credal.experiment import evaluate
from spark_credal.experiment.baseline import Baseline
from tests.support import flowers

CLASSES = ["iris", "lily", "rose"]  # a StringIndexer puts the commonest, rose, first
COSTS = [{"actual": "lily", "cost": "price"}, {"cost": 2}]
COMPARED = ["totalCost", "logLoss", "coverage"]


@pytest.fixture(scope="module")
def rows():
    return flowers(120).assign(fold=np.arange(120) % 2, price=np.arange(120) % 7 + 1.0)


@pytest.fixture(scope="module")
def data(spark, rows):
    return spark.createDataFrame(rows).coalesce(1)


def by_hand(data, rows, fold, review_cost):
    assembled = VectorAssembler(inputCols=["size"], outputCol="features").transform(data)
    indexed = assembled.selectExpr("*", "int(label = 'lily') + 2 * int(label = 'rose') AS y")
    model = LogisticRegression(labelCol="y", maxIter=3).fit(indexed.where(f"fold <> {fold}"))
    test, found = rows[rows["fold"] == fold], []
    scores = np.exp(test[["size"]] @ model.coefficientMatrix.toArray().T + model.interceptVector)
    for p, label, price in zip(scores.to_numpy(), test["label"], test["price"], strict=True):
        p, truth, misses = p / p.sum(), CLASSES.index(label), np.array([2, price, 2])
        paid = {
            chosen: review_cost * np.log2(size) + misses * ~np.isin(range(3), chosen)
            for size in (1, 2, 3)
            for chosen in combinations(range(3), size)
        }
        best = min(paid, key=lambda chosen: paid[chosen] @ p)
        found.append((paid[best][truth], -np.log(p[truth]), truth in best))
    return np.mean(found, axis=0)


def test_a_classifier_and_a_pipeline_agree_with_mllib_by_hand(data, rows):
    bare = LogisticRegression(maxIter=3)
    # A formula that takes every column would also take any that evaluate had added.
    formula = RFormula(formula="label ~ . - colour - wet - fold - price", labelCol="y")
    baselines = {"bare": bare, "formula": Pipeline(stages=[formula, bare.copy().setLabelCol("y")])}
    folds = evaluate(
        data, baselines, [COSTS], featuresCols=["size"], foldCol="fold", reviewCost=0.6
    ).folds
    expected = [by_hand(data, rows, fold, 0.6) for fold in (0, 1)]
    assert folds[COMPARED].to_numpy() == pytest.approx(np.array(expected * 2), abs=1e-6)
    assert folds["mic"].isna().all()


@pytest.mark.parametrize("cells", [10**9, 0], ids=["small", "large"])
def test_a_baseline_gets_the_folds_of_the_others(spark, cells):
    """Both always answer 1, so that only the rows of a fold decide their cost. Rows repeat."""
    rows = pd.DataFrame({"x": 0.0, "label": np.arange(60) % 4 // 3 * 4 + 1, "w": np.arange(60) % 7})
    data = spark.createDataFrame(rows).coalesce(1)
    options = {"featuresCols": ["x"], "weightCol": "w", "folds": 2, "localCells": cells}
    folds = evaluate(data, [LinearSVC(maxIter=2), "nb"], **options).folds
    svc, nb = (folds.query("classifier == @name") for name in ("LinearSVC", "nb"))
    assert list(svc["totalCost"]) == pytest.approx(list(nb["totalCost"]))
    assert svc["totalCost"].nunique() == 2
    assert svc["logLoss"].isna().all()
    alone = evaluate(data, ["nb"], **options).folds
    assert_frame_equal(alone[COMPARED], nb[COMPARED].reset_index(drop=True))


def test_a_limit_on_reviews_is_calibrated_on_a_training_fold(data):
    indexer = StringIndexer(inputCol="label", outputCol="y", handleInvalid="keep")
    pipeline = Pipeline(stages=[indexer, LogisticRegression(labelCol="y", maxIter=3)])
    options = {"featuresCols": ["size"], "folds": 3, "reviewCost": 0.05}
    summary = evaluate(data, [pipeline], ["I"], grid={"maxReviewRate": [0.3]}, **options).summary
    assert 0.55 < summary["determinacy"][0] < 0.9


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("SELECT *, int(label = 'rose') AS y FROM __THIS__", "one to one"),
        ("SELECT * FROM __THIS__ WHERE wet", "every row once"),
    ],
)
def test_a_pipeline_that_changes_the_problem_is_refused(data, query, message):
    stages = [SQLTransformer(statement=query), LogisticRegression(labelCol="y", maxIter=0)]
    with pytest.raises(InputError, match=f"baseline LogisticRegression.*{message}"):
        evaluate(data, [Pipeline(stages=stages)], featuresCols=["size"], foldCol="fold")


def test_a_baseline_ends_in_a_classifier(spark):
    with pytest.raises(InputError, match="StringIndexer is none"):
        Baseline(Pipeline(stages=[StringIndexer()]))
