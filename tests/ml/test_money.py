"""Review prices, limits, costs by row and calibration, on the default classifier."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import spark_credal
from spark_credal import CalibratedSetClassifier, InputError, WeightedNCC
from spark_credal.spark.fit import training
from tests.simulations import blobs, two_categories
from tests.support import sets

BLOBS = [f"x{i}" for i in range(8)]
COSTS = [{"actual": 1, "predicted": 0, "cost": "amount"}, {"predicted": 1, "cost": 20}]


def with_amounts(rows, seed):
    return rows.assign(amount=np.random.default_rng(seed + 50).lognormal(3.5, 1, len(rows)))


def claims(n, seed):
    return with_amounts(blobs(n, seed, (0.7, 0.3)), seed)


def reviewed(scored):
    return scored["predictionSet"].map(len).to_numpy() > 1


def covered(scored):
    return pd.Series([row.label in row.predictionSet for row in scored.itertuples()], scored.index)


@pytest.fixture(scope="module")
def model(spark):
    outputs = {"probabilityCol": "p", "expectedCostCol": "expected"}
    estimator = CalibratedSetClassifier(
        featuresCols=BLOBS, costMatrix=COSTS, reviewCost=2, **outputs
    )
    return estimator.fit(spark.createDataFrame(claims(10_000, 0)))


@pytest.mark.portable
def test_each_row_is_decided_by_its_own_amount(spark, model, tmp_path):
    rows = claims(500, 1)
    model.save(str(tmp_path / "model"))
    local = spark_credal.load(tmp_path / "model")
    for scored in (
        model.transform(spark.createDataFrame(rows)).toPandas(),
        local.predict(rows),
        pd.DataFrame(map(local.predict, rows.to_dict("records"))),
    ):
        p = np.array([row[1] for row in scored["p"]])
        choices = np.array([p * rows["amount"], (1 - p) * 20, np.full(500, 2)])
        assert sets(scored.assign(predictionSet=scored["predictionSet"].map(list))) == [
            [[0], [1], [0, 1]][best] for best in choices.argmin(axis=0)
        ]
        assert_allclose(scored["expected"], choices.min(axis=0))
    assert model.costTable.loc[1, 0] == "amount"


def test_a_limit_keeps_the_reviews_that_save_most(model):
    rows = claims(30_000, 1)
    assert reviewed(model.predict(rows)).mean() > 0.3
    scored = model.copy().setMaxReviewRate(0.15).predict(rows)
    share = reviewed(scored).mean()
    assert 0.13 <= share <= 0.16
    alone = model.copy().setMaxReviewRate(0).predict(rows)
    errors = np.where(rows["label"] == 1, rows["amount"], 20) * (
        alone["prediction"] != rows["label"]
    )
    by_risk = alone["expected"].rank(ascending=False) <= reviewed(scored).sum()
    assert (
        np.where(reviewed(scored), 2, errors).mean() <= np.where(by_risk, 2, errors).mean() + 1e-9
    )


@pytest.mark.parametrize("collected", [0, 10**9], ids=["distributed", "collected"])
def test_a_limit_holds_where_patterns_recur_with_other_amounts(spark, monkeypatch, collected):
    def table(n, seed):
        return with_amounts(two_categories(n, seed, noise=0.5).eval("label = label % 2"), seed)

    monkeypatch.setattr(training, "COLLECTED_CELLS", collected)
    params = {"costMatrix": COSTS, "reviewCost": 2, "maxReviewRate": 0.15}
    estimator = CalibratedSetClassifier(featuresCols=["a", "b"], **params)
    model = estimator.fit(spark.createDataFrame(table(60_000, 0)))
    assert 0.13 <= reviewed(model.predict(table(30_000, 1))).mean() <= 0.16


def test_the_default_price_follows_the_training_amounts(model):
    miss = claims(10_000, 0)["amount"].mean()
    scored = model.copy().setReviewCost(None).predict(claims(500, 1))
    assert_allclose(scored["expected"][reviewed(scored)], 0.7 * miss * 20 / (miss + 20))


@pytest.mark.parametrize("k", [2, 20])
def test_pure_noise_never_gives_one_class(spark, k):
    rows = blobs(6_000, 0, [1 / k] * k, spread=0).assign(label=np.arange(6_000) % k)
    model = CalibratedSetClassifier(featuresCols=BLOBS).fit(spark.createDataFrame(rows))
    assert reviewed(model.predict(blobs(2_000, 1, spread=0))).all()


def test_calibrate_follows_a_shift(spark, model):
    def later(n, seed):
        rows = with_amounts(blobs(n, seed, (0.3, 0.7)), seed)
        rows[BLOBS] += np.random.default_rng(seed + 9).normal(size=(n, 8))
        return rows

    before = model.copy().setObjective("coverage")
    after, rows = before.calibrate(spark.createDataFrame(later(5_000, 1))), later(20_000, 2)
    assert covered(before.predict(rows)).mean() < 0.85
    scored = after.predict(rows)
    assert 0.89 < covered(scored).mean() < 0.92
    p = np.array([row[1] for row in scored["p"]])
    assert (rows["label"] - p).groupby((p * 5).astype(int)).mean().abs().max() < 0.04
    scores = after.explain(rows[:1]).groupby("class")["score"].sum()
    assert np.exp(scores[1]) / np.exp(scores).sum() == pytest.approx(p[0])


def test_coverage_holds_within_each_value(spark, tmp_path):
    def shops(n, seed):
        rows = blobs(n, seed).assign(shop=np.resize(["a", "a", "a", "noisy", None], n))
        rows.loc[rows["shop"] == "noisy", BLOBS] = blobs(n, seed + 7)[BLOBS]
        return rows

    estimator = CalibratedSetClassifier(featuresCols=BLOBS, objective="coverage", coverageBy="shop")
    estimator.fit(spark.createDataFrame(shops(10_000, 0))).save(str(tmp_path / "model"))
    model, rows = spark_credal.ClassifierModel.load(str(tmp_path / "model")), shops(20_000, 1)
    scored = model.transform(spark.createDataFrame(rows)).toPandas()
    assert covered(scored).groupby(scored["shop"].fillna("")).mean().between(0.88, 0.93).all()
    assert sets(model.predict(rows[:1].assign(shop="new"))) == [[0, 1, 2]]
    pooled = covered(model.setCoverageBy(None).predict(rows))
    assert pooled[rows["shop"] == "noisy"].mean() < 0.8


def test_mistakes_are_named(spark, model):
    rows = claims(200, 1)
    frame, gaps = spark.createDataFrame(rows), rows.assign(amount=rows["amount"].shift())
    estimator = CalibratedSetClassifier(featuresCols=BLOBS, costMatrix=COSTS)
    by_fee = model.copy().setParams(costMatrix=[{"cost": "fee"}], maxReviewRate=0.1)
    for call, message in (
        (lambda: estimator.fit(frame.drop("amount")), "cost column 'amount' is absent"),
        (lambda: estimator.fit(spark.createDataFrame(gaps)), "'amount' has a missing"),
        (lambda: model.transform(frame.withColumn("amount", frame.x0 > 0)), "of type boolean"),
        (lambda: model.predict(gaps), "'amount' has a missing"),
        (lambda: model.predict(rows[BLOBS]), "'amount' is absent"),
        (lambda: by_fee.predict(rows), "that have 'fee'.*calibrate"),
        (lambda: WeightedNCC(featuresCols=BLOBS, costMatrix=COSTS).fit(frame), "SetPredictor"),
    ):
        with pytest.raises(InputError, match=message):
            call()
