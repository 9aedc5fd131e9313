"""The paper's worked examples, and the results of an independent implementation."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from spark_credal import CategoricalNB, CostSensitiveNCC, MDLDiscretizer, WeightedNCC
from spark_credal.core.data.costs import PRESETS
from spark_credal.io.reading.reading import read_table
from tests.support import sets


@pytest.mark.parametrize(
    ("first", "second", "lower", "upper", "weighted", "sensitive"),
    [
        (
            *((21, 19, 15, 15), (11, 8, 4, 4)),
            *((0.0015, 0.0024, 0.0013, 0.0019), (0.0033, 0.0038, 0.0023, 0.0029)),
            *([1, 2, 4], [1, 2, 3, 4]),
        ),
        (
            *((95, 81, 68), (95, 81, 68)),
            *((0.1413, 0.2112, 0.2252), (0.1600, 0.2264, 0.2373)),
            *([2, 3], [3]),
        ),
    ],
)
def test_worked_examples(spark, first, second, lower, upper, weighted, sensitive):
    counts = enumerate(zip(first, second, strict=True), 1)
    rows = [(i < a, i < b, label) for label, (a, b) in counts for i in range(100)]
    data = spark.createDataFrame(rows, "a boolean, b boolean, label int")
    costs = [{"actual": j + 1, "cost": j + 1} for j in range(len(first))]
    row = data.where("a AND b").limit(1)
    params = {"featuresCols": ["a", "b"], "costMatrix": costs, "lowerCol": "lo", "upperCol": "up"}
    scored = WeightedNCC(**params).fit(data).transform(row).first()
    assert scored.predictionSet == weighted
    assert sets(CostSensitiveNCC(**params).fit(data).transform(row)) == [sensitive]
    w = np.arange(1, len(first) + 1) / ((len(first) + 1) / 2)
    low, high = (
        (100 * w + d) / (100 * len(w)) * (w * first + d) * (w * second + d) / (100 * w) ** 2
        for d in (-1, 1)
    )
    assert (tuple(low.round(4)), tuple(high.round(4))) == (lower, upper)
    assert_allclose(scored.lo, low / (low + high.sum() - high))
    assert_allclose(scored.up, high / (high + low.sum() - low))


@pytest.mark.slow
def test_every_set_of_the_reference_split(spark, shared):
    expected = pd.read_csv(shared / "expected/split_sets.csv")
    accuracies = {"nb": [], "cs-ncc": [], "weighted-ncc": []}
    for entry in pd.read_csv(shared / "data/uci/datasets.csv", keep_default_na=False).itertuples():
        table = read_table(spark, str(shared / f"data/uci/{entry.dataset}.arff"))
        rows = table.frame.toPandas().dropna(subset=entry.label).reset_index(drop=True)
        train = spark.createDataFrame(rows[rows.index % 10 > 0], table.frame.schema)
        test, classes = rows[::10], table.declared[entry.label]
        features = [c for c in rows if c not in (entry.label, *entry.drop.split(";"))]
        estimators = {"nb": CategoricalNB, "cs-ncc": CostSensitiveNCC, "weighted-ncc": WeightedNCC}
        for name, estimator in estimators.items():
            model = estimator(
                featuresCols=features, labelCol=entry.label, classes=classes, handleUnseen="keep"
            ).fit(train)
            accuracies[name].append(np.mean(model.predict(test)["prediction"] == test[entry.label]))
            for preset in PRESETS if name != "nb" else ():
                found = sets(model.setCostMatrix(preset).predict(test))
                masks = [sum(1 << classes.index(label) for label in labels) for labels in found]
                wanted = expected[expected["dataset"] == entry.dataset][f"{name} {preset}"]
                assert masks == list(wanted), (entry.dataset, name, preset)
        assert sets(model.transform(spark.createDataFrame(test, train.schema))) == found
    for name in ("cs-ncc", "weighted-ncc"):
        assert np.mean(accuracies[name]) > np.mean(accuracies["nb"]) - 0.005


def test_every_reference_cut(spark, shared):
    labels = pd.read_csv(shared / "data/uci/datasets.csv", index_col="dataset")["label"]
    for dataset, cuts in json.loads((shared / "expected/mdl_cuts.json").read_text()).items():
        frame = read_table(spark, str(shared / f"data/uci/{dataset}.arff")).frame
        outputs = [f"bin{i}" for i in range(len(cuts))]
        stage = MDLDiscretizer(inputCols=list(cuts), outputCols=outputs, labelCol=labels[dataset])
        found = stage.fit(frame).cuts
        for name, expected in cuts.items():
            assert found[name] == pytest.approx(expected, abs=1e-6), (dataset, name)
