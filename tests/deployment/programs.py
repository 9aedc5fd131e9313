"""Running the commands as programs, and checking what they leave."""

import subprocess

import pandas as pd
import pytest

from spark_credal.experiment import evaluate
from tests.deployment.executors import environment
from tests.support import FEATURES, flowers, sets

LEARNING = ("--label", "label", "--classifier", "weighted-ncc", "--costs", "I")


def run(*words, cwd, status=0, without=(), **variables):
    """What a program prints. It leads a process group of its own, which it may kill."""
    ended = subprocess.run(
        [str(word) for word in words],
        cwd=cwd,
        env=environment(*without, **variables),
        capture_output=True,
        text=True,
        start_new_session=True,
    )
    assert ended.returncode == status, f"{ended.stdout}\n{ended.stderr[-8000:]}"
    return ended.stdout


def three_commands(data):
    """They write beside the data."""
    model = data.parent / "model"
    return [
        ("train", data, *LEARNING, "--model", model),
        ("predict", data, "--model", model, "--output", data.parent / "sets.parquet"),
        ("evaluate", data, *LEARNING, "--folds", 3, "--output", data.parent / "results"),
    ]


def check_outputs(folder, garden, garden_model):
    """The three commands must have found what the library finds in this process."""
    found = sets(pd.read_parquet(folder / "sets.parquet"))
    assert list(map(list, found)) == sets(garden_model.predict(flowers()))
    expected = evaluate(garden, ["weighted-ncc"], ["I"], folds=3, featuresCols=FEATURES).folds
    folds = pd.read_csv(folder / "results/folds.csv")
    assert list(folds["mic"]) == pytest.approx(list(expected["mic"]), rel=1e-12)
    assert "weighted-ncc" in (folder / "results/report.html").read_text(encoding="utf-8")


def untimed(folds):
    return folds.drop(columns=folds.filter(like="seconds").columns)
