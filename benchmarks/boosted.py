"""The default classifier beside a pipeline with ``xgboost.spark``: time, and log loss."""

from dataclasses import replace

import numpy as np

from benchmarks import peers
from benchmarks.bench import drain, heading, line, times
from benchmarks.shapes import Shape, synthetic
from spark_credal import CalibratedSetClassifier

_JUDGED = 100_000


def boosted(bench):
    """Four million rows of mixed features, some of which matter only in pairs. One round."""
    shape = Shape("mixed", tangled=True)
    with bench.table(shape) as table:
        data = bench.spark.read.parquet(table.path)
        stages = {"ours": CalibratedSetClassifier(**table.inputs), "peer": peers.boosted(table)}
        test = bench.spark.createDataFrame(synthetic(replace(shape, seed=2), _JUDGED).to_pandas())
        # The JVM compiles and the workers start before the clock does.
        for stage in stages.values():
            drain(stage.fit(test.limit(2_000)).transform(test), "prediction")
        fit, models = bench.race(1, **{name: lambda s=s: s.fit(data) for name, s in stages.items()})
        transform, _ = bench.race(
            1, **{n: lambda m=m: drain(m.transform(data), "prediction") for n, m in models.items()}
        )
    models["ours"].setProbabilityCol("probability")
    ours, theirs = (_log_loss(model.transform(test)) for model in models.values())
    heading("Measure", "Ours", "xgboost.spark", "Ratio")
    for name, seconds in (("Fit", fit), ("Transform", transform)):
        line(name, seconds["ours"], seconds["peer"], times(seconds["peer"], seconds["ours"]))
    line("Log loss", f"{ours:.4f}", f"{theirs:.4f}", f"{ours / theirs:.4f}")


def _log_loss(scored):
    rows = scored.select("label", "probability").collect()
    return -np.log([row.probability[int(row.label)] for row in rows]).mean()
