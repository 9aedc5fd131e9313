"""Where the time goes: a fit and a transform, beside the same with no work done in Python."""

import numpy as np
import pyarrow as pa
from pyspark.sql import types as T

from benchmarks.bench import drain, heading, line
from benchmarks.classifiers import BASE, VARIED, opened
from spark_credal import WeightedNCC
from spark_credal.spark.aggregate import aggregate
from spark_credal.spark.fit.targets import Targets, summarise_labels
from spark_credal.spark.schema import Schema
from spark_credal.spark.transfer.batch_codec import BatchCodec
from spark_credal.spark.transform.udf import with_computed

_SHAPES = BASE | {name: VARIED[name] for name in ("vector", "one-hot vector")}
_OUTPUTS = [
    T.StructField("predictionSet", T.ArrayType(T.DoubleType())),
    T.StructField("prediction", T.DoubleType()),
]


class _Unread(BatchCodec):
    def read(self, arrays):
        return arrays


def _constants(arrays):
    ones = pa.array(np.ones(len(arrays[0])))
    return [pa.ListArray.from_arrays(np.arange(len(ones) + 1), ones), ones]


def floors(bench):
    heading("Features", "Pack", "Labels", "Idle pass", "Fit", "Idle UDF", "Transform")
    for name, shape in _SHAPES.items():
        if not bench.only or name in bench.only:
            with bench.table(shape) as table:
                line(name, *_steps(bench, *opened(bench, shape, table)[:2]))


def _steps(bench, data, inputs):
    estimator = WeightedNCC(**inputs, costMatrix="I")
    model, codec = estimator.fit(data), _Unread(Schema(data), estimator._features(data))
    packed = data.select(*(e.alias(f"c{i}") for i, e in enumerate(codec.expressions())))
    names = [output.name for output in _OUTPUTS]
    seconds, _ = bench.race(
        pack=lambda: drain(packed, "*"),
        labels=lambda: summarise_labels(data, Targets("label")),
        idle_pass=lambda: aggregate(packed, lambda batches: {0: sum(map(len, batches))}, 0),
        fit=lambda: estimator.fit(data),
        idle_udf=lambda: drain(with_computed(data, codec, _constants, _OUTPUTS), *names),
        transform=lambda: drain(model.transform(data), *names),
    )
    return seconds.values()
