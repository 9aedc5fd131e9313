import sys

import pytest

from spark_credal.spark.evaluation.training_needs import TrainingNeeds


@pytest.mark.parametrize(
    ("source", "unmet"),
    [
        ("__version__ = '4.1'", None),
        ("__version__ = '4.10'", "have trees 4.10, and the driver has 4.1"),
        ("raise OSError('libgomp.so.1: cannot open shared object file')", "cannot import trees"),
        ("import absent_dependency", "cannot import trees"),
    ],
)
def test_an_executor_needs_the_drivers_version(source, unmet, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    (tmp_path / "trees.py").write_text("__version__ = '4.1'")
    needs = TrainingNeeds(["trees"])
    del sys.modules["trees"]
    (tmp_path / "trees.py").write_text(source)
    assert needs.unmet() == unmet
    sys.modules.pop("trees", None)
