"""Executors that have NumPy, pandas and PyArrow, and not this package.

The Connect server of ``tests/sessions.py`` is the same, and is shipped nothing.
"""

import re
import shutil
import sys

import pytest

from tests.deployment.executors import ROOT, bare_python
from tests.deployment.programs import check_outputs, run, three_commands
from tests.sessions import SETTINGS, SPARK_HOME

pytestmark = pytest.mark.deployment

JOB = """
import spark_credal
from pyspark import SparkContext
from spark_credal.cli import main

for words in {commands}:
    assert main(words) == 0
assert "spark_credal.zip" in spark_credal.__file__
conf = SparkContext.getOrCreate().getConf()
assert conf.get("spark.site.setting") == "kept"
assert conf.get("spark.executorEnv.OMP_NUM_THREADS") == "1"
"""


def documented_settings():
    """The arguments with which docs/cluster.md passes conf/spark/cluster.conf to spark-submit."""
    page = (ROOT / "docs/cluster.md").read_text(encoding="utf-8")
    [command] = re.findall(r"\$\((.*cluster\.conf)\)", page)
    return run("sh", "-c", command, cwd=ROOT).split()


def test_the_documented_submit_runs_the_commands(wheel, data, garden, garden_model, tmp_path):
    python = bare_python(tmp_path / "executors")
    for absent in ("spark_credal", "scipy", "matplotlib"):
        run(python, "-c", f"import {absent}", cwd=tmp_path, status=1)
    commands = [list(map(str, words)) for words in three_commands(data)]
    (tmp_path / "job.py").write_text(JOB.format(commands=commands))
    (tmp_path / "spark-defaults.conf").write_text("spark.site.setting kept")
    run(
        SPARK_HOME / "bin/spark-submit",
        *("--master", "local-cluster[2,1,2048]"),
        *documented_settings(),
        *(f"--conf={key}={value}" for key, value in SETTINGS.items() if ".sql." not in key),
        *("--py-files", shutil.copy(wheel, tmp_path / "spark_credal.zip")),
        "job.py",
        cwd=tmp_path,
        PYSPARK_DRIVER_PYTHON=sys.executable,
        PYSPARK_PYTHON=python,
        SPARK_CONF_DIR=tmp_path,
    )
    check_outputs(tmp_path, garden, garden_model)
