"""Loading, fitting and scoring in a Python that has no PySpark, and no Java on its path."""

import json
from zipfile import ZipFile

import pytest

from tests.deployment.executors import bare_python, requirements
from tests.deployment.programs import run
from tests.support import flowers, sets

pytestmark = pytest.mark.deployment

SERVING = """
import importlib.util, json, pickle, shutil
import pandas as pd
import spark_credal

assert not importlib.util.find_spec("pyspark") and not shutil.which("java")
rows = pd.read_csv("flowers.csv")
model = pickle.loads(pickle.dumps(spark_credal.load("model")))
found = list(model.predict(rows)["predictionSet"])
assert model.predict(rows.to_dict("records")[0])["predictionSet"] == found[0]
assert set(model.explain(rows[:1])["feature"]) == {"(prior)", *model.features}
try:
    spark_credal.NCC
except ImportError as error:
    print(json.dumps([found, str(error)]))
"""
FITTING = """
import json, pickle
import pandas as pd
from spark_credal.sklearn import SetClassifier

X = pd.read_csv("flowers.csv")
y = X.pop("label")
SetClassifier().fit(X, y).save("fitted")
fitted = SetClassifier("weighted-ncc", cost_matrix="I").fit(X, y)
print(json.dumps(pickle.loads(pickle.dumps(fitted)).predict_set(X)))
"""


def printed(program, wheel, folder, *packages):
    python = bare_python(folder / "python", *packages)
    ZipFile(wheel).extractall(next(folder.glob("python/lib/*/site-packages")))
    without = ("JAVA_HOME", "SPARK_HOME")
    return json.loads(run(python, "-c", program, cwd=folder, without=without, PATH=python.parent))


def test_a_spark_model_needs_only_numpy_and_pandas(wheel, data, garden_model):
    garden_model.save(str(data.parent / "model"))
    found, refusal = printed(SERVING, wheel, data.parent)
    assert found == sets(garden_model.predict(flowers()))
    assert "NCC needs PySpark" in refusal


def test_fitting_needs_scikit_learn_and_lightgbm_besides(wheel, data, garden, garden_model):
    from spark_credal import CalibratedSetClassifierModel

    needed = requirements("scikit-learn") | requirements("lightgbm")
    found = printed(FITTING, wheel, data.parent, *needed)
    assert found == sets(garden_model.predict(flowers()))
    fitted = CalibratedSetClassifierModel.load(str(data.parent / "fitted"))
    assert sets(fitted.transform(garden)) == sets(fitted.predict(flowers()))
