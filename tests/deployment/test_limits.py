"""Past a limit, the answer is a message, and not a driver that runs out of memory."""

import sys

import pytest

from tests.deployment.executors import ROOT
from tests.deployment.programs import run

pytestmark = pytest.mark.deployment

CAPPED = """
import resource
resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31))  # the JVM and the workers inherit it

from spark_credal import InputError, WeightedNCC
from tests.sessions import classic_spark

spark = classic_spark("local[2]", **{"spark.driver.memory": "512m"})

def refusal(rows, *columns, **params):
    data = spark.range(0, rows, numPartitions=2).selectExpr(*columns)
    try:
        WeightedNCC(featuresCols=data.columns[1:], **params).fit(data)
    except InputError as error:
        print(error)

refusal(50_000_000, "id % 2 AS label", "id % 3 AS x", "concat('user ', id) AS visitor")
refusal(50_000_000, "concat('user ', id) AS visitor", "id % 3 AS x", labelCol="visitor")
refusal(100_000, "id % 2000 AS label", "string(id) AS street")
"""


@pytest.fixture(scope="module")
def refusals(tmp_path_factory):
    """From a Spark in which no process may hold more than 2 GiB, and the JVM's heap 512 MiB."""
    folder = tmp_path_factory.mktemp("capped")
    variables = {"PYTHONPATH": ROOT, "OMP_NUM_THREADS": 1, "SPARK_SUBMIT_OPTS": ""}
    printed = run(sys.executable, "-c", CAPPED, cwd=folder, **variables)
    return dict(zip(("feature", "label", "table"), printed.splitlines(), strict=True))


def test_a_feature_with_50_million_values(refusals):
    assert "'visitor' has too many categories. The limits are 1,000,000" in refusals["feature"]
    assert "leave it out" in refusals["feature"]


def test_a_label_with_50_million_values(refusals):
    assert "'visitor' has more than 2,000 classes" in refusals["label"]
    assert "choose another" in refusals["label"]


def test_too_many_categories_for_so_many_classes(refusals):
    assert "'street' has too many categories" in refusals["table"]
    assert "25,000 in all features together" in refusals["table"]
