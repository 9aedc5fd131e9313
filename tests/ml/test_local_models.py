"""Models in this process: the same answers as on Spark, with no Spark."""

import json
import pickle
import pydoc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pyspark.ml import Pipeline

import spark_credal
from spark_credal import ClassifierModel, InputError, WeightedNCC
from spark_credal.local.methods import METHODS
from spark_credal.local.params import params_of
from spark_credal.ml.params import Stage
from spark_credal.ml.registry import CLASSIFIERS
from tests.support import FEATURES, flowers, sets

RELEASED = Path(__file__).with_name("format_1")


@pytest.mark.parametrize("name", METHODS)
def test_a_released_model_answers_frames_and_rows_as_it_did(name):
    model = pickle.loads(pickle.dumps(spark_credal.load(RELEASED / name)))
    expected = pd.read_json(RELEASED / f"{name}.json")
    rows = expected[model.features]
    one_by_one = [model.predict(row) for row in rows.to_dict("records")]
    for scored in (model.predict(rows), pd.DataFrame(json.loads(json.dumps(one_by_one)))):
        for column in ("predictionSet", "prediction"):
            assert list(scored[column]) == list(expected[column])
        assert_allclose(np.array(list(scored["p"])), list(expected["p"]), atol=1e-9)
    lines = model.explain(rows.to_dict("records")[0])
    assert sorted(set(lines["class"][lines["inSet"]])) == sorted(expected["predictionSet"][0])


def test_a_model_goes_from_spark_to_this_process_and_back(garden, garden_model, tmp_path):
    garden_model.save(str(tmp_path / "first"))
    local = spark_credal.load(tmp_path / "first").setParams(costMatrix="IV")
    local.save(tmp_path / "second")
    expected = sets(garden_model.copy().setCostMatrix("IV").transform(garden))
    assert expected != sets(garden_model.toLocal().predict(flowers()))
    assert sets(local.predict(flowers())) == expected
    assert sets(ClassifierModel.load(str(tmp_path / "second")).transform(garden)) == expected
    with pytest.raises(InputError, match="already exists"):
        local.save(tmp_path / "first")


def test_spark_stages_pickle(garden, garden_model):
    estimator, model = pickle.loads(pickle.dumps((WeightedNCC(epsilon=0.1), garden_model)))
    assert estimator.getEpsilon() == 0.1
    assert sets(model.transform(garden)) == sets(garden_model.predict(flowers()))


def test_mistakes_are_named(garden, garden_model, tmp_path):
    model, row = garden_model.toLocal(), {"colour": "red", "size": 1, "wet": True}
    for wrong, message in (
        ({"colour": "red"}, "'size' is absent"),
        (row | {"size": "1.5"}, "'size' is of type string"),
        (row | {"colour": 3}, "'colour' is of type integer"),
        (row | {"size": [1]}, "'size' is of type list"),
        ([row], "one row as a dict"),
        (row | {"prediction": 1}, "'prediction' already exists"),
    ):
        with pytest.raises(InputError, match=message):
            model.predict(wrong)
    with pytest.raises(InputError, match="classes cannot be set"):
        model.setParams(classes=["a"])
    with pytest.raises(InputError, match="'tulip', which is not a class"):
        model.setParams(costMatrix=[{"actual": "tulip", "cost": 1}])
    assert model.params["costMatrix"] == "I"
    with pytest.raises(InputError, match="no saved model"):
        spark_credal.load(tmp_path / "absent")
    Pipeline(stages=[WeightedNCC(featuresCols=FEATURES)]).fit(garden).save(str(tmp_path / "all"))
    with pytest.raises(InputError, match="folders under its stages"):
        spark_credal.load(tmp_path / "all")


@pytest.mark.parametrize("name", METHODS)
def test_a_stage_has_the_params_of_its_learner(name):
    assert CLASSIFIERS[name]._specs() == params_of(METHODS[name].learner)


@pytest.mark.parametrize("name", spark_credal.__all__)
def test_help_describes_every_public_name(name):
    public = getattr(spark_credal, name)
    assert public.__doc__
    members = {name: getattr(public, name) for name in dir(public) if not name.startswith("_")}
    functions = (getattr(member, "fget", member) for member in members.values())
    own = (f for f in functions if getattr(f, "__module__", "").startswith("spark_credal"))
    assert [f for f in own if not f.__doc__] == []
    if isinstance(public, type) and issubclass(public, Stage):
        shown = pydoc.render_doc(public, renderer=pydoc.plaintext)
        assert all(f"{param.name} : " in shown for param in public().params)
