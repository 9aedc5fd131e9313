"""Choosing features by accuracy and by price."""

import numpy as np
import pandas as pd
import pytest

from spark_credal import CategoricalNB, FeatureCostNB, InputError, SelectiveNB, WeightedNCC
from spark_credal.core.data.feature_costs import FeaturePrices
from spark_credal.spark.fit import training
from tests.support import counting_jobs, in_memory, sets

PRICES = {"a1": 9, "a2": 2, "a3": 1, "a4": 7, "noise": 3}
FEATURES = list(PRICES)
both_searches = pytest.mark.parametrize("search", ["smooth", "plain"])


def twins(n=2_000):
    """Two pairs of copies. Each pair knows one bit of the label, so one of each is needed."""
    rng = np.random.default_rng(0)
    bits = rng.integers(0, 2, (2, n))
    first, second = (bits ^ (rng.random((2, n)) < 0.05)).astype(str).astype(object)
    columns = {"a1": first, "a2": first, "a3": second, "a4": second}
    noise = rng.choice(["x", "y"], n).astype(object)
    return pd.DataFrame({**columns, "noise": noise, "label": 2 * bits[0] + bits[1]})


@pytest.fixture(scope="module")
def data(spark):
    return spark.createDataFrame(twins())


def chosen(estimator, rows):
    fitted = estimator._learner().fit(in_memory(rows), estimator.getCostMatrix())
    return [feature.name for feature in fitted.counts.features]


@both_searches
def test_the_more_expensive_copy_of_each_pair_goes(data, search):
    model = FeatureCostNB(featuresCols=FEATURES, featureCosts=PRICES, search=search).fit(data)
    assert (model.features, model.totalCost) == (["a2", "a3"], 3)
    assert set(model.path["removed"]) == {"a1", "a4", "noise"}
    assert model.path["cost"].iloc[-1] == 3
    assert model.path["accuracy"].iloc[-1] == pytest.approx(0.9, abs=0.02)
    bought = data.select(*model.features, "label")
    refitted = CategoricalNB(featuresCols=model.features).fit(data)
    assert sets(model.transform(bought)) == sets(refitted.transform(bought))
    assert WeightedNCC(featuresCols=model.features).fit(bought).features == ["a2", "a3"]


def test_sbc_ignores_prices_and_only_reports_them(data):
    model = SelectiveNB(featuresCols=FEATURES, featureCosts=PRICES).fit(data)
    assert (model.features, model.totalCost) == (["a2", "a4"], 9)
    assert SelectiveNB(featuresCols=FEATURES).fit(data).totalCost is None


def test_each_step_has_the_accuracy_of_a_refit(data):
    model = SelectiveNB(featuresCols=FEATURES, tolerance=1).fit(data)
    left, rows = list(FEATURES), twins()
    for step in model.path.itertuples():
        left.remove(step.removed)
        predicted = CategoricalNB(featuresCols=left).fit(data).predict(rows)["prediction"]
        assert step.accuracy == pytest.approx((predicted == rows["label"]).mean())
    assert len(left) == 1


@both_searches
def test_a_budget_or_a_tolerance_removes_more(search):
    estimator = FeatureCostNB(featureCosts=PRICES, search=search)
    assert chosen(estimator.copy().setBudget(3), twins()) == ["a2", "a3"]
    assert chosen(estimator.copy().setBudget(1.5), twins()) == ["a3"]
    assert chosen(estimator.copy().setTolerance(0.1), twins()) == ["a2", "a3"]
    assert chosen(estimator.copy().setTolerance(0.6), twins()) == ["a3"]


@both_searches
def test_a_rare_expensive_class_is_not_traded_away(search):
    rng = np.random.default_rng(1)
    sick = rng.random(5_000) < 0.02
    scan = np.where(sick | (rng.random(5_000) < 0.05), "shadow", "clear").astype(object)
    rows = pd.DataFrame({"scan": scan, "ask": "fine", "label": sick})
    estimator = FeatureCostNB(featureCosts={"scan": 100, "ask": 1}, search=search)
    assert chosen(estimator, rows) == ["ask"]
    estimator.setCostMatrix([{"actual": True, "cost": 50}, {"cost": 1}])
    assert chosen(estimator, rows) == ["scan"]


def test_a_group_pays_its_largest_fee_once():
    entries = [
        {"feature": "iron", "cost": 10, "group": "blood", "discounted_cost": 7},
        {"feature": "salt", "cost": 6, "group": "blood", "discounted_cost": 4},
        {"feature": "age", "cost": 1},
    ]
    prices = FeaturePrices(entries, ["iron", "salt", "age"])
    assert [prices.total(subset) for subset in ([0], [1], [0, 1], [0, 1, 2])] == [10, 6, 14, 15]
    assert list(prices.savings([0, 1, 2])) == [8, 4, 1]


@both_searches
def test_large_data_stays_distributed_and_gives_the_same_path(data, search, monkeypatch):
    estimator = FeatureCostNB(featuresCols=FEATURES, featureCosts=PRICES, search=search)
    in_driver = estimator.fit(data)
    monkeypatch.setattr(training, "COLLECTED_CELLS", 0)
    monkeypatch.delattr(training.TrainingFrame, "collect")
    pd.testing.assert_frame_equal(estimator.fit(data.repartition(3)).path, in_driver.path)


def test_small_data_costs_no_job_for_a_step(spark, classic, data):
    def jobs(features):
        with counting_jobs(spark) as ids:
            SelectiveNB(featuresCols=features, tolerance=1).fit(data)
        return len(ids)

    assert jobs(FEATURES) == jobs(FEATURES[:2])


def test_a_saved_model_keeps_its_path(data, tmp_path):
    model = FeatureCostNB(featuresCols=FEATURES, featureCosts=PRICES).fit(data)
    model.save(str(tmp_path / "model"))
    loaded = type(model).load(str(tmp_path / "model"))
    assert (loaded.features, loaded.totalCost) == (model.features, model.totalCost)
    pd.testing.assert_frame_equal(loaded.path, model.path)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({}, "needs featureCosts"),
        ({"featureCosts": {"a1": 1}}, "no price for 'a2'"),
        ({"featureCosts": PRICES | {"a9": 1}}, "prices 'a9', which is not a feature"),
        ({"featureCosts": PRICES | {"a2": -1}}, "'a2' needs a cost that is finite and not neg"),
        ({"featureCosts": PRICES, "budget": 0.5}, "the cheapest feature, 'a3', costs 1"),
        ({"featureCosts": [{"feature": "a1", "cost": 1}] * 2}, "lists 'a1' twice"),
    ],
)
def test_bad_prices_are_named(params, message):
    with pytest.raises(InputError, match=message):
        chosen(FeatureCostNB(**params), twins(50))
