"""DataFrames that are made or changed in Python, an Arrow batch at a time."""

from collections.abc import Callable, Iterator, Mapping, Sequence

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import types as T

from spark_credal.io.reading.conversion import Conversion
from spark_credal.spark.aggregate import Batches
from spark_credal.spark.private import from_arrow_schema, from_arrow_type
from spark_credal.spark.shipping import shipped

BATCH_BYTES = 10_000_000


def numbered(frame: DataFrame) -> DataFrame:
    """``mapInArrow`` fails on a dot or a backtick in a column's name."""
    return frame.toDF(*(f"c{i}" for i in range(len(frame.columns))))


def mapped(
    frame: DataFrame,
    change: Callable[[list[pa.Array]], list[pa.Array]],
    fields: Sequence[T.StructField],
) -> DataFrame:
    """``change`` applied to the columns of each batch."""
    inner = [T.StructField(f"c{i}", f.dataType, True, f.metadata) for i, f in enumerate(fields)]
    names = [field.name for field in inner]

    def run(batches: Batches) -> Iterator[pa.RecordBatch]:
        return (pa.record_batch(change(batch.columns), names=names) for batch in batches)

    result = numbered(frame).mapInArrow(shipped(run), T.StructType(inner))
    return result.toDF(*(field.name for field in fields))


def converted(frame: DataFrame, conversions: Mapping[str, Conversion | None]) -> DataFrame:
    """``frame`` with these columns of text converted."""
    steps = [conversions.get(name) for name in frame.columns]
    if not any(steps):
        return frame
    fields = [
        T.StructField(f.name, _type_of(step), True, f.metadata) if step else f
        for f, step in zip(frame.schema, steps, strict=True)
    ]

    def convert(columns: list[pa.Array]) -> list[pa.Array]:
        return [step(cells) if step else cells for cells, step in zip(columns, steps, strict=True)]

    return mapped(frame, convert, fields)


def _type_of(step: Conversion) -> T.DataType:
    return from_arrow_type(step(pa.array([], pa.string())).type, prefer_timestamp_ntz=True)


def frame_of(spark: SparkSession, table: pa.Table) -> DataFrame:
    """The driver's rows. ``createDataFrame`` fails from Connect 4.3 on a server of 4.0."""
    n_parts = 1 + table.nbytes // BATCH_BYTES
    size = 1 + len(table) // n_parts

    def part(numbers: list[pa.Array]) -> list[pa.Array]:
        start = numbers[0][0].as_py() * size
        return [column.combine_chunks()[start : start + size] for column in table.columns]

    parts = spark.range(n_parts, numPartitions=n_parts)
    return mapped(parts, part, from_arrow_schema(table.schema).fields)
