"""The other estimators, the other stages, ``predict``, saving, and the commands."""

import subprocess
import sys

from pyspark.ml import PipelineModel
from pyspark.ml.evaluation import MulticlassClassificationEvaluator
from sklearn.naive_bayes import CategoricalNB as SklearnNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder

from benchmarks import peers
from benchmarks.bench import drain, heading, line, times
from benchmarks.shapes import Shape, synthetic
from spark_credal import MDLDiscretizer, SetEvaluator, WeightedNCC, WeightedNCCModel
from spark_credal.ml.registry import CLASSIFIERS


def estimators(bench):
    """Every classifier against our own naive Bayes."""
    heading("Classifier", "Fit", "Times nb's", "Transform", "Times nb's")
    with bench.table(Shape()) as table:
        data = bench.spark.read.parquet(table.path)
        stages = {name: kind(**table.inputs, costMatrix="I") for name, kind in CLASSIFIERS.items()}
        stages["ncc, credal"] = stages["ncc"].copy().setDominance("credal")
        del stages["sbc"], stages["tcsnb"]  # their searches are a suite of their own
        drain(stages["nb"].fit(data).transform(data), "prediction")
        fit, models = bench.race(**{name: lambda s=s: s.fit(data) for name, s in stages.items()})
        transform, _ = bench.race(
            **{
                name: lambda m=model: drain(m.transform(data), "predictionSet", "prediction")
                for name, model in models.items()
            }
        )
    for name in stages:
        line(name, *(x for t in (fit, transform) for x in (t[name], times(t[name], t["nb"]))))


def _versus(bench, task, ours, peer, rounds=None, unit=1):
    seconds, results = bench.race(rounds, ours=ours, peer=peer)
    line(
        task,
        seconds["ours"] * unit,
        seconds["peer"] * unit,
        times(seconds["peer"], seconds["ours"]),
    )
    return results["ours"], results["peer"]


def others(bench):
    heading("Task", "Seconds", "MLlib", "Ratio")
    with bench.table(Shape("continuous", rows=2_000_000)) as table:
        data, names = bench.spark.read.parquet(table.path), table.features
        codes = [f"{name}_code" for name in names]
        ours = MDLDiscretizer(inputCols=names, outputCols=codes)
        [peer] = peers.discretizer(names)
        cuts = _versus(bench, "MDLDiscretizer, fit", lambda: ours.fit(data), lambda: peer.fit(data))
        assert all(cuts[0].cuts.values())
        runs = (lambda model=model: drain(model.transform(data), *codes) for model in cuts)
        _versus(bench, "MDLDiscretizer, transform", *runs)

        model, path = WeightedNCC(**table.inputs).fit(data), bench.scratch()
        model.transform(data).select("label", "predictionSet", "prediction").write.parquet(path)
        scored, evaluator = bench.spark.read.parquet(path), SetEvaluator(costMatrix="I")
        plain = MulticlassClassificationEvaluator(metricName="accuracy")
        metrics, accuracy = _versus(
            bench, "SetEvaluator", lambda: evaluator.metrics(scored), lambda: plain.evaluate(scored)
        )
        assert abs(metrics["accuracy"] - accuracy) < 1e-9

        pipeline = peers.naive_bayes(table).fit(data.limit(10_000))
        here, there = bench.scratch(), bench.scratch()
        _versus(
            bench,
            "Save",
            lambda: model.write().overwrite().save(here),
            lambda: pipeline.write().overwrite().save(there),
        )
        _versus(
            bench, "Load", lambda: WeightedNCCModel.load(here), lambda: PipelineModel.load(there)
        )


def predict(bench):
    heading("model.predict", "Milliseconds", "scikit-learn", "Ratio")
    for kind in ("integer", "text"):
        rows = synthetic(Shape(kind), int(1_000_000 * bench.scale)).to_pandas()
        features, head = rows.drop(columns="label"), rows[:50_000]
        names = list(features)
        ours = WeightedNCC(featuresCols=names, categoricalCols=names)
        ours = ours.fit(bench.spark.createDataFrame(head))
        peer = make_pipeline(OrdinalEncoder(), SklearnNB()).fit(head[names], head["label"])
        for frame, rounds in ((features[:1], 200), (features, 3)):
            runs = (lambda model=model, frame=frame: model.predict(frame) for model in (ours, peer))
            scored, theirs = _versus(bench, f"{kind}, {len(frame):,}", *runs, rounds, unit=1_000)
        assert (scored["prediction"] == theirs).mean() > 0.99


def commands(bench):
    """Each in a process of its own, on Spark, beside a job that does the same with the peer."""
    heading("Command", "Seconds", "The peer's job", "Ratio")
    with bench.table(Shape("text")) as table:
        _train_and_predict(bench, table.path, "Parquet")
    _train_and_predict(bench, _csv(bench, int(1_000_000 * bench.scale)), "CSV")


def small_files(bench):
    """The default classifier on 1,000 rows of CSV, beside a Spark job that only counts them."""
    heading("Command", "Seconds", "Counting on Spark", "Ratio")
    data, model, scored = _csv(bench, 1_000), bench.scratch(), bench.scratch(".csv")
    program = "import sys; from pyspark.sql import SparkSession as S; "
    program += (
        "S.builder.config('spark.ui.enabled', False).getOrCreate().read.csv(sys.argv[1]).count()"
    )
    count = _job("-c", program, data)
    for command, *flags in (("train", "--label", "label"), ("predict", "--output", scored)):
        ours = _job("-m", "spark_credal", command, data, *flags, "--model", model, "--overwrite")
        _versus(bench, command, ours, count)


def _csv(bench, n_rows):
    synthetic(Shape("text"), n_rows).to_pandas().to_csv(path := bench.scratch(".csv"), index=False)
    return path


def _job(*words):
    return lambda: subprocess.run([sys.executable, *words], check=True, capture_output=True)


def _train_and_predict(bench, data, kind):
    model, theirs, scored = bench.scratch(), bench.scratch(), bench.scratch(".parquet")
    ours, peer = ("-m", "spark_credal"), ("-m", "benchmarks.mllib_job")
    flags = data, "--model", model, "--overwrite", "--engine", "spark"
    for command, work in (("train", "read"), ("predict", "copy")):
        seconds, _ = bench.race(1, bare=_job(*peer, command, data, "-", bench.scratch()))
        line(f"Only {work} the rows, {kind}", "", seconds["bare"], "")
    for name, rival in (("calibrated", "boosted"), ("weighted-ncc", "naive_bayes")):
        if bench.only and f"{name}, {kind}" not in bench.only:
            continue
        _versus(
            bench,
            f"train, {name}, {kind}",
            _job(*ours, "train", *flags, "--label", "label", "--classifier", name),
            _job(*peer, "train", data, theirs, rival),
            rounds=1,
        )
        _versus(
            bench,
            f"predict, {name}, {kind}",
            _job(*ours, "predict", *flags, "--output", scored),
            _job(*peer, "predict", data, theirs, bench.scratch()),
            rounds=1,
        )
