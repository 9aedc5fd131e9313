"""More rows and more executors. Each setting runs in a process of its own, pinned to its cores."""

import json
import os
import re
import subprocess
import sys
import urllib.request
from functools import partial
from pathlib import Path
from time import perf_counter

import pyspark
from pyspark.sql import SparkSession

from benchmarks.bench import drain, heading, line, times
from benchmarks.shapes import Shape
from spark_credal import CalibratedSetClassifier, WeightedNCC

_ROWS = (4_000_000, 40_000_000)
_CORES = {"local-cluster[1,1,1024]": "0", "local-cluster[2,1,1024]": "0,1", "local[2]": "0,1"}


def scaling(bench):
    heading(
        "Rows", "Master", "Fit", "Transform", "Driver's Python, MB", "Shuffled, kB", "Results, kB"
    )
    home = {"SPARK_HOME": str(Path(pyspark.__file__).parent), "SPARK_SCALA_VERSION": "2.13"}
    environment = os.environ | home | {"SPARK_WORKER_DIR": bench.scratch()}
    environment["PYSPARK_SUBMIT_ARGS"] = "pyspark-shell"
    for rows in _ROWS:
        with bench.table(Shape(rows=rows)) as table:
            for master, cores in _CORES.items():
                job = ["taskset", "-c", cores, sys.executable, "-m", __name__, master, table.path]
                done = subprocess.run(job, check=True, capture_output=True, env=environment)
                line(f"{rows:,}", master, *json.loads(done.stdout.splitlines()[-1]))


def partitions(bench):
    """The same 100,000 rows of 50 classes, in ever more partitions."""
    heading("Classifier", "Partitions", "Fit", "Times that of 4")
    with bench.table(Shape("mixed", rows=100_000, classes=50)) as table:
        data = bench.spark.read.parquet(table.path)
        frames = {str(n): data.repartition(n).localCheckpoint() for n in (4, 100, 2_000)}
        for kind in (WeightedNCC, CalibratedSetClassifier):
            fit = kind(**table.inputs).fit
            fit(data)
            seconds, _ = bench.race(**{n: partial(fit, frame) for n, frame in frames.items()})
            for n in frames:
                line(kind.__name__, n, seconds[n], times(seconds[n], seconds["4"]))


def _measure(master, path):
    """The third of three rounds, with Spark's default of 1 GB."""
    builder = SparkSession.builder.master(master).config("spark.driver.bindAddress", "127.0.0.1")
    spark = builder.config("spark.driver.host", "127.0.0.1").getOrCreate()
    data = spark.read.parquet(path)
    names = data.drop("label").columns
    context = spark.sparkContext
    stages = f"{context.uiWebUrl}/api/v1/applications/{context.applicationId}/stages"
    for _ in range(3):
        start = perf_counter()
        model = WeightedNCC(featuresCols=names, categoricalCols=names).fit(data)
        fitted = perf_counter()
        drain(model.transform(data), "predictionSet", "prediction")
        seconds = fitted - start, perf_counter() - fitted
    with urllib.request.urlopen(stages) as response:
        done = json.load(response)
    sent = (sum(stage[key] for stage in done) / 3e3 for key in ("shuffleWriteBytes", "resultSize"))
    # getrusage would report the peak of the parent, which made the table.
    megabytes = int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024
    spark.stop()
    print(json.dumps([*seconds, megabytes, *sent]))


if __name__ == "__main__":
    _measure(*sys.argv[1:])
