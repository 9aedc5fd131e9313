"""The metrics in money, against a plain computation in pandas."""

from datetime import date

import numpy as np
import pandas as pd
import pytest
from pyspark.ml import Pipeline
from pyspark.ml.functions import array_to_vector
from pyspark.ml.tuning import CrossValidator
from pyspark.sql import functions as F

from spark_credal import InputError, SetEvaluator, SetPredictor

CLASSES, AMOUNT, REVIEW = ["c", "a", "b"], "amount.${usd}", 1.5
FIXED = {(t, i): 0 if t == i else 4 for t in CLASSES for i in CLASSES} | {("a", "b"): 9}
PRICED = FIXED | {("a", "a"): 1, ("b", "b"): -2}
CHEAP_ERROR = PRICED | {("a", "c"): -1}
BY_ROW = PRICED | {("c", "a"): AMOUNT, ("c", "c"): "fee"}
OF_THE_PAPERS = ["mic", "singleCost", "setCost", "singleCostShare", "setCostShare"]


def evaluator(prices, **params):
    costs = [{"actual": t, "predicted": i, "cost": cost} for (t, i), cost in prices.items()]
    own = {"classes": CLASSES, "costMatrix": costs, "reviewCost": REVIEW, "weightCol": "w"}
    return SetEvaluator(**own | params)


@pytest.fixture(scope="module")
def rows():
    rng, n = np.random.default_rng(0), 120
    sets = [rng.permutation(CLASSES)[:size].tolist() for size in rng.integers(1, 4, n)]
    return pd.DataFrame(
        {
            "label": rng.choice([*CLASSES, "unknown"], n, p=[0.3, 0.3, 0.3, 0.1]).tolist(),
            "predictionSet": sets,
            "prediction": [members[0] for members in sets],
            "probability": rng.dirichlet([1, 1, 1], n).tolist(),
            "w": rng.choice([0, 0.5, 1, 3], n),
            AMOUNT: rng.uniform(-2, 30, n),
            "fee": rng.integers(0, 3, n),
            "region": rng.choice(["south", "north", "none"], n).tolist(),
        }
    )


@pytest.fixture(scope="module")
def scored(spark, rows):
    return spark.createDataFrame(rows.astype(object).values.tolist(), [*rows]).coalesce(2)


def in_pandas(rows, prices):
    def price(row, answer):
        matrix = {pair: row[x] if isinstance(x, str) else x for pair, x in prices.items()}
        return matrix.get((row.label, answer), max(matrix.values()))

    def paid(row):
        answers = [row.label] if row.label in row.predictionSet else row.predictionSet
        return REVIEW * np.log2(len(row.predictionSet)) + max(price(row, i) for i in answers)

    def chance(row):
        return dict(zip(CLASSES, row.probability, strict=True)).get(row.label, 1e-15)

    def mean(of, rows=rows):
        return np.average(rows.apply(of, axis=1), weights=rows.w)

    constant = min(mean(lambda row, i=i: price(row, i)) for i in CLASSES)
    by_class = rows[rows.label.isin(CLASSES)].groupby("label")
    return {
        "totalCost": mean(paid),
        "savings": 1 - mean(paid) / constant,
        "cost": mean(lambda row: price(row, row.prediction)),
        "logLoss": mean(lambda row: -np.log(chance(row))),
        "worstClassCoverage": min(
            mean(lambda row: row.label in row.predictionSet, own) for _, own in by_class
        ),
    }


@pytest.mark.parametrize(
    ("prices", "plain"), [(FIXED, True), (PRICED, True), (CHEAP_ERROR, False), (BY_ROW, False)]
)
def test_the_metrics_agree_with_pandas(rows, scored, prices, plain):
    found, expected = evaluator(prices).metrics(scored), in_pandas(rows, prices)
    assert {name: found[name] for name in expected} == pytest.approx(expected)
    assert [found[name] is not None for name in OF_THE_PAPERS] == [plain] * 5


def test_the_papers_metrics_take_the_regrets(scored):
    regrets = {(t, i): cost - PRICED[t, t] for (t, i), cost in PRICED.items()}
    # Without probabilities Spark adds up equal outcomes, so this also compares the two ways.
    expected = evaluator(regrets).metrics(scored.drop("probability"))
    found = evaluator(PRICED).metrics(scored)
    for name in (*OF_THE_PAPERS, "u65", "accuracy"):
        assert found[name] == pytest.approx(expected[name])


def test_metrics_by_a_column(rows, scored):
    table = evaluator(BY_ROW).metrics(scored.replace("none", None, "region"), by="region")
    assert (table.index.name, [*table.index]) == ("region", ["north", "south", None])
    for region, (_, found) in zip(["north", "south", "none"], table.iterrows(), strict=True):
        expected = in_pandas(rows[rows.region == region], BY_ROW)
        assert found[[*expected]].to_dict() == pytest.approx(expected)
    assert table["mic"].isna().all()


def test_metrics_by_day_under_one_matrix(rows, scored):
    days = scored.withColumn("day", F.expr("make_date(2024, 1, 1 + int(fee))")).drop("probability")
    table = evaluator(PRICED).metrics(days, by="day")
    expected = {
        date(2024, 1, 1 + fee): in_pandas(own, PRICED)["savings"]
        for fee, own in rows.groupby("fee")
    }
    assert table["savings"].to_dict() == pytest.approx(expected)
    with pytest.raises(InputError, match="'predictionSet' is of type array"):
        evaluator(PRICED).metrics(days, by="predictionSet")


def test_a_vector_is_read_in_the_order_of_the_model(rows, scored):
    vectors = scored.withColumn("p", array_to_vector("probability")).select("label", "w", "p")
    sets = SetPredictor(classes=CLASSES, probabilityCol="p").transform(vectors)
    loss = evaluator(FIXED, metricName="logLoss", probabilityCol="p", classes=sorted(CLASSES))
    assert loss.evaluate(sets) == pytest.approx(in_pandas(rows, FIXED)["logLoss"])


def test_single_answers_need_no_review_price(rows, scored):
    singles = scored.withColumn("predictionSet", F.array("prediction"))
    found = evaluator(BY_ROW, metricName="totalCost", reviewCost=None).evaluate(singles)
    assert found == pytest.approx(in_pandas(rows, BY_ROW)["cost"])


@pytest.mark.parametrize(
    ("name", "prices", "params", "change", "message"),
    [
        ("totalCost", FIXED, {"reviewCost": None}, {}, "own reviewCost"),
        ("savings", FIXED | {("a", "a"): -99}, {}, {}, "best single answer .* is a gain"),
        ("mic", BY_ROW, {}, {}, "'mic' .* differ by row"),
        ("setCost", CHEAP_ERROR, {}, {}, "'setCost' .* make an error cheaper"),
        ("logLoss", FIXED, {"probabilityCol": "p"}, {}, "probability column 'p' is absent"),
        ("logLoss", FIXED, {}, {"probability": "0.5"}, "a vector or an array"),
        ("logLoss", FIXED, {}, {"probability": "array(0.5, 0.5)"}, "for each of 'c', 'a', 'b'"),
        ("logLoss", FIXED, {}, {"probability": "array(2, 2, 2)"}, "add up to 1"),
    ],
)
def test_a_metric_that_cannot_be_computed(scored, name, prices, params, change, message):
    changed = scored.withColumns({"w": F.col("w")} | {k: F.expr(v) for k, v in change.items()})
    with pytest.raises(InputError, match=message):
        evaluator(prices, metricName=name, **params).evaluate(changed)
    assert evaluator(prices, **params).metrics(changed)[name] is None


@pytest.mark.parametrize(
    ("fee", "message"),
    [
        ("nullif(fee, 1)", "'fee' has a missing or infinite"),
        ("double('inf')", "'fee' has a missing or infinite"),
        ("region", "'fee' is of type string"),
    ],
)
def test_a_bad_cost_names_its_column(scored, fee, message):
    with pytest.raises(InputError, match=message):
        evaluator(BY_ROW).metrics(scored.withColumn("fee", F.expr(fee)))


def test_a_metric_reads_only_the_columns_that_it_needs(rows, scored):
    found = evaluator(BY_ROW, metricName="worstClassCoverage").evaluate(scored.drop("fee"))
    assert found == pytest.approx(in_pandas(rows, BY_ROW)["worstClassCoverage"])


def test_a_cross_validator_finds_the_true_price_of_a_review(spark):
    rng = np.random.default_rng(0)
    risks, amounts = rng.random(600).tolist(), rng.uniform(10, 30, 600).tolist()
    cases = [
        (int(rng.random() < p), [1 - p, p], amount)
        for p, amount in zip(risks, amounts, strict=True)
    ]
    frame = spark.createDataFrame(cases, ["label", "probability", "amount"]).coalesce(1)
    sets = SetPredictor(classes=[0, 1], costMatrix=(costs := [{"cost": "amount"}]))
    search = CrossValidator(
        estimator=Pipeline(stages=[sets]),
        estimatorParamMaps=[{sets.reviewCost: price} for price in (0.01, 5, 100)],
        evaluator=SetEvaluator(metricName="totalCost", costMatrix=costs, reviewCost=5),
        numFolds=2,
        seed=0,
    )
    fitted = search.fit(frame)
    assert np.argmin(fitted.avgMetrics) == 1
    assert fitted.bestModel.stages[0].getReviewCost() == 5
