import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from pyspark.sql import functions as F

from spark_credal import CostSensitiveNCC, InputError, SetEvaluator
from spark_credal.core.data.folds import stratified_folds
from spark_credal.experiment import evaluate, runner
from spark_credal.spark.fit import training_frame
from tests.support import FEATURES, flowers

BOTH_WAYS = pytest.mark.parametrize("cells", [10**9, 0], ids=["small", "large"])
TIMES = ["seconds", "fit_seconds", "predict_seconds"]


@pytest.fixture(scope="module")
def folded(spark):
    rows = flowers(600).assign(fold=np.arange(600) % 3 + 1, w=np.arange(600) % 4 / 2)
    rows.loc[::7, "size"] = np.nan
    rows.loc[::11, "colour"] = None
    rows.loc[1, ["colour", "label"]] = "once"
    return spark.createDataFrame(rows)


def test_small_data_is_stratified_exactly():
    labels = np.repeat([0, 1, 2], [53, 17, 1])
    folds = stratified_folds(labels, None, 5, [0, 0])
    shares = pd.crosstab(labels, folds)
    assert (shares.max(axis=1) - shares.min(axis=1) <= 1).all()
    assert np.ptp(np.bincount(folds)) == 1
    assert (folds != stratified_folds(labels, None, 5, [0, 1])).any()


def test_both_ways_agree_with_each_other_and_with_a_plain_fit(folded):
    inputs = {"featuresCols": FEATURES, "weightCol": "w"}
    small, large = (
        evaluate(
            folded, costMatrices=["0/1", "III"], foldCol="fold", localCells=cells, **inputs
        ).folds
        for cells in (10**9, 0)
    )
    assert len(small) == 4 * 2 * 3
    assert_frame_equal(small.drop(columns=TIMES), large.drop(columns=TIMES), rtol=0, atol=1e-9)
    # The class "once" has one row, in fold 2, and still counts there.
    classes = ["iris", "lily", "once", "rose"]
    model = CostSensitiveNCC(**inputs, classes=classes, costMatrix="III").fit(
        folded.where("fold <> 2")
    )
    [row] = large.query("classifier == 'cs-ncc' and cost_matrix == 'III' and fold == 2").to_dict(
        "records"
    )
    plain = SetEvaluator(costMatrix="III", weightCol="w", reviewCost=row["reviewCost"]).metrics(
        model.transform(folded.where("fold = 2"))
    )
    found = {name: None if np.isnan(row[name]) else row[name] for name in plain}
    assert found == pytest.approx(plain, abs=1e-9)


def test_ten_folds_of_large_data_take_one_count_and_one_scoring_pass(garden, monkeypatch):
    passes, aggregate = [], training_frame.aggregate
    monkeypatch.setattr(
        training_frame, "aggregate", lambda *args: passes.append(1) or aggregate(*args)
    )
    results = evaluate(
        garden, ["nb", "cs-ncc", "weighted-ncc"], ["I", "II"], featuresCols=FEATURES, localCells=0
    )
    assert (len(results.folds), len(passes)) == (60, 2)


@BOTH_WAYS
def test_a_group_stays_in_one_fold(spark, cells):
    """The label follows the customer and nothing else, so only a leak can predict it."""
    data = spark.range(2_000).selectExpr(
        "string(id % 200) AS customer", "hash(id % 200) > 0 AS label"
    )
    leaky, grouped = (
        evaluate(data, ["nb"], featuresCols=["customer"], groupCol=group, localCells=cells).summary
        for group in (None, "customer")
    )
    assert leaky["accuracy"][0] == 1
    assert grouped["accuracy"][0] < 0.65


def test_identical_rows_spread_over_the_folds_of_large_data(spark):
    data = spark.range(2_000).selectExpr("id % 2 AS x", "id % 2 AS label")
    folds = evaluate(data, ["nb"], featuresCols=["x"], localCells=0).folds
    assert list(folds["accuracy"]) == [1] * 10


def test_rows_that_arrive_in_another_order_keep_their_folds(garden):
    noise = F.udf(lambda: __import__("random").random(), "double").asNondeterministic()
    shuffled = garden.withColumn("noise", noise()).sortWithinPartitions("noise").drop("noise")
    one, other = (
        evaluate(shuffled, ["nb"], featuresCols=FEATURES, folds=3, localCells=0) for _ in "12"
    )
    assert_frame_equal(one.folds.drop(columns=TIMES), other.folds.drop(columns=TIMES))


def test_grids_repeats_and_a_failing_data_set(garden):
    data = {"good": garden, "bad": garden.drop("size"), "half": garden.limit(150)}
    results = evaluate(
        data, ["nb", "ncc"], grid={"s": [1, 9]}, folds=3, repeats=2, featuresCols=FEATURES
    )
    assert list(results.summary["classifier"]) == ["nb", "ncc(s=1)", "ncc(s=9)"] * 2
    assert len(results.folds) == 2 * 3 * 6
    assert results.summary["setSize"][:3].is_monotonic_increasing
    assert "'size' is absent" in results.failures["bad"]
    assert set(results.tests["test"]) == {"corrected t", "wilcoxon", "friedman", "nemenyi"}


@BOTH_WAYS
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"groupCol": "wet"}, "too few rows or groups"),
        ({"foldCol": "batch"}, "'batch' is absent"),
        ({"costMatrices": [[{"actual": "tulip", "cost": 1}]]}, "'tulip'"),
        ({"folds": 1}, "folds must be"),
    ],
)
def test_mistakes_are_named(garden, cells, arguments, message):
    with pytest.raises(InputError, match=message):
        evaluate(garden, ["nb"], featuresCols=["size"], localCells=cells, **arguments)


@BOTH_WAYS
def test_each_classifier_reads_the_columns_as_it_would_alone(spark, cells, monkeypatch):
    data = spark.range(240).selectExpr(
        "concat('order ', id, ' came ', if(id % 3 = 0, 'late', 'early'), ' this week') AS note",
        "timestamp_seconds(id * 3600) AS at",
        "id % 3 = 0 AS label",
    )

    def folds(*classifiers):
        inputs = {"featuresCols": ["note", "at"], "timeCol": "at", "localCells": cells}
        return evaluate(data, classifiers, folds=2, **inputs).folds.drop(columns=TIMES)

    made, trials_on = [], runner.trials_on
    monkeypatch.setattr(runner, "trials_on", lambda *a: made.append(trials_on(*a)) or made[-1])
    together = folds("nb", "calibrated", "ncc")
    assert list(together["classifier"].unique()) == ["nb", "calibrated", "ncc"]
    nb, calibrated, _ = made[0][0]
    assert (nb.features[0].free_text, calibrated.features[0].free_text) == (False, True)
    assert calibrated.learner.time_col == "at"
    assert_frame_equal(together[:2], folds("nb"))
