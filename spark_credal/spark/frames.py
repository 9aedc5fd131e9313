"""Small DataFrames of values that the driver holds."""

from collections.abc import Callable, Iterable, Iterator, Sequence

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession

from spark_credal.spark.shipping import shipped


def frame_of_batch(
    spark: SparkSession, make: Callable[[], pa.RecordBatch], schema: str
) -> DataFrame:
    """The rows that one task makes."""

    def rows(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        # Spark ends a worker that leaves its input unread, and a new one takes a second to start.
        list(batches)
        yield make()

    return spark.range(1, numPartitions=1).mapInArrow(shipped(rows), schema)


def frame_of_longs(spark: SparkSession, columns: dict[str, Sequence[int]]) -> DataFrame:
    """The values travel in a closure, and so show in no plan.

    ``createDataFrame`` would not do: a Connect client of 4.3 fails in it on a server of 4.0.
    """

    def batch() -> pa.RecordBatch:
        arrays = [pa.array(values, pa.int64()) for values in columns.values()]
        return pa.record_batch(arrays, names=list(columns))

    return frame_of_batch(spark, batch, ", ".join(f"{name} LONG" for name in columns))


def default_parallelism(spark: SparkSession) -> int:
    """The partitions that Spark gives a range, by default its cores. Connect has no other way."""
    [[last]] = spark.range(100_000).selectExpr("spark_partition_id()").tail(1)
    return int(last) + 1
