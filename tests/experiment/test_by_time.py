"""Folds that are tested on rows later than their training rows."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from pyspark.ml import Pipeline
from pyspark.ml.classification import DecisionTreeClassifier
from pyspark.ml.feature import StringIndexer, VectorAssembler

from spark_credal import CategoricalNB, InputError
from spark_credal.core.data.rows import Feature, numbers
from spark_credal.core.evaluation.splits import period_starts
from spark_credal.experiment import evaluate
from spark_credal.experiment.baseline import Baseline, FittedBaseline
from spark_credal.spark.evaluation import periods
from spark_credal.spark.evaluation.folds import Folding
from spark_credal.spark.fit.targets import Targets
from spark_credal.spark.fit.training_frame import TrainingFrame
from tests.support import setting

SECONDS = ["seconds", "fit_seconds", "predict_seconds"]


@pytest.fixture(scope="module")
def visits(spark):
    """Half the rows are of customers who come back. The class "late" has no early row."""
    rng, n = np.random.default_rng(0), 600
    t, x = rng.integers(60, size=n), rng.integers(3, size=n)
    customer = np.where(np.arange(n) % 2, rng.integers(40, size=n), 100 + np.arange(n))
    label = np.where((x == 2) & (t > 30), "late", np.where(x + rng.normal(size=n) > 1, "a", "b"))
    rows = pd.DataFrame({"id": range(n), "t": t, "x": x, "customer": customer, "label": label})
    return spark.createDataFrame(rows), rows


def _check(rows, splits, grouped):
    """Each split is the ids of the training rows and of the test rows."""
    for ids in splits:
        training, test = (rows.loc[list(each)] for each in ids)
        assert training["t"].max() < test["t"].min()
        if grouped:
            assert not set(training["customer"]) & set(test["customer"])
        else:
            assert len(training) == (rows["t"] < test["t"].min()).sum()
            assert len(test) == rows["t"].between(test["t"].min(), test["t"].max()).sum()
            assert len(test) == pytest.approx(len(rows) / (len(splits) + 1), abs=15)


@pytest.mark.slow
@pytest.mark.parametrize("group", [None, "customer"])
def test_every_path_trains_on_the_same_earlier_rows(visits, group, monkeypatch):
    frame, rows = visits
    seen = []

    def spying(method):
        def spy(self, given, other):
            seen.append({row.id for row in given.select("id").collect()})
            return method(self, given, other)

        return spy

    monkeypatch.setattr(Baseline, "fit", spying(Baseline.fit))
    monkeypatch.setattr(FittedBaseline, "transform", spying(FittedBaseline.transform))
    inputs = {"timeCol": "t", "groupCol": group, "folds": 2, "featuresCols": ["x"]}
    evaluate(frame, [DecisionTreeClassifier(maxDepth=1)], **inputs)
    splits = list(zip(seen[::2], seen[1::2], strict=True))
    _check(rows, splits, group)

    small, large = (evaluate(frame, ["nb"], localCells=n, **inputs).folds for n in (10**9, 0))
    assert_frame_equal(small.drop(columns=SECONDS), large.drop(columns=SECONDS), atol=1e-9)
    for (training, test), found in zip(splits, small["logLoss"], strict=True):
        model = CategoricalNB(featuresCols=["x"], classes=["a", "b", "late"], probabilityCol="p")
        model = model.fit(frame.where(frame["id"].isin(training))).toLocal()
        tested = rows.loc[list(test)]
        shares = np.stack(model.predict(tested)["p"])
        truth = shares[range(len(tested)), tested["label"].map(model.labels.index)]
        assert found == pytest.approx(-np.log(np.maximum(truth, 1e-15)).mean())


def test_drift_shows_only_in_folds_by_time(spark):
    """Each week has its own rule, which a model can learn only from that week's rows."""
    data = spark.range(2_000).selectExpr("id div 100 AS week", "hash(week) > 0 AS label")
    random, forward = (
        evaluate(data, ["nb"], featuresCols=["week"], folds=4, timeCol=time)
        for time in (None, "week")
    )
    assert random.summary["accuracy"][0] > 0.95
    assert forward.summary["accuracy"][0] < 0.7
    assert "4 folds by the time in week, each tested on rows later" in forward.report()


@pytest.mark.parametrize("cells", [10**9, 0], ids=["small", "large"])
def test_the_first_period_may_hold_one_class_and_one_time(spark, cells):
    data = spark.range(180).selectExpr("id div 60 AS t", "id % 3 AS x", "least(t, x) AS label")
    found = evaluate(data, featuresCols=["x"], timeCol="t", folds=2, localCells=cells).folds
    assert list(found.query("fold == 0")["accuracy"]) == pytest.approx([1 / 3] * 4)


def test_a_baseline_calibrates_on_its_latest_rows(spark, monkeypatch):
    data = spark.range(180).selectExpr(
        "id div 60 AS t", "id % 3 AS x", "least(t, x) AS label", "id"
    )
    stages = [
        StringIndexer(inputCol="label", outputCol="y"),
        VectorAssembler(inputCols=["x"], outputCol="features"),
    ]
    tree, times, fit = (
        Pipeline(stages=[*stages, DecisionTreeClassifier(labelCol="y")]),
        [],
        Baseline.fit,
    )

    def spy(self, rows, other):
        times.append([row.t for row in rows.collect()])
        return fit(self, rows, other)

    monkeypatch.setattr(Baseline, "fit", spy)
    assert len(evaluate(data, [tree], timeCol="t", folds=2, objective="coverage").folds) == 2
    assert 35 < len(times[0]) < 60  # of one time, a random share is held out
    assert times[1] == [0] * 60


def _periods(frame, n_folds):
    """Of the rows, in the order of their ids."""
    features = [Feature("id", "number", False)]
    data = TrainingFrame.of(frame, features, Targets("label"))
    rows = Folding(n_folds, time_column="t").fixed(data)[0].collect(features)
    return rows.folds[numbers(rows.columns[0]).argsort()] // (n_folds + 1)


@pytest.mark.parametrize(
    "time",
    [
        "date_add(DATE '1969-12-30', int(step))",
        "timestamp_micros(1700000000000000 + step)",
        # New York's clocks skip from 2:00 to 3:00 on this day.
        "make_timestamp_ntz(2024, 3, 10, 2 + step div 2, step % 2 * 30, 0)",
        "(step - 1) / 3e9",
        "CAST(step / 100 AS DECIMAL(5, 2))",
    ],
)
def test_kinds_of_time(spark, time):
    data = spark.range(8).selectExpr("id", "id % 2 AS label", "id div 2 AS step", f"{time} AS t")
    with setting(spark, "spark.sql.session.timeZone", "America/New_York"):
        assert list(_periods(data, 3)) == [0, 0, 1, 1, 2, 2, 3, 3]


def test_a_sample_of_the_times_gives_even_periods_however_the_rows_are_split(spark, monkeypatch):
    monkeypatch.setattr(periods, "MAX_TIMES", 500)
    data = spark.range(8_000).selectExpr("id", "id % 2 AS label", "greatest(id, 1999) AS t")
    found = _periods(data, 3)
    assert np.bincount(found) == pytest.approx([2_000] * 4, rel=0.15)
    assert (found == _periods(data.repartition(3), 3)).all()


@pytest.mark.parametrize("rows", [[90, 1, 1, 1], [1, 1, 1, 90], [1, 90, 1, 1]])
def test_a_crowded_time_leaves_no_period_empty(rows):
    assert list(period_starts(np.arange(4.0), np.array(rows), 4)) == [1, 2, 3]


@pytest.mark.parametrize(
    ("time", "arguments", "message"),
    [
        ("nullif(id, 3)", {}, "'t' has a missing or infinite value"),
        ("if(id < 2, double('nan'), id)", {}, "'t' has a missing or infinite value"),
        ("id % 4", {}, "10 folds need 11 distinct times.* has 4. Use 3 folds"),
        ("string(id)", {}, "is of type string. It must hold dates"),
        ("id", {"foldCol": "x"}, "a time column or a fold column"),
        ("id", {"repeats": 2}, "Leave repeats at 1"),
        ("id", {"groupCol": "x"}, "too few rows or groups"),
        ("id", {"groupCol": "x", "localCells": 0}, "too few rows or groups"),
    ],
)
def test_mistakes_are_named(spark, time, arguments, message):
    data = spark.range(40).selectExpr("id % 2 AS x", "id % 2 AS label", f"{time} AS t")
    with pytest.raises(InputError, match=message):
        evaluate(data, ["nb"], featuresCols=["x"], timeCol="t", **arguments)
