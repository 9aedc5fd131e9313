"""Cross-validation and feature selection. A part of each peer's work is timed, and scaled up."""

from dataclasses import replace

import pandas as pd
from pyspark.ml.classification import NaiveBayes
from pyspark.ml.evaluation import MulticlassClassificationEvaluator
from pyspark.ml.feature import VectorAssembler
from pyspark.sql import functions as F
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.naive_bayes import CategoricalNB

from benchmarks import peers
from benchmarks.bench import heading, line, times
from benchmarks.shapes import Shape
from spark_credal import FeatureCostNB, WeightedNCC
from spark_credal.core.data.costs import PRESETS
from spark_credal.experiment import evaluate


def _accuracy(scored):
    return MulticlassClassificationEvaluator(metricName="accuracy").evaluate(scored)


def validation(bench):
    """``CrossValidator`` fits and scores the pipeline 50 times on cached folds. One is timed."""
    heading("10 folds x 5 matrices", "Seconds", "CrossValidator, scaled", "Ratio")
    with bench.table(Shape(rows=2_000_000)) as table:
        data = bench.spark.read.parquet(table.path)
        WeightedNCC(**table.inputs).fit(data)
        folded = data.withColumn("held", F.rand(0) < 0.1)
        train, test = folded.where("NOT held").cache(), folded.where("held").cache()
        train.count(), test.count()
        seconds, results = bench.race(
            ours=lambda: evaluate(data, ["weighted-ncc"], PRESETS, **table.inputs),
            peer=lambda: _accuracy(peers.naive_bayes(table).fit(train).transform(test)),
        )
        bench.spark.catalog.clearCache()
    assert abs(results["ours"].summary["accuracy"][0] - results["peer"]) < 0.01
    scaled = 50 * seconds["peer"]
    line("weighted-ncc", seconds["ours"], scaled, times(scaled, seconds["ours"]))


def selection(bench):
    """Each peer is timed on half the features, and scaled by the columns that the search refits."""
    heading("Search", "Steps", "Seconds", "MLlib, scaled", "Ratio", "scikit-learn, scaled", "Ratio")
    with bench.table(Shape(rows=1_000_000)) as table:
        data, rows = bench.spark.read.parquet(table.path), pd.read_parquet(table.path)
        names, half = table.features, table.features[:11]
        prices = {name: i + 1 for i, name in enumerate(names)}
        searches = {
            name: FeatureCostNB(**table.inputs, featureCosts=prices, search=name, tolerance=0.05)
            for name in ("plain", "smooth")
        }
        *encoders, _ = peers.encoding(replace(table, categorical=half[1:]))
        for stage in encoders:
            data = stage.fit(data).transform(data)
        assembler = VectorAssembler(inputCols=encoders[-1].getOutputCols(), outputCol="features")
        ready = data.select("label", *assembler.getInputCols()).cache()
        ready.count()
        raw, vectors = bench.spark.read.parquet(table.path), assembler.transform(ready)
        WeightedNCC(**table.inputs).fit(raw)
        everything = [(rows.index.to_numpy(),) * 2]  # judged on the training rows, as ours is
        one_step = SequentialFeatureSelector(
            CategoricalNB(), n_features_to_select=10, direction="backward", cv=everything, n_jobs=2
        )
        seconds, models = bench.race(
            **{name: lambda s=search: s.fit(raw) for name, search in searches.items()},
            mllib=lambda: _accuracy(NaiveBayes().fit(vectors).transform(vectors)),
            sklearn=lambda: one_step.fit(rows[half], rows["label"]),
        )
        bench.spark.catalog.clearCache()
    for name in searches:
        # The last step tries every removal too, and takes none.
        kept = range(len(names), len(models[name].features) - 1, -1)
        refitted = sum(n * (n - 1) for n in kept)
        mllib, sklearn = seconds["mllib"] * refitted / 10, seconds["sklearn"] * refitted / 110
        ours = seconds[name]
        line(name, len(kept), ours, mllib, times(mllib, ours), sklearn, times(sklearn, ours))
