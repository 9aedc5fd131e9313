"""The driver is killed, with its JVM, in the middle of a command."""

import signal
import sys

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from spark_credal import WeightedNCCModel
from tests.deployment.executors import ROOT
from tests.deployment.programs import LEARNING, run, untimed
from tests.support import flowers

pytestmark = pytest.mark.deployment

DOOMED = """
import os, pkgutil, signal, sys
from spark_credal.cli import main

owner, name = pkgutil.resolve_name(sys.argv[1]), sys.argv[2]
function = getattr(owner, name)

def last_call(*args):
    function(*args)
    os.killpg(os.getpid(), signal.SIGKILL)

setattr(owner, name, last_call)
main(sys.argv[3:])
"""

CONFIG = """
classifiers = ["nb"]
folds = 3
datasets = [{ path = "a.csv", label = "label" }, { path = "b.csv", label = "label" }]
"""


def killed_after(owner, name, *words, cwd):
    """Runs a command, which dies as soon as that function has first returned."""
    program = (sys.executable, "-c", DOOMED, owner, name)
    run(*program, *words, "--engine", "spark", cwd=cwd, status=-signal.SIGKILL, PYTHONPATH=ROOT)


def contents(folder):
    return {path: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def test_during_a_save_the_earlier_model_stays_whole(command, garden_model, data, tmp_path):
    model = tmp_path / "model"
    garden_model.copy().setCostMatrix("IV").save(str(model))
    before = WeightedNCCModel.load(str(model)).predict(flowers())
    train = ("train", data, *LEARNING, "--model", model, "--overwrite")
    killed_after("spark_credal.io.storage", "write_text", *train, cwd=tmp_path)
    [partial] = tmp_path.glob("model.partial-*")
    assert [part.name for part in partial.iterdir()] == ["data"]
    assert_frame_equal(WeightedNCCModel.load(str(model)).predict(flowers()), before)
    command(*train)
    assert WeightedNCCModel.load(str(model)).getCostMatrix() == "I"


def test_during_an_evaluation_the_earlier_output_stays_whole_and_a_rerun_resumes(
    command, tmp_path, caplog
):
    for seed, name in enumerate("ab"):
        flowers(100, seed).to_csv(tmp_path / f"{name}.csv", index=False)
    (tmp_path / "study.toml").write_text(CONFIG)
    output = tmp_path / "results"
    study = ("evaluate", tmp_path / "study.toml", "--output", output)
    command(*study)
    before, folds = contents(output), pd.read_csv(output / "folds.csv")
    assert len(before) == 4
    checkpoint = ("spark_credal.experiment.output:OutputFolder", "__setitem__")
    killed_after(*checkpoint, *study, "--overwrite", cwd=tmp_path)
    assert contents(output) == before
    command(*study)
    assert [m for m in caplog.messages if "Resumed" in m] == ["Resumed a from the earlier run."]
    assert_frame_equal(untimed(pd.read_csv(output / "folds.csv")), untimed(folds), check_exact=True)
