import numpy as np
import pandas as pd
import pytest
from chispa import assert_df_equality
from numpy.testing import assert_allclose

from spark_credal import CalibratedSetClassifier, CalibratedSetClassifierModel, SetEvaluator
from spark_credal.experiment import evaluate
from spark_credal.spark.fit import training, training_frame
from tests.simulations import aggregated, blobs, items, visits
from tests.support import FEATURES, flowers, sets

SAMPLE = 40_000
"""Smaller than the tables here, so that Spark has to draw it."""


@pytest.fixture(scope="module")
def model(garden):
    return CalibratedSetClassifier(featuresCols=FEATURES, probabilityCol="p").fit(garden)


@pytest.fixture
def passes(monkeypatch):
    widths, run = [], training_frame.TrainingFrame.run

    def spy(self, codec, *args, **kwargs):
        widths.append(codec.width)
        return run(self, codec, *args, **kwargs)

    monkeypatch.setattr(training_frame.TrainingFrame, "run", spy)
    return widths


def test_it_saves_and_loads(model, garden, tmp_path):
    model.save(str(tmp_path / "model"))
    loaded = CalibratedSetClassifierModel.load(str(tmp_path / "model"))
    for objective in ({}, {model.objective: "coverage", model.perClass: True}):
        assert_df_equality(loaded.transform(garden, objective), model.transform(garden, objective))


def test_the_prediction_is_the_class_of_least_expected_cost(model):
    expensive = model.copy().setCostMatrix([{"actual": "lily", "cost": 6}, {"cost": 1}])
    scored = expensive.predict(flowers(seed=1))
    risks = np.array(list(scored["p"])) @ expensive.costTable.to_numpy()
    assert list(scored["prediction"]) == [expensive.labels[i] for i in risks.argmin(axis=1)]
    for objective in ("mic", "u65", "u80", "coverage"):
        rows = expensive.setObjective(objective).setCoverage(0.5).predict(flowers(seed=1))
        assert all(row.prediction in row.predictionSet for row in rows.itertuples())
    assert (scored["prediction"] != model.predict(flowers(seed=1))["prediction"]).any()


def test_a_grid_over_decisions_learns_once(garden, passes):
    estimator = CalibratedSetClassifier(featuresCols=FEATURES, objective="coverage")
    models = estimator.fit(garden, [{estimator.coverage: rate} for rate in (0.7, 0.9, 0.99)])
    sizes = [np.mean(list(map(len, sets(m.predict(flowers(seed=1)))))) for m in models]
    assert sizes[0] < sizes[1] < sizes[2]
    assert len(passes) == 1


def test_large_data_takes_three_passes_and_keeps_its_promise(spark, passes):
    def rows(seed):
        labelled = spark.range(0, 220_000, numPartitions=3).selectExpr(
            f"if(rand({seed}) < 0.004, 2, id % 2) AS y", f"randn({seed + 1}) AS noise"
        )
        numbers = (f"y + noise + 0.2 * randn({seed + 10 * i}) AS x{i}" for i in range(1, 10))
        return labelled.selectExpr("string(y) AS label", "string(round(noise + y)) AS x0", *numbers)

    train, test = rows(0), rows(1000)
    model = CalibratedSetClassifier(
        featuresCols=train.columns[1:], objective="coverage", perClass=True, sampleSize=SAMPLE
    ).fit(train)
    assert len(passes) == 3
    counts = dict(train.groupBy("label").count().collect())
    assert model.summary.classes["count"].to_dict() == counts
    hits = model.transform(test).selectExpr(
        "label", "int(array_contains(predictionSet, label)) hit"
    )
    by_class = dict(hits.groupBy("label").avg().collect())
    assert_allclose([by_class["0"], by_class["1"]], 0.9, atol=0.015)
    assert by_class["2"] > 0.87  # about 175 rows set its threshold
    scored = model.setPerClass(False).transform(test)
    assert SetEvaluator(metricName="coverage").evaluate(scored) == pytest.approx(0.9, abs=0.01)


BLOBS = [f"x{i}" for i in range(8)]


@pytest.fixture
def distributed(monkeypatch):
    """No table counts as small enough to collect."""
    monkeypatch.setattr(training, "COLLECTED_CELLS", 0)


def coverage_by_class(model, rows):
    scored = model.predict(rows)
    hits = [row.label in row.predictionSet for row in scored.itertuples()]
    return pd.Series(hits, scored.index).groupby(scored["label"]).mean()


def promising(**params):
    return CalibratedSetClassifier(objective="coverage", perClass=True, sampleSize=SAMPLE, **params)


@pytest.mark.parametrize(("n", "copies"), [(2_000, 30), (45_000, 2)])
def test_a_join_that_repeats_rows_across_partitions(spark, distributed, n, copies):
    joined = spark.createDataFrame(blobs(n, 0)).crossJoin(spark.range(copies)).repartition(11)
    model = promising(featuresCols=BLOBS).fit(joined)
    assert model.summary.classes["independent"].sum() == pytest.approx(n, rel=0.01)
    assert coverage_by_class(model, blobs(20_000, 1)).between(0.88, 0.95).all()


def test_an_aggregated_table_on_spark(spark, distributed):
    patterns, counts = aggregated(items(10**6, 0))
    table = spark.createDataFrame(patterns.assign(n=counts))
    names, test = ["item", "shop"], items(50_000, 1)
    estimator = promising(
        featuresCols=names, categoricalCols=names, weightCol="n", handleUnseen="error"
    )
    model = estimator.fit(table)
    assert model.transform(table).where("prediction IS NOT NULL").count() == len(patterns)
    known = test[test["item"].isin(patterns["item"])]
    assert (model.predict(known)["prediction"] == known["label"]).mean() > 0.93
    assert coverage_by_class(model.setHandleUnseen("skip"), test).min() > 0.88


def test_partitions_change_no_sample(spark, distributed):
    table, new = spark.createDataFrame(blobs(50_000, 0)), blobs(100, 1)
    estimator = CalibratedSetClassifier(featuresCols=BLOBS, probabilityCol="p", sampleSize=SAMPLE)
    one, other = (
        np.array(list(estimator.fit(frame).predict(new)["p"]))
        for frame in (table, table.repartition(3, "x0"))
    )
    assert_allclose(one, other, atol=1e-6)


def test_groups_of_large_data_cover_new_people(spark, distributed):
    rows, people = visits(1_000, 0, each=60)
    table = spark.createDataFrame(rows.assign(person=people.astype(str)))
    model = promising(featuresCols=BLOBS, groupCol="person").fit(table)
    assert coverage_by_class(model, blobs(20_000, 1)).between(0.88, 0.96).all()


@pytest.mark.parametrize("cells", [10**9, 0], ids=["small", "large"])
def test_evaluate_passes_its_groups_on(spark, cells):
    rows, people = visits(600, 0)
    table = spark.createDataFrame(rows.assign(person=people))
    inputs = {"featuresCols": BLOBS, "objective": "coverage", "folds": 3, "localCells": cells}
    summary = evaluate(table, ["nb", "calibrated"], groupCol="person", **inputs).summary
    assert 0.88 < summary["coverage"][1] < 0.95


def test_a_class_too_small_for_its_promise_is_reported(spark, caplog):
    rows = blobs(300, 0)
    rows.loc[:3, "label"] = 7
    model = promising(featuresCols=BLOBS).fit(spark.createDataFrame(rows))
    assert "Every set holds 7" in caplog.text
    assert "Every set holds 7" in str(model.summary)
