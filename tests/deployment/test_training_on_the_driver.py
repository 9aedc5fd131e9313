"""Executors that cannot train the default classifier."""

import sys
from io import StringIO

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from spark_credal.experiment import evaluate
from tests.deployment.executors import ROOT, bare_python
from tests.deployment.programs import run, untimed
from tests.support import FEATURES

pytestmark = pytest.mark.deployment

JOB = """
import logging, sys
from spark_credal.experiment import evaluate
from tests.sessions import classic_spark
from tests.support import FEATURES, flowers

logging.basicConfig(stream=sys.stdout)
data = classic_spark("local[2]").createDataFrame(flowers())
evaluate(data, ["calibrated", "nb"], featuresCols=FEATURES, folds=3).folds.to_csv(sys.argv[1])
"""


def test_the_driver_trains_and_finds_the_same(garden, tmp_path, caplog):
    bare, file = bare_python(tmp_path / "executors"), tmp_path / "folds.csv"
    run(bare, "-c", "import lightgbm", cwd=tmp_path, status=1)
    printed = run(sys.executable, "-c", JOB, file, cwd=ROOT, PYSPARK_PYTHON=bare)
    assert printed.count("on the driver, because executors cannot import lightgbm") == 1
    usual = evaluate(garden, ["calibrated", "nb"], featuresCols=FEATURES, folds=3).folds
    assert "on the driver" not in caplog.text
    found, expected = (untimed(pd.read_csv(csv)) for csv in (file, StringIO(usual.to_csv())))
    assert_frame_equal(found, expected, check_exact=True)
