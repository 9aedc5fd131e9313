"""One Python process stands in for a reused worker, and runs the work of several drivers."""

import shutil
import sys

from tests.deployment.executors import ROOT
from tests.deployment.programs import run

DRIVER = """
from pyspark import cloudpickle
from spark_credal.spark.shipping import shipped
from spark_credal.build import name

with open("work.pickle", "wb") as file:
    cloudpickle.dump(shipped(name), file)
"""
WORKER = """
import pickle, sys
import spark_credal.build

for build in sys.argv[1:]:
    held = sys.modules["spark_credal"]
    with open(f"../{build}/work.pickle", "rb") as file:
        print(pickle.load(file)(), "kept" if sys.modules["spark_credal"] is held else "imported")
"""


def test_a_worker_runs_each_drivers_own_build(tmp_path):
    """All have the same version number, and the worker has imported an installed one."""
    builds = {"installed": "installed", "a": "a", "a-again": "a", "b": "b"}
    for folder, name in builds.items():
        package = shutil.copytree(ROOT / "spark_credal", tmp_path / folder / "spark_credal")
        (package / "build.py").write_text(f"def name(): return {name!r}")
        if name != "installed":
            run(sys.executable, "-c", DRIVER, cwd=tmp_path / folder)
    drivers = ("a", "a-again", "b", "a")
    printed = run(sys.executable, "-c", WORKER, *drivers, cwd=tmp_path / "installed")
    assert printed.splitlines() == ["a imported", "a kept", "b imported", "a imported"]
