"""SetPredictor behind another model: the size of its sets, and the time that it adds."""

import numpy as np
import pandas as pd
from pyspark.ml.feature import VectorAssembler
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB

from benchmarks.bench import drain, heading, line
from benchmarks.shapes import Shape, synthetic
from spark_credal import SetPredictor

COVERAGE = 0.9
_MODELS = {
    "logistic regression": LogisticRegression(),
    "forest": RandomForestClassifier(50, max_depth=12, random_state=0),
    "naive Bayes": GaussianNB(),
}


def conformal(bench):
    """Both get the same probabilities of 20,000 held-out rows. An empty set counts as one class."""
    from mapie.classification import SplitConformalClassifier

    heading("Classes", "Model", "Coverage", "Set size", "MAPIE's coverage", "MAPIE's size", "Ratio")
    for k in (2, 8, 20):
        shape = Shape("continuous", classes=k, tangled=True)
        train, held, new = (
            _arrays(shape, max(int(n * bench.scale), 1_000), part)
            for part, n in enumerate((5_000, 20_000, 50_000))
        )
        for name, model in _MODELS.items():
            model.fit(*train)
            peer = SplitConformalClassifier(model, COVERAGE).conformalize(*held)
            theirs = peer.predict_set(new[0])[1][..., 0]
            ours = SetPredictor(objective="coverage", coverage=COVERAGE)
            scored = ours.calibrate(_scored(bench, model, *held)).transform(
                _scored(bench, model, *new)
            )
            covered, size = scored.selectExpr(
                "avg(int(array_contains(predictionSet, label)))", "avg(size(predictionSet))"
            ).first()
            their_coverage = theirs[np.arange(len(theirs)), new[1]].mean()
            their_size = theirs.sum(axis=1).clip(1).mean()
            figures = covered, size, their_coverage, their_size, size / their_size
            line(k, name, *(f"{x:.3f}" for x in figures))


def _arrays(shape, n, part):
    rows = synthetic(shape, n, part).to_pandas()
    return rows.drop(columns="label").to_numpy(), rows["label"].to_numpy(int)


def _scored(bench, model, features, labels):
    rows = pd.DataFrame({"probability": list(model.predict_proba(features)), "label": labels})
    rows.to_parquet(path := bench.scratch(".parquet"))
    return bench.spark.read.parquet(path)


def overhead(bench):
    """XGBoost's default 100 rounds. Alone it gives its probabilities and its prediction."""
    heading("Classes", "XGBoost's seconds", "Sets", "Seconds", "Added")
    for k in (2, 8):
        shape = Shape("continuous", classes=k, tangled=True)
        with bench.table(shape) as table:
            seconds = _race(bench, shape, table)
        alone = seconds.pop("alone")
        for name, both in seconds.items():
            line(k, alone, name, both, f"{both / alone - 1:.0%}")


def _race(bench, shape, table):
    from xgboost.collective import Config
    from xgboost.spark import SparkXGBClassifier

    raw = bench.spark.read.parquet(table.path)
    assembler = VectorAssembler(inputCols=table.features, outputCol="features")
    data = assembler.transform(raw)
    train, held = (
        assembler.transform(bench.spark.createDataFrame(synthetic(shape, 20_000, part).to_pandas()))
        for part in (100, 101)
    )
    boosted = SparkXGBClassifier(coll_cfg=Config(tracker_host_ip="127.0.0.1")).fit(train)
    calibrated = SetPredictor(maxReviewRate=0.15).calibrate(boosted.transform(held))
    columns = "probability", "prediction"

    def behind(sets):
        return lambda: drain(sets.transform(boosted.transform(data)), *columns, "predictionSet")

    return bench.race(
        alone=lambda: drain(boosted.transform(data), *columns),
        uncalibrated=behind(SetPredictor()),
        calibrated=behind(calibrated),
    )[0]
