"""Passes that see other rows than the earlier ones, or the same rows split in another way."""

import pickle
from collections import Counter
from itertools import count

import numpy as np
import pandas as pd
import pytest
from pyspark.sql import functions as F

from spark_credal import CalibratedSetClassifier, CategoricalNB
from spark_credal.core.data.rows import Feature, numbers
from spark_credal.core.errors import UnstableInputError
from spark_credal.experiment import evaluate
from spark_credal.spark.evaluation.folds import Folding
from spark_credal.spark.evaluation.validation import fingerprint
from spark_credal.spark.fit import training_frame
from spark_credal.spark.fit.targets import Targets
from spark_credal.spark.fit.training_frame import TrainingFrame
from tests.support import setting

X = [Feature("x", "number", False)]


def _changing(spark, tmp_path, before, after):
    """A DataFrame whose rows follow a file, and what rewrites that file."""
    flag = tmp_path / "changed"
    changed = F.udf(lambda _: flag.exists(), "boolean")
    data = spark.range(0, 600, numPartitions=1).withColumn("changed", changed("id"))
    columns = (
        f"if(changed, {after.get(name, sql)}, {sql}) AS {name}" for name, sql in before.items()
    )
    return data.selectExpr(*columns), flag.touch


def test_the_error_survives_pickling():
    error = pickle.loads(pickle.dumps(UnstableInputError()))
    assert isinstance(error, UnstableInputError)
    assert "changed between two passes" in str(error)


def test_a_label_first_seen_in_the_second_pass(spark, tmp_path, monkeypatch):
    data, change = _changing(spark, tmp_path, {"x": "id", "label": "id % 2"}, {"label": "id % 3"})
    aggregate = training_frame.aggregate
    monkeypatch.setattr(training_frame, "aggregate", lambda *args: change() or aggregate(*args))
    with pytest.raises(UnstableInputError, match="changed between two passes"):
        CategoricalNB(featuresCols=["x"]).fit(data)


@pytest.mark.parametrize(
    ("kind", "before", "after"),
    [
        ("number", "id % 5", "id % 4"),
        ("number", "1.8e9", "1.8e9 + 0.1"),
        ("number", "id / 7", "nullif(id, 300) / 7"),
        ("text", "string(id % 5)", "string(if(id = 7, 1, id % 5))"),
    ],
)
def test_a_pass_notices_that_a_feature_changed(spark, tmp_path, kind, before, after):
    data, change = _changing(spark, tmp_path, {"x": before, "label": "id % 2"}, {"x": after})
    features = [Feature("x", kind, kind == "text")]
    rows = TrainingFrame.of(data, features, Targets("label"))
    rows.run(rows.codec(features), lambda batches: {0: sum(len(b.rows) for b in batches)})
    assert len(rows.collect(features)) == 600
    change()
    with pytest.raises(UnstableInputError):
        rows.collect(features)


def test_rounding_in_a_recomputed_feature_is_no_change(spark, tmp_path):
    before, after = {"x": "id / 7", "label": "id % 2"}, {"x": "id / 7 * (1 + 1e-14)"}
    data, change = _changing(spark, tmp_path, before, after)
    folded = next(Folding(3).random(TrainingFrame.of(data, X, Targets("label")), X))
    first = folded.collect(X)
    change()
    second = folded.collect(X)
    assert (numbers(first.columns[0]) != numbers(second.columns[0])).any()
    assert (first.folds == second.folds).all()


@pytest.mark.parametrize("n_rows", [500, 60_000])
def test_a_feature_built_on_the_clock(spark, n_rows):
    data = spark.range(n_rows).selectExpr(
        "double(current_timestamp()) + id % 2 / 100 AS age",
        "hash(id) / 1e9 + id % 2 * 9 AS size",
        "id % 2 AS label",
    )
    try:
        model = CalibratedSetClassifier(featuresCols=["age", "size"]).fit(data)
    except UnstableInputError:
        assert n_rows > 500  # few rows are read once
    else:
        cut = model._fitted.counts.encoders[0].cuts[0]
        probes = pd.DataFrame({"age": [cut - 0.005, cut + 0.005], "size": [0.0, 9.0]})
        assert list(model.predict(probes)["prediction"]) == [0, 1]


@pytest.fixture(params=[3_000, 7], ids=["distinct", "copies"])
def resplit(request, spark, tmp_path, monkeypatch):
    """Rows in a file that Spark splits anew for every pass, and their values."""
    values = np.arange(3_000) % request.param
    pd.DataFrame({"x": values, "label": values % 2}).to_csv(tmp_path / "rows.csv", index=False)
    sizes, aggregate = count(5_000, 1_700), training_frame.aggregate

    def split_anew(*args):
        with setting(spark, "spark.sql.files.maxPartitionBytes", str(next(sizes))):
            return aggregate(*args)

    monkeypatch.setattr(training_frame, "aggregate", split_anew)
    return spark.read.csv(str(tmp_path / "rows.csv"), "x int, label int", header=True), values


def test_each_row_is_in_one_fold_however_the_files_are_split(resplit):
    data, values = resplit
    folded = next(Folding(3).random(TrainingFrame.of(data, X, Targets("label")), X))
    parts = [folded.collect(X, F.col(folded.fold_column) == fold) for fold in range(3)]
    held = [numbers(rows.columns[0]) for rows in parts]
    assert Counter(np.concatenate(held)) == Counter(values)
    assert [len(fold) for fold in held] == pytest.approx([1_000] * 3, abs=100)


def test_files_that_are_split_anew_are_no_changing_input(resplit):
    data, values = resplit
    results = evaluate(data, ["nb"], featuresCols=["x"], folds=3, localCells=0)
    truth = 1 if values.max() < 7 else 0.5
    assert list(results.folds["accuracy"]) == pytest.approx([truth] * 3, abs=0.06)


def test_a_fingerprint_follows_the_rows_and_not_their_split(spark):
    data = spark.range(90).selectExpr("id % 9 AS x")
    assert fingerprint(data.repartition(5)) == fingerprint(data)
    assert fingerprint(data.selectExpr("if(x = 3, 4, x) AS x")) != fingerprint(data)
