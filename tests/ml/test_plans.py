"""Spark shows every plan in its UI and writes it to its event log, so no plan may hold data."""

import os
import re
import time
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

import numpy as np
import pandas as pd
import pytest

from spark_credal import CalibratedSetClassifier, CategoricalNB, MDLDiscretizer, SetEvaluator
from spark_credal.experiment import evaluate

pytestmark = pytest.mark.connect


@contextmanager
def _logged(spark):
    """A list that holds the block's lines of the event log once it has ended."""
    [log] = Path(spark.conf.get("spark.eventLog.dir")).iterdir()
    events = []
    with log.open(errors="replace") as file:
        file.seek(0, os.SEEK_END)
        _read_until_now(spark, file)
        yield events
        events += _read_until_now(spark, file).splitlines()


def _read_until_now(spark, file):
    """Spark writes the log in the background, so this waits for a query of its own."""
    text, marker, deadline = "", uuid4().hex, time.monotonic() + 60
    spark.range(1).selectExpr(f"'{marker}'").collect()
    while marker not in (text := text + file.read()):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return text


def test_the_event_log_holds_no_data(spark, tmp_path):
    i = np.arange(240)
    rows = {
        "email": [f"secret-user{n}@example.com" for n in i % 6],
        "label": [f"secret-class{n}" for n in i % 2],
        "site": [f"secret-site{n}" for n in i // 120],
        "salary": 987_654_000.0 + i % 2 * 642,
    }
    pd.DataFrame(rows).to_parquet(tmp_path / "rows.parquet")
    data, features = spark.read.parquet(str(tmp_path / "rows.parquet")), ["email", "salary"]
    with _logged(spark) as events:
        for i, classifier in enumerate((CategoricalNB, CalibratedSetClassifier)):
            model = classifier(featuresCols=features, classes=sorted(set(rows["label"]))).fit(data)
            model.save(str(tmp_path / f"model{i}"))
            scored = type(model).load(str(tmp_path / f"model{i}")).transform(data)
            assert len(scored.collect()) == 240
            assert SetEvaluator(metricName="accuracy").evaluate(scored) == 1
        cutter = MDLDiscretizer(inputCols=["salary"], outputCols=["bin"]).fit(data)
        assert cutter.transform(data).select("bin").distinct().count() == 2
        results = evaluate(data, ["nb"], featuresCols=features, foldCol="site", localCells=0)
        assert list(results.folds["fold"]) == ["secret-site0", "secret-site1"]
    assert any("physicalPlanDescription" in event and "email" in event for event in events)
    # Connect also logs the top of each request, and the set column's metadata names the classes.
    events = [re.sub(r'metadata: \\"\{\\+"spark_credal.*?\\n', "", event) for event in events]
    for trace in ("secret-", "87654321", "formatVersion", "labelType"):
        assert [e[max(e.find(trace) - 200, 0) :][:400] for e in events if trace in e][:1] == []
