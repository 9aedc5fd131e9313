import numpy as np
import pandas as pd
import pytest
from chispa import assert_df_equality
from numpy.testing import assert_allclose
from pyspark.ml import Pipeline
from pyspark.ml.feature import StringIndexer, VectorAssembler
from pyspark.ml.linalg import Vectors
from pyspark.sql import functions as F

from spark_credal import NCC, CategoricalNB, InputError, MDLDiscretizer, WeightedNCC
from tests.support import FEATURES, flowers, sets

BOUNDS = {"lowerCol": "lower", "upperCol": "upper"}


def test_an_unseen_category_is_skipped_kept_or_refused(garden, garden_model):
    strange = garden.limit(20).withColumn("colour", F.lit("mauve"))
    without = WeightedNCC(featuresCols=["size", "wet"], costMatrix="I").fit(garden)
    model = garden_model.copy()
    assert sets(model.transform(strange)) == sets(without.transform(strange))
    assert sets(model.setHandleUnseen("keep").transform(strange)) == [model.labels] * 20
    model.setHandleUnseen("error")
    assert sets(model.transform(garden)) == sets(garden_model.transform(garden))
    with pytest.raises(Exception, match="'colour' has the value 'mauve'"):
        model.transform(strange).collect()


def test_a_missing_value_is_the_mean_or_the_first_of_the_modes(spark):
    rows = [(1.0, 9, "a"), (2.0, 9, "a"), (10.0, 10, "b"), (11.0, 10, "b")] * 10
    data = spark.createDataFrame(rows, "x double, code int, label string")
    params = {"featuresCols": ["x", "code"], "categoricalCols": ["code"], **BOUNDS}
    model = NCC(**params).fit(data)
    probes = [(6.0, 10, ""), (None, None, ""), (float("nan"), 10, "")]
    filled, *missing = model.transform(spark.createDataFrame(probes, data.schema)).collect()
    assert [row.upper for row in missing] == [filled.upper] * 2
    with pytest.raises(InputError, match="'code' has a missing value"):
        model.setHandleMissing("error").predict(pd.DataFrame({"x": [1.0], "code": [None]}))
    with pytest.raises(InputError, match="'x' has a missing value"):
        NCC(**params, handleMissing="error").fit(spark.createDataFrame(rows + probes, data.schema))


def test_degenerate_numbers_give_finite_cuts_and_bounds(spark):
    data = spark.range(200).selectExpr(
        "id < 100 AS label",
        "1 AS constant",
        "CAST(NULL AS DOUBLE) AS nothing",
        "CAST(NULL AS STRING) AS no_text",
        "if(id < 50, double('-inf'), if(id > 150, double('inf'), id)) AS infinite",
        "double('inf') AS only_infinite",
        "CASE WHEN id < 100 THEN 1e308 WHEN id < 190 THEN 1.7e308 END AS huge",
        "if(id < 100, 1D, 1.0000000000000002D) AS neighbours",
    )
    numbers = [name for name in data.columns if name not in ("label", "no_text")]
    cuts = MDLDiscretizer(inputCols=numbers, outputCols=[f"{n}_" for n in numbers]).fit(data).cuts
    assert cuts.pop("huge") == pytest.approx([1.165789e308], rel=1e-6)
    nothing = {name: [] for name in ("constant", "nothing", "only_infinite")}
    assert cuts == {**nothing, "infinite": [99.5], "neighbours": [1.0]}
    scored = (
        WeightedNCC(featuresCols=data.columns[1:], **BOUNDS).fit(data).transform(data).collect()
    )
    assert np.isfinite([row.lower + row.upper for row in scored]).all()
    assert all(row.prediction == row.label for row in scored)


@pytest.mark.parametrize(
    ("data_type", "values"),
    [
        ("long", [2**53, 2**53 + 1, -(2**63), 2**63 - 1, 0, 127, 128, -1]),
        ("string", ["", "null", "NaN", "None", " ", "a,b", "a\x1fb", "\x00", "\n", "'`\\", "😀"]),
        ("double", [0.5, 0.25, -1.0]),
    ],
)
def test_every_value_is_a_category_of_its_own(spark, data_type, values):
    """A null is the mode, which is the first value and class 0."""
    rows = [(value, 1, i) for i, value in enumerate(values)] * 9 + [(values[0], 1, 0), (None, 1, 0)]
    data = spark.createDataFrame(rows, f"x {data_type}, small int, label int")
    model = CategoricalNB(featuresCols=["small", "x"], categoricalCols=["x"]).fit(data)
    expected = [[label] for *_, label in rows]
    assert sets(model.transform(data)) == expected
    local = pd.DataFrame({"x": pd.array([row[0] for row in rows]), "small": 1})
    assert sets(model.predict(local)) == expected


@pytest.mark.portable
def test_dozens_of_integers_give_the_same_model_as_a_few(spark):
    kinds = ["id % 3", "nullif(id % 4, 1)", f"nullif({2**53} + id % 3, {2**53})", "-id", "id < 9"]
    columns = [f"{kinds[i] if i < len(kinds) else 0} AS x{i}" for i in range(50)]
    data = spark.range(60).selectExpr("id % 3 + id div 50 AS label", *columns)
    few, many = (
        CategoricalNB(featuresCols=names, categoricalCols=["x0", "x2"], probabilityCol="p")
        .fit(data)
        .transform(data)
        .collect()
        for names in (data.columns[1:6], data.columns[1:])
    )
    assert_allclose([row.p for row in many], [row.p for row in few])


def test_rare_text_beyond_the_first_rows_is_learnt(spark):
    data = spark.range(0, 120_000, numPartitions=3).selectExpr(
        "if(id < 119990, concat('v', id % 300), 'rare') AS x",
        "id >= 119990 OR id % 300 = 7 AS label",
    )
    model = CategoricalNB(featuresCols=["x"]).fit(data)
    assert model.transform(data).where("prediction <> label").count() == 0


def test_awkward_names_work_and_come_out_unchanged(garden, garden_model):
    names = ["a.b", "a b (<5%) -- [:x/y]", "a`b'${c}", "größe"]
    data = garden.toDF(*names).select("*", F.lit(1).alias("count"), F.lit(2).alias("x.y"))
    model = WeightedNCC(
        featuresCols=names[:3],
        labelCol="größe",
        costMatrix="I",
        predictionCol="p.q",
        weightCol="count",
    ).fit(data)
    scored = model.transform(data)
    assert scored.columns == [*data.columns, "predictionSet", "p.q"]
    assert_df_equality(scored.drop("predictionSet", "p.q"), data)
    assert sets(scored) == sets(garden_model.transform(garden))


def test_2500_features(spark):
    kinds = ["id % 2", "double(id % 2)", "string(id % 2)"]
    columns = [f"{kinds[i % 3]} AS x{i}" for i in range(2500)]
    data = spark.range(0, 40, numPartitions=1).selectExpr("id % 2 AS label", *columns)
    scored = WeightedNCC(featuresCols=data.columns[1:], **BOUNDS).fit(data).transform(data)
    for row in scored.select("label", "predictionSet", "lower").collect():
        assert (row.predictionSet, row.lower[row.label]) == ([row.label], 1)


def test_column_order_and_width_of_integers_do_not_matter(spark):
    data = spark.range(90).selectExpr("id AS x", "id % 7 AS code", "id < 30 AS label")
    model = WeightedNCC(featuresCols=["x", "code"], categoricalCols=["code"]).fit(data)
    for code, x in (("int", "smallint"), ("double", "decimal(9, 2)")):
        other = data.selectExpr(f"CAST(code AS {code}) AS code", f"CAST(x AS {x}) AS x")
        assert sets(model.transform(other)) == sets(model.transform(data))


def test_transform_itself_names_a_wrong_column(garden, garden_model):
    for data, message in [
        (garden.drop("size"), "'size' is absent"),
        (garden.withColumn("size", F.lit("big")), "'size' is of type string"),
        (garden.withColumn("colour", F.lit(1)), "'colour' is of type int"),
        (garden.withColumn("prediction", F.lit(1)), "'prediction' already exists"),
    ]:
        with pytest.raises(InputError, match=message):
            garden_model.transform(data)
        with pytest.raises(InputError, match=message):
            garden_model.predict(data.toPandas())


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({}, "Name raw columns in featuresCols"),
        ({"featuresCols": []}, "no feature"),
        ({"featuresCols": ["day"]}, "'day' is of type binary.*must be numbers"),
        ({"featuresCols": ["size", "size"]}, "listed twice"),
        ({"featuresCols": ["size"], "categoricalCols": ["wet"]}, "'wet', which is not a feature"),
        ({"featuresCols": "size"}, "featuresCols.*not a list"),
        ({"handleUnseen": "drop"}, "handleUnseen.*'skip', 'keep', 'error'"),
        ({"costs": "I"}, "no param 'costs'"),
    ],
)
def test_bad_features_and_params_are_named(garden, params, message):
    with pytest.raises(InputError, match=message):
        WeightedNCC(**params).fit(garden.withColumn("day", F.lit(b"day")))


def test_a_vector_gives_the_same_model_as_its_columns(garden, garden_model):
    stages = [
        StringIndexer(inputCol="colour", outputCol="index"),
        VectorAssembler(inputCols=["index", "size", "wet"], outputCol="features"),
        WeightedNCC(costMatrix="I", categoricalCols=["wet"]),
    ]
    pipeline = Pipeline(stages=stages).fit(garden)
    scored = pipeline.transform(garden)
    assert pipeline.stages[-1].features == ["features"]
    assert sets(scored) == sets(garden_model.transform(garden))
    assert sets(pipeline.stages[-1].predict(scored.select("features").toPandas())) == sets(scored)


def test_sparse_dense_and_null_vectors_mix(spark):
    rows = [(Vectors.sparse(3, {2: 5}), 1), (Vectors.dense(0, 0, 5), 1), (Vectors.sparse(3, {}), 0)]
    data = spark.createDataFrame([*rows * 10, (None, 1)], ["features", "label"])
    model = CategoricalNB().fit(data)
    assert sets(model.transform(data)) == [[1], [1], [0]] * 10 + [[1]]
    with pytest.raises(InputError, match="need 3 slots, and one has 1"):
        CategoricalNB().fit(data.union(spark.createDataFrame([(Vectors.dense(1), 1)])))


@pytest.mark.oldest
@pytest.mark.parametrize("stored", [[1.0], [0.0, 1.0, 2.0], [1.0, -0.5, np.nan]])
def test_wide_sparse_vectors_give_the_same_model_as_their_columns(spark, stored):
    rng = np.random.default_rng(0)
    labels, weights = rng.integers(0, 3, 400), rng.uniform(0.5, 2, 400)
    filled = rng.random((400, 30)) < 0.03 + 0.2 * (np.arange(30) % 3 == labels[:, None])
    filled[:, 0] = True  # no zero may be left over from rounding the weights
    matrix = np.where(filled, rng.choice(stored, filled.shape), 0)
    vectors = [
        Vectors.sparse(30, np.flatnonzero(mask), row[mask])
        for row, mask in zip(matrix, filled, strict=True)
    ]
    vectors[1], vectors[2], matrix[2] = Vectors.dense(matrix[1]), None, np.nan
    names = [f"features[{i}]" for i in range(30)]
    rows = zip(vectors, labels.tolist(), weights.tolist(), matrix.tolist(), strict=True)
    data = spark.createDataFrame(
        [(*r[:3], *r[3]) for r in rows], ["features", "label", "w", *names]
    )
    learner = CategoricalNB(categoricalCols=names[:9], weightCol="w", probabilityCol="p")
    sparse, columns = (
        [row.p for row in learner.fit(data, params).transform(data).collect()]
        for params in ({}, {learner.featuresCols: names})
    )
    assert_allclose(sparse, columns)


def test_vectors_too_wide_for_one_batch_are_scored_in_pieces(spark):
    size, n_rows = 6_000, 9_000
    rows = [(Vectors.sparse(size, {i % 7 * 800: 1}), i % 7) for i in range(n_rows)]
    data = spark.createDataFrame(rows, ["features", "label"]).coalesce(1)
    scored = CategoricalNB().fit(data).transform(data)
    assert sets(scored) == [[label] for _, label in rows]


def test_a_vector_of_too_many_slots_is_refused(spark):
    rows = [(Vectors.sparse(2**18, {i: 1}), i) for i in range(2)]
    with pytest.raises(
        InputError, match=r"262,144 slots, and the limit is 50,000.*Hash into fewer"
    ):
        CategoricalNB().fit(spark.createDataFrame(rows, ["features", "label"]))


def test_a_weight_is_that_many_rows(spark):
    rows = flowers(120).assign(w=np.arange(120) % 4)
    rows.loc[0, ["colour", "label"]] = "weightless"
    copies = rows.loc[rows.index.repeat(rows["w"])]
    weighted, repeated = (
        WeightedNCC(featuresCols=FEATURES, weightCol=w, **BOUNDS).fit(spark.createDataFrame(data))
        for w, data in (("w", rows), (None, copies))
    )
    assert weighted.labels == repeated.labels
    assert_allclose(list(weighted.predict(rows)["upper"]), list(repeated.predict(rows)["upper"]))


@pytest.mark.parametrize(
    ("weight", "message"),
    [
        *((f"if(id = 3, {bad}, 1)", "'w' has a negative") for bad in ("-1", "NULL")),
        *((f"if(id = 3, double('{bad}'), 1)", "'w' has a negative") for bad in ("nan", "inf")),
        ("0.01", "look normalised.*multiply by 100"),
        ("'heavy'", "'w' must be numeric"),
    ],
)
def test_bad_weights_are_named(spark, weight, message):
    data = spark.range(100).selectExpr("id", "id % 2 AS label", f"{weight} AS w")
    with pytest.raises(InputError, match=message):
        WeightedNCC(featuresCols=["id"], weightCol="w").fit(data)


def test_the_discretizer_closes_bins_on_the_right_and_imputes(spark):
    data = spark.range(90).selectExpr("id AS `a.b`", "1 AS flat", "(id + 10) div 40 AS label")
    model = MDLDiscretizer(inputCols=["a.b", "flat"], outputCols=["bin.1", "bin 2"]).fit(data)
    assert model.cuts == {"a.b": [29.5, 69.5], "flat": []}
    bins = {-np.inf: 0, 29.5: 0, 29.500000000000004: 1, 69.5: 1, np.inf: 2, None: 1, np.nan: 1}
    probes = spark.createDataFrame([(x, x) for x in bins], "`a.b` double, flat double")
    binned = model.transform(probes)
    assert binned.columns == ["a.b", "flat", "bin.1", "bin 2"]
    assert [row[2:] for row in binned.collect()] == [(b, 0) for b in bins.values()]
    assert binned.schema["bin.1"].metadata == {"ml_attr": {"type": "nominal", "num_vals": 3}}
