"""A vector's slots are matched by the names in its metadata, or the vector is refused."""

import pytest
from pyspark.ml.feature import VectorAssembler

from spark_credal import CategoricalNB, FeatureCostNB, InputError
from spark_credal.ml.registry import CLASSIFIERS
from tests.ml.digits import digits, predictions

NAMES = ["noise", "high", "low"]


def assembled(frame, names, column="features"):
    return VectorAssembler(inputCols=names, outputCol=column).transform(frame)


def named(frame, names):
    slots = [{"idx": i, "name": name} for i, name in enumerate(names) if name]
    metadata = {"ml_attr": {"attrs": {"numeric": slots}, "num_attrs": len(names)}}
    return frame.withMetadata("features", metadata)


@pytest.fixture(scope="module")
def train(spark):
    return assembled(spark.createDataFrame(digits()).coalesce(1), NAMES)


@pytest.fixture(scope="module")
def new(spark):
    return spark.createDataFrame(digits(40, seed=1)).coalesce(1)


@pytest.fixture(scope="module")
def model(train):
    return CategoricalNB().fit(train)


TRUTH = list(digits(40, seed=1)["label"])


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_slots_in_another_order_are_matched_by_name(train, new, name):
    priced = {"featureCosts": dict.fromkeys(NAMES, 1)} if name == "tcsnb" else {}
    model = CLASSIFIERS[name](**priced).fit(train)
    assert predictions(model.transform(assembled(new, ["low", "noise", "high"]))) == TRUTH


def test_a_selective_model_needs_only_the_slots_that_it_kept(train, new):
    model = FeatureCostNB(featureCosts=dict.fromkeys(NAMES, 1)).fit(train)
    assert predictions(model.transform(assembled(new, ["low", "high"]))) == TRUTH


def test_other_slots_are_passed_over(model, new):
    wider = assembled(new.withColumn("more", new.noise), ["more", *NAMES])
    assert predictions(model.transform(wider)) == TRUTH


def test_slots_with_no_name_are_read_by_position(model, train, new):
    vectors = assembled(new, NAMES)
    for frame in (vectors.withMetadata("features", {}), named(vectors, [None, "high", None])):
        assert predictions(model.transform(frame)) == TRUTH
    nameless = CategoricalNB().fit(train.withMetadata("features", {}))
    assert predictions(nameless.transform(vectors)) == TRUTH
    nameless.setFeaturesCol("v")
    assert predictions(nameless.transform(assembled(new, NAMES, "v"))) == TRUTH


def test_a_repeated_name_is_read_only_where_it_was(train, new):
    model = CategoricalNB().fit(named(train, ["noise", "x", "x"]))
    vectors = assembled(new, NAMES)
    assert predictions(model.transform(named(vectors, ["noise", "x", "x"]))) == TRUTH
    with pytest.raises(InputError, match="no single slot is named 'x'"):
        model.transform(named(vectors, ["x", "x", "noise"]))


@pytest.mark.parametrize(
    "names",
    [["a", "b", "c"], ["noise", "high", "lo"], ["high", None, None], ["low", "high", "low"]],
)
def test_names_that_do_not_match_are_refused(model, new, names):
    with pytest.raises(InputError, match=f"not assembled as in training.*slots are '{names[0]}'"):
        model.transform(named(assembled(new, NAMES), names))


def test_the_predict_command_matches_slots(spark, command, model, new, tmp_path):
    saved, data, output = (str(tmp_path / n) for n in ("model", "new.parquet", "out.parquet"))
    model.save(saved)
    assembled(new, NAMES[::-1]).write.parquet(data)
    command("predict", data, "--model", saved, "--output", output)
    assert predictions(spark.read.parquet(output)) == TRUTH
