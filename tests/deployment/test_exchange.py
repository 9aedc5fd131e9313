"""A model saved on one kind of Spark loads on the others, each in a process of its own."""

import json

import pyspark
import pytest
from numpy.testing import assert_allclose
from pyspark.ml import Pipeline, PipelineModel

from spark_credal import CalibratedSetClassifier, MDLDiscretizer, WeightedNCC
from tests.ml.test_persistence import params_of
from tests.support import FEATURES, sets

pytestmark = pytest.mark.deployment


@pytest.fixture
def exchange(request):
    return request.config.getoption("--exchange") or pytest.skip("needs --exchange")


@pytest.mark.portable
def test_saving(garden, exchange, mode):
    stages = [
        MDLDiscretizer(inputCols=["size"], outputCols=["bin"]),
        WeightedNCC(featuresCols=[*FEATURES, "bin"], costMatrix="II", lowerCol="lower"),
        CalibratedSetClassifier(featuresCols=FEATURES, predictionSetCol="set", predictionCol="one"),
    ]
    model, folder = Pipeline(stages=stages).fit(garden), exchange / f"{mode}-{pyspark.__version__}"
    model.write().overwrite().save(str(folder / "model"))
    (folder / "expected.json").write_text(json.dumps(behaviour(model, garden)))


def test_loading(garden, exchange):
    folders = sorted(exchange.iterdir())
    assert folders
    first = json.loads((folders[0] / "expected.json").read_text())
    for folder in folders:
        expected = json.loads((folder / "expected.json").read_text())
        found = behaviour(PipelineModel.load(str(folder / "model")), garden)
        assert found["params"] == expected["params"], folder.name
        assert found["sets"] == expected["sets"] == first["sets"], folder.name
        assert found["default"] == expected["default"] == first["default"], folder.name
        assert_allclose(found["lower"], expected["lower"], rtol=1e-12, err_msg=folder.name)


def behaviour(model, frame):
    rows = model.transform(frame).toPandas()
    return {
        "params": [list(params_of(stage)) for stage in model.stages],
        "sets": list(map(list, sets(rows))),
        "default": list(map(list, rows["set"])),
        "lower": list(map(list, rows["lower"])),
    }
