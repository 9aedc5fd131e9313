"""Names, text and codes that Spark or Python would misread."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from pyspark.ml.feature import VectorAssembler
from pyspark.sql import functions as F

from spark_credal import CalibratedSetClassifier, CategoricalNB, InputError, MDLDiscretizer
from spark_credal.core.data.hashing import xxhash64
from spark_credal.experiment import evaluate
from spark_credal.spark.transfer.utf8 import decoded, encoded
from tests.support import sets

BOTH_WAYS = pytest.mark.parametrize("cells", [10**9, 0], ids=["small", "large"])


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"featuresCols": ["Label"]}, "label column 'label' cannot also be a feature"),
        ({"featuresCols": ["label"], "labelCol": "LABEL"}, "'LABEL' cannot also be a feature"),
        ({"featuresCols": ["W"], "weightCol": "w"}, "weight column 'w' cannot also be a feature"),
        ({"featuresCol": "all"}, "label column 'label' cannot also be a feature"),
        ({"featuresCols": ["id", "ID"]}, "'id' is listed twice"),
    ],
)
def test_a_column_has_one_role_in_whichever_case_it_is_named(spark, params, message):
    data = spark.range(20).selectExpr("id", "id % 2 AS label", "1 AS w")
    data = VectorAssembler(inputCols=["id", "label"], outputCol="all").transform(data)
    with pytest.raises(InputError, match=message):
        CategoricalNB(**params).fit(data)


@pytest.fixture(scope="module")
def dollars(spark):
    """Each name with a variable has a decoy: what is left once Spark has substituted it."""
    truths = {"n": "id % 3", "x": "id % 3 / 2", "t": "string(id % 3)", "y": "id % 3"}
    truths |= {"w": "2", "g": "id % 20", "f": "id % 2"}
    data = spark.range(120).selectExpr(*truths.values(), *(f"0 AS {name}" for name in truths))
    return data.toDF(*(name + "${usd}" for name in truths), *truths)


@pytest.mark.parametrize("feature", ["n${usd}", "X${usd}", "t${usd}"])
def test_a_name_with_a_variable_is_that_column(dollars, feature):
    targets = {"labelCol": "y${usd}", "weightCol": "w${usd}"}
    model = CategoricalNB(featuresCols=[feature], predictionCol="p${q}", **targets).fit(dollars)
    scored = model.transform(dollars)
    assert scored.columns == [*dollars.columns, "predictionSet", "p${q}"]
    pairs = scored.select(dollars["y${usd}"], "p${q}").collect()
    assert [tuple(pair) for pair in pairs] == [(i % 3, i % 3) for i in range(120)]


@pytest.mark.portable
def test_the_discretizer_reads_a_name_with_a_variable(dollars):
    cutter = MDLDiscretizer(inputCols=["x${usd}"], outputCols=["b${usd}"], labelCol="y${usd}")
    binned = cutter.fit(dollars).transform(dollars)
    assert binned.columns == [*dollars.columns, "b${usd}"]
    assert [row[-1] for row in binned.collect()] == [i % 3 for i in range(120)]


@pytest.mark.parametrize("folds", [{}, {"groupCol": "g${usd}"}, {"foldCol": "f${usd}"}])
def test_validation_reads_names_with_a_variable(dollars, folds):
    inputs = {"featuresCols": ["t${usd}"], "labelCol": "y${usd}", "weightCol": "w${usd}"}
    results = evaluate(dollars, ["nb"], folds=2, localCells=0, **inputs, **folds)
    assert list(results.folds["accuracy"]) == [1, 1]


def test_the_commands_read_a_name_with_a_variable(command, shared, tmp_path):
    data, model, output = shared / "cases/dollar-name.csv", tmp_path / "m", tmp_path / "p.parquet"
    learning = ("--label", "outcome", "--classifier", "nb")
    command("train", data, *learning, "--model", model)
    command("predict", data, "--model", model, "--output", output)
    scored = pd.read_parquet(output)
    assert list(scored["price${usd}"]) == list(pd.read_csv(data)["price${usd}"])
    assert list(scored["prediction"]) == list(scored["outcome"])
    command("evaluate", data, *learning, "--folds", 2, "--output", tmp_path / "results")
    assert list(pd.read_csv(tmp_path / "results/folds.csv")["accuracy"]) == [1, 1]
    refusal = command(
        "train", data, *learning, "--features", "Outcome", "--model", tmp_path / "n", status=2
    )
    assert "cannot also be a feature" in refusal


def test_an_option_with_a_variable_is_taken_as_typed(command, tmp_path):
    data, model, null_marker = tmp_path / "rows.csv", tmp_path / "m", "${it's}\\"
    data.write_text("x,${y}\n" + f"1,a\n1,a\n2,b\n{null_marker},{null_marker}\n" * 10)
    learning = (
        "--label",
        "${y}",
        "--classifier",
        "nb",
        "--read-option",
        f"nullValue={null_marker}",
    )
    printed = command("train", data, *learning, "--model", model)
    assert "1.5" in printed  # the cut, so x was read as numbers
    assert null_marker not in printed


@pytest.mark.portable
def test_text_is_hashed_as_spark_hashes_it(spark):
    rng = np.random.default_rng(0)
    texts = [rng.bytes(n) for n in [*range(130), 5_000]] + ["\U0010fe80é".encode()]
    data = spark.createDataFrame([(text,) for text in texts], "raw binary")
    expected = [row[0] for row in data.selectExpr("xxhash64(string(raw))").collect()]
    assert xxhash64(texts).tolist() == expected
    assert [encoded(decoded(text).encode().decode()) for text in texts] == texts


def _with_bytes(spark, texts):
    rows = [(text, i) for i, text in enumerate(texts)] * 30
    return spark.createDataFrame(rows, "raw binary, i int").selectExpr("string(raw) AS text", "i")


@pytest.mark.parametrize(
    "estimator",
    [CategoricalNB(), CategoricalNB(handleUnseen="error"), CalibratedSetClassifier()],
    ids=["hashed", "as text", "collected"],
)
def test_text_that_is_not_utf8_keeps_its_categories(spark, estimator, tmp_path):
    data = _with_bytes(spark, [b"caf\xe9", b"caf\xe8", "café".encode(), "caf\ufffd".encode()])
    model = estimator.setParams(featuresCols=["text"], labelCol="i").fit(data)
    assert str(model.summary).encode()
    model.save(str(tmp_path / "model"))
    assert (
        sets(type(model).load(str(tmp_path / "model")).transform(data)) == [[0], [1], [2], [3]] * 30
    )


@pytest.mark.portable
def test_labels_and_fold_names_that_are_not_utf8(spark):
    data = _with_bytes(spark, [b"caf\xe9", b"th\xe9"])
    estimator = CategoricalNB(featuresCols=["i"], labelCol="text")
    assert sets(estimator.fit(data).transform(data)) == [["caf\ufffd"], ["th\ufffd"]] * 30
    alike = _with_bytes(spark, [b"caf\xe9", b"caf\xe8"])
    with pytest.raises(InputError, match="differ only in bytes that are not UTF-8"):
        estimator.fit(alike)
    rows = alike.crossJoin(spark.range(2).selectExpr("id", "id AS label"))
    results = evaluate(rows, ["nb"], featuresCols=["id"], foldCol="text")
    assert list(results.folds["accuracy"]) == [1, 1]


@pytest.mark.parametrize("classifier", [CategoricalNB, CalibratedSetClassifier])
def test_codes_beyond_a_long_are_distinct(spark, classifier, tmp_path):
    codes = [5, 2**64 + 5, 2**63, 2**63 + 1, -(2**63) - 1, 10**38 - 1]
    rows = [(Decimal(code), i) for i, code in enumerate(codes)] * 30
    data = spark.createDataFrame(rows, "code decimal(38, 0), label int")
    fitted = classifier(featuresCols=["code"], categoricalCols=["code"]).fit(data)
    fitted.save(str(tmp_path / "model"))
    model, expected = type(fitted).load(str(tmp_path / "model")), [[i] for _, i in rows]
    assert sets(model.transform(data)) == expected
    assert sets(model.predict(pd.DataFrame(rows, columns=data.columns))) == expected
    assert sets(model.transform(spark.range(5, 6).toDF("code"))) == [[0]]


@pytest.mark.oldest
def test_codes_beyond_a_long_in_validation_and_as_labels(spark):
    data = spark.range(60).selectExpr(
        f"CAST({2**64}BD + id % 3 AS DECIMAL(38, 0)) AS code", "id % 3 AS label"
    )
    inputs = {"featuresCols": ["code"], "categoricalCols": ["code"]}
    assert list(evaluate(data, ["nb"], folds=2, localCells=0, **inputs).folds["accuracy"]) == [1, 1]
    with pytest.raises(InputError, match=r"holds 1844674407370955161\d.*Cast the column to string"):
        CategoricalNB(featuresCols=["label"], labelCol="code").fit(data)


@BOTH_WAYS
@pytest.mark.parametrize(("collation", "other"), [("UTF8_LCASE", "E"), ("UNICODE_CI_AI", "É")])
def test_a_group_is_whatever_its_collation_calls_equal(spark, cells, collation, other):
    """The label follows the customer and nothing else, so only a leak can predict it."""
    if not hasattr(F, "collate"):
        pytest.skip("collations came in Spark 4")
    data = spark.range(800).selectExpr(
        "string(id % 200) AS customer",
        f"collate(concat(if(id < 400, 'e', '{other}'), id % 200), '{collation}') AS name",
        "hash(id % 200) > 0 AS label",
    )
    results = evaluate(
        data, ["nb"], featuresCols=["customer"], groupCol="name", folds=4, localCells=cells
    )
    assert results.summary["accuracy"][0] < 0.65
