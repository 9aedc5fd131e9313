"""Fields of structs, arrays, and vectors beside raw columns teach what flat columns teach."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pyspark.ml.feature import VectorAssembler

from spark_credal import (
    CalibratedSetClassifier,
    CategoricalNB,
    InputError,
    MDLDiscretizer,
)
from spark_credal.experiment import evaluate
from spark_credal.ml.files import score_file
from spark_credal.spark.fit import training as spark_training

FLAT = ["first", "second", "pulse", "ward", "day", "u", "w", "x"]
NESTED = ["levels", "vitals", "pair", "vitals2.x"]


@pytest.fixture(scope="module")
def flat(spark):
    return spark.range(200, numPartitions=2).selectExpr(
        "id % 2 AS label",
        "if(id % 11 = 0, NULL, label * 3 + id % 5 / 2) AS first",
        "if(id % 11 = 0 OR id % 7 = 0, NULL, label - id % 3 / 2) AS second",
        "if(id % 13 = 0, NULL, 60 + label * 6 + id % 9) AS pulse",
        "if(id % 13 = 0, NULL, concat('ward', (label + id % 3) div 2)) AS ward",
        "if(id % 13 = 0, NULL, date_add(DATE '2024-01-01', int(label * 4 + id % 7))) AS day",
        "double(label * 2 + id % 3) AS u",
        "double(id % 17) AS w",
        "label * 5 + id % 7 AS x",
    )


def nest(flat, pair=("u", "w")):
    stay = "named_struct('ward', ward, 'day', day)"
    return (
        VectorAssembler(inputCols=list(pair), outputCol="pair")
        .transform(flat)
        .selectExpr(
            "label",
            "if(first IS NULL, NULL, array(first, second)) AS levels",
            f"if(pulse IS NULL, NULL, named_struct('pulse', pulse, 'st.ay', {stay})) AS vitals",
            "pair",
            "x AS `vitals2.x`",
            "named_struct('x', 'a decoy') AS vitals2",
        )
    )


def probabilities(scored):
    cells = scored["p"] if isinstance(scored, pd.DataFrame) else (r.p for r in scored.collect())
    return np.array([np.asarray(cell) for cell in cells])


@pytest.fixture(scope="module")
def expected(flat):
    model = CategoricalNB(featuresCols=FLAT, probabilityCol="p").fit(flat)
    return probabilities(model.transform(flat))


@pytest.fixture(scope="module")
def model(flat):
    return CategoricalNB(featuresCols=NESTED, probabilityCol="p").fit(nest(flat))


@pytest.mark.portable
def test_nested_inputs_give_the_model_of_their_flat_columns(flat, model, expected):
    data = nest(flat)
    scored = model.transform(data)
    assert scored.columns == [*data.columns, "predictionSet", "prediction", "p"]
    assert_allclose(probabilities(scored), expected)


def test_pandas_and_single_rows_agree_with_spark(flat, model, expected):
    data = nest(flat)
    rows = [row.asDict(recursive=True) for row in data.collect()]
    for frame in (data.toPandas(), pd.DataFrame(rows), pd.json_normalize(rows).fillna(np.nan)):
        frame = frame.assign(**{"vitals2.x": [row["vitals2.x"] for row in rows]})
        assert_allclose(probabilities(model.toLocal().predict(frame)), expected)
    assert_allclose([model.predict(row)["p"] for row in rows], expected)
    pd.testing.assert_frame_equal(model.drift(data), model.drift(pd.DataFrame(rows)))


def test_renaming_moves_fields_and_slots_and_vectors_are_matched_by_name(flat, model, expected):
    fields = ["vitals.pulse", "vitals.st.ay.ward", "vitals.st.ay.day"]
    assert model.features == ["levels", *fields, "pair", "vitals2.x"]
    renamed = model.copy().setFeaturesCols(["l", "v", "q", "x"])
    names = ["l[0]", "l[1]", "v.pulse", "v.st.ay.ward", "v.st.ay.day", "u", "w", "x"]
    assert sorted(renamed.summary.features.index) == sorted(names)
    moved = nest(flat, pair=("w", "u")).toDF("label", "l", "v", "q", "x", "vitals2")
    assert_allclose(probabilities(renamed.transform(moved)), expected)
    flattened = model.copy().setFeaturesCols(["l", "pulse", "ward", "day", "q", "x"])
    assert flattened.features == flattened.getFeaturesCols()
    with pytest.raises(InputError, match="fitted on columns"):
        model.copy().setFeaturesCol("pair")


def test_slots_that_share_a_name_stay_apart_and_are_still_matched(flat):
    def assembled(*names):
        return VectorAssembler(inputCols=list(names), outputCol="v").transform(flat)

    model = CategoricalNB(featuresCols=["u", "v"], probabilityCol="p").fit(assembled("u", "x"))
    assert sorted(model.summary.features.index) == ["u", "v[u]", "x"]
    assert_allclose(*(probabilities(model.transform(assembled(*n))) for n in ("ux", "xu")))


def test_every_pass_of_the_calibrated_classifier_reads_them(flat, monkeypatch):
    monkeypatch.setattr(spark_training, "COLLECTED_CELLS", 0)
    data = nest(flat).where("vitals IS NOT NULL")
    estimator = CalibratedSetClassifier(featuresCols=NESTED, timeCol="vitals.st.ay.day")
    training = estimator._training(data)
    assert 0 < len(training.sample(np.array([30.0, 30.0]), seed=0).rows) < 120
    assert training.total(lambda rows: np.array(len(rows))) == data.count()


@pytest.mark.parametrize("extension", ["parquet", "jsonl"])
def test_a_file_with_structs_and_arrays_is_scored(spark, flat, tmp_path, extension):
    names = ["levels", "vitals.pulse", "vitals.st.ay.ward"]
    data, path = nest(flat).select("label", "levels", "vitals"), tmp_path / f"rows.{extension}"
    model = CategoricalNB(featuresCols=names, probabilityCol="p").fit(data)
    frame = data.toPandas()
    if extension == "parquet":
        frame.to_parquet(path)
    else:
        frame.to_json(path, orient="records", lines=True)
    scored, _ = score_file(spark, model, str(path), {})
    assert_allclose(probabilities(scored), probabilities(model.predict(frame)))


def test_evaluate_and_the_discretizer_take_fields(flat):
    data = nest(flat)
    results = evaluate(data, ["nb"], featuresCols=NESTED, labelCol="label", folds=2)
    assert results.summary["accuracy"].iloc[0] > 0.9
    cut = MDLDiscretizer(inputCols=["vitals.pulse"], outputCols=["bin"]).fit(data)
    assert cut.transform(data).columns == [*data.columns, "bin"]


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["ragged"], "arrays in 'ragged' need 1 slots, and one has 2"),
        (["words"], "'words' is of type array<string>"),
        (["s.b"], "'s.b' is absent. There are 's.a'"),
        (["s", "s.a"], "'s.a' is listed twice"),
    ],
)
def test_bad_nested_inputs_are_named(spark, names, message):
    data = spark.range(6, numPartitions=1).selectExpr(
        "id % 2 AS label", "sequence(0, label) AS ragged", "array('a') AS words", "struct(id a) s"
    )
    with pytest.raises(InputError, match=message):
        CategoricalNB(featuresCols=names).fit(data)
