"""An executor dies in the middle of a pass."""

import os

import pytest
from pandas.testing import assert_frame_equal
from pyspark import TaskContext
from pyspark.sql import functions as F

from spark_credal import WeightedNCC
from spark_credal.experiment import evaluate
from tests.deployment.programs import untimed
from tests.support import FEATURES, flowers

pytestmark = [pytest.mark.deployment, pytest.mark.cluster]

PARTITIONS = 10  # enough for the counts to be shuffled, so that finished tasks are lost too


@pytest.fixture
def rows(mode, request, monkeypatch):
    if mode != "local-cluster":
        pytest.skip("needs executors that are processes")
    # As large partitions would, these tiny ones stay apart.
    monkeypatch.setattr(type(request.getfixturevalue("spark").range(1)), "coalesce", lambda f, _: f)
    frame = request.getfixturevalue("spark").range(0, 3_000, numPartitions=PARTITIONS)
    return frame.selectExpr(
        "array('red', 'green', 'blue')[int(pmod(hash(id) * (id % 2) + id, 3))] AS colour",
        "id % 3 + pmod(hash(id, 1), 30) / 10 AS size",
        "pmod(hash(id, 2), 4) < id % 3 AS wet",
        "id % 3 AS label",
    )


def fatal(frame, folder, reading):
    """The same rows. The executor that reads the last partition for that time is killed."""
    test = os.getpid()

    def size(value):
        import psutil

        task = TaskContext.get()
        if task.partitionId() == PARTITIONS - 1:
            (folder / f"task-{task.taskAttemptId()}").touch()
            if len(list(folder.glob("task-*"))) == reading:
                executor = next(p for p in psutil.Process().parents() if p.name() == "java")
                assert "CoarseGrainedExecutorBackend" in " ".join(executor.cmdline())
                assert test in [parent.pid for parent in executor.parents()]
                (folder / "killed").touch()
                executor.kill()
                os._exit(1)
        return value

    return frame.withColumn("size", F.udf(size, "double")("size"))


def test_a_fit_gives_the_same_model(rows, tmp_path):
    estimator = WeightedNCC(featuresCols=FEATURES, costMatrix="I", upperCol="upper")
    calm, shaken = (estimator.fit(frame) for frame in (rows, fatal(rows, tmp_path, reading=1)))
    assert (tmp_path / "killed").exists()
    assert_frame_equal(shaken.predict(flowers()), calm.predict(flowers()), check_exact=True)


def test_an_evaluation_gives_the_same_results(rows, tmp_path):
    """The first reading counts, and the second scores."""
    calm, shaken = (
        evaluate(frame, ["cs-ncc"], ["I"], folds=3, featuresCols=FEATURES, localCells=0).folds
        for frame in (rows, fatal(rows, tmp_path, reading=2))
    )
    assert (tmp_path / "killed").exists()
    assert_frame_equal(untimed(shaken), untimed(calm), rtol=0, atol=1e-12)
