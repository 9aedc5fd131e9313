"""Adding the bin of each number as a column. MLlib's Bucketizer does it without leaving the JVM."""

from collections.abc import Sequence
from uuid import uuid4

import numpy as np
from pyspark import sql
from pyspark.ml.feature import Bucketizer
from pyspark.sql import functions as F

from spark_credal.core.binning.encoders import Bins
from spark_credal.spark.names import aliases, sql_name, with_aliases
from spark_credal.spark.schema import Schema


def with_bins(
    frame: sql.DataFrame, inputs: Sequence[str], outputs: Sequence[str], binnings: Sequence[Bins]
) -> sql.DataFrame:
    Schema(frame).require_new(outputs)
    prefix = f"credal_{uuid4().hex}"
    doubles, binned = ([f"{prefix}_{step}{i}" for i in range(len(inputs))] for step in "xy")
    casts = (
        f"coalesce(CAST({sql_name(name)} AS DOUBLE), double('NaN')) AS {alias}"
        for name, alias in zip(inputs, doubles, strict=True)
    )
    # Missing values get a bucket past the last. Filling them first would put a cut in the plan.
    bucketizer = Bucketizer(
        inputCols=doubles,
        outputCols=binned,
        splitsArray=[_splits(bins) for bins in binnings],
        handleInvalid="keep",
    )
    columns = (
        F.expr(f"if({name} < {bins.size}, {name}, {bins.fill}D)" if bins.size > 1 else "0D").alias(
            output, metadata={"ml_attr": {"type": "nominal", "num_vals": bins.size}}
        )
        for name, output, bins in zip(binned, outputs, binnings, strict=True)
    )
    scored = bucketizer.transform(with_aliases(frame, inputs).selectExpr("*", *casts))
    return scored.select("*", *columns).drop(*doubles, *binned, *aliases(frame, inputs))


def _splits(bins: Bins) -> list[float]:
    """Buckets are closed on the left, and there must be two or more."""
    lows = np.nextafter(bins.cuts, np.inf).tolist() or [0.0]
    return [-np.inf, *lows, np.inf]
