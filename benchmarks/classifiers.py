"""Fit and transform on many shapes, beside MLlib's naive Bayes and a bare scan."""

from pyspark.ml import Pipeline
from pyspark.ml.classification import NaiveBayes
from pyspark.ml.feature import VectorAssembler

from benchmarks import peers
from benchmarks.bench import drain, heading, line, times
from benchmarks.shapes import REAL, Shape
from spark_credal import CostSensitiveNCC, WeightedNCC

BASE = {kind: Shape(kind) for kind in ("integer", "text", "continuous")}
VARIED = {
    "vector": Shape("vector"),
    "one-hot vector": Shape("one-hot"),
    "one-hot, 2,000 slots, 1M rows": Shape("one-hot", rows=1_000_000, widest=1_800),
    "mixed": Shape("mixed"),
    "mixed, nulls, weights": Shape("mixed", missing_share=0.1, weighted=True),
    "1,000 rows": Shape(rows=1_000),
    "1M rows": Shape(rows=1_000_000),
    "5 features": Shape(features=5),
    "200 features, 400k rows": Shape(features=200, rows=400_000),
    "2,500 features, 8k rows": Shape(features=2_500, rows=8_000),
    "2 classes": Shape(classes=2),
    "100 classes": Shape(classes=100),
    "7 continuous, 37 classes": Shape("continuous", features=7, classes=37),
    "text, 100k categories": Shape("text", widest=100_000),
    "mixed, skewed": Shape("mixed", skewed=True),
    "letter, 2M rows": Shape("letter", rows=2_000_000),
    "splice, 1M rows": Shape("splice", rows=1_000_000),
    "hypothyroid, 2M rows": Shape("hypothyroid", rows=2_000_000),
    "40M rows": Shape(rows=40_000_000),
}
# Nothing is tuned to these. Replace one that has been profiled.
UNTUNED = {
    "37 mixed, 5 classes, nulls, 1.5M rows": Shape(
        "mixed", 1_500_000, 37, 5, missing_share=0.3, seed=1
    ),
    "45 text, 3 classes, skewed, 1M rows": Shape("text", 1_000_000, 45, 3, skewed=True, seed=2),
    "9 continuous, 26 classes, weights, 3M rows": Shape(
        "continuous", 3_000_000, 9, 26, weighted=True, tangled=True, seed=3
    ),
    "70 continuous, skewed, 500k rows": Shape("continuous", 500_000, 70, 4, skewed=True, seed=4),
    "12 integer, one up to 3,000, 2M rows": Shape(
        rows=2_000_000, features=12, widest=3_000, seed=5
    ),
}


def base(bench):
    _compare(bench, BASE, {"weighted-ncc": WeightedNCC, "cs-ncc": CostSensitiveNCC})


def varied(bench):
    _compare(bench, VARIED, {"weighted-ncc": WeightedNCC})


def untuned(bench):
    _compare(bench, UNTUNED, {"weighted-ncc": WeightedNCC})


def _compare(bench, shapes, classifiers):
    steps = (f"{step}{who}" for step in ("Fit", "Transform") for who in ("", ", MLlib", ", ratio"))
    heading("Shape", "Classifier", "Scan", *steps)
    for name, shape in shapes.items():
        real = shape.kind in REAL
        if (bench.only and name not in bench.only) or (real and not bench.data_dir):
            continue
        with bench.table(shape) as table:
            _one_shape(bench, name, shape, table, classifiers)


def opened(bench, shape, table):
    """The rows, our params for them, and the columns that hold the features."""
    data = bench.spark.read.parquet(table.path)
    if shape.kind not in ("vector", "one-hot"):
        return data, table.inputs, table.features
    path = bench.scratch()
    assembler = VectorAssembler(inputCols=table.features, outputCol="features")
    if shape.kind == "one-hot":
        assembler = Pipeline(stages=peers.encoding(table)).fit(data.limit(100_000))
    assembler.transform(data).select("features", "label").write.parquet(path)
    return bench.spark.read.parquet(path), {}, ["features"]


def _one_shape(bench, name, shape, table, classifiers):
    data, inputs, scanned = opened(bench, shape, table)
    peer = peers.naive_bayes(table) if inputs else Pipeline(stages=[NaiveBayes()])
    stages = {key: kind(**inputs, costMatrix="I") for key, kind in classifiers.items()}
    stages["peer"] = peer

    def scores(model, rows):
        scored = model.transform(rows)
        drain(scored, *(c for c in scored.columns if c.startswith("prediction")))

    # The JVM compiles and Python's workers start before the clock does.
    few = bench.spark.read.parquet(min(data.inputFiles())).sample(min(0.2, 2e6 / shape.rows), 0)
    for stage in stages.values() if shape.features <= 200 and shape.rows > 1_000 else ():
        scores(stage.fit(few), few)
    fit, models = bench.race(
        scan=lambda: drain(data, *scanned),
        **{key: lambda stage=stage: stage.fit(data) for key, stage in stages.items()},
    )
    transform, _ = bench.race(**{key: lambda m=models[key]: scores(m, data) for key in stages})
    for key in classifiers:
        _check(models[key].copy().setCostMatrix("0/1"), models["peer"], data.limit(2_000))
        line(
            *(name, key, fit["scan"]),
            *(fit[key], fit["peer"], times(fit["peer"], fit[key])),
            *(transform[key], transform["peer"], times(transform["peer"], transform[key])),
        )


def _check(model, peer, rows):
    """Spark agrees with ``predict``, and is about as accurate as the peer or more."""
    scored = model.transform(rows).toPandas()
    local = model.predict(scored.drop(columns=["predictionSet", "prediction"]))
    assert list(map(list, scored["predictionSet"])) == list(local["predictionSet"])
    theirs = peer.transform(rows).selectExpr("avg(int(prediction = label))").first()[0]
    assert (scored["prediction"] == scored["label"]).mean() > theirs - 0.03
