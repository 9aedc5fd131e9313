"""Adding columns that NumPy computes from the features."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any
from uuid import uuid4

import pandas as pd
import pyarrow as pa
from pyspark import sql
from pyspark.sql import functions as F
from pyspark.sql import types as T

from spark_credal.core.binning.sparse import SparseRows
from spark_credal.core.data.rows import Column
from spark_credal.spark.aggregate import concatenated
from spark_credal.spark.names import aliases, with_aliases
from spark_credal.spark.private import pandas_udf, to_arrow_type
from spark_credal.spark.schema import Schema
from spark_credal.spark.shipping import shipped
from spark_credal.spark.transfer.batch_codec import BatchCodec

Compute = Callable[[list[Column]], Sequence[pa.Array]]
ComputeSparse = Callable[[SparseRows], Sequence[pa.Array]]
Finish = Callable[[sql.Column], sql.Column]


def with_computed(
    frame: sql.DataFrame,
    codec: BatchCodec,
    compute: Compute,
    outputs: Sequence[T.StructField],
    finishes: Mapping[str, Finish] | None = None,
    compute_sparse: ComputeSparse | None = None,
) -> sql.DataFrame:
    """``frame`` and one column for each of ``outputs``. Only the features cross to Python.

    ``compute_sparse`` stands in for ``compute`` where the features are one sparse vector.
    """
    Schema(frame).require_new([output.name for output in outputs])
    result_type = T.StructType([T.StructField(f"c{i}", o.dataType) for i, o in enumerate(outputs)])
    arrow = _has_arrow_udf(frame.sparkSession)
    expressions = codec.expressions(for_pandas=not arrow)
    result, *inputs = (f"credal_{uuid4().hex}" for _ in range(len(expressions) + 1))
    # As arguments of the UDF, the expressions would run outside whole-stage code generation, three
    # times slower. The optimiser moves them there unless each is used twice.
    names = [feature.column for feature in codec.features]
    packed = with_aliases(frame, names).select(
        "*", *(e.alias(name) for e, name in zip(expressions, inputs, strict=True))
    )
    arguments = (F.expr(f"CASE WHEN size({name}) >= 0 THEN {name} END") for name in inputs)
    udf = _udf(codec, compute, compute_sparse, result_type, arrow)
    computed = packed.select("*", udf(*arguments).alias(result))
    columns = [
        (finishes or {})
        .get(output.name, lambda column: column)(F.col(f"{result}.c{i}"))
        .alias(output.name, metadata=output.metadata or None)
        for i, output in enumerate(outputs)
    ]
    return computed.select("*", *columns).drop(result, *inputs, *aliases(frame, names))


def _has_arrow_udf(spark: sql.SparkSession) -> bool:
    """It came in 4.1, and a Connect server may be older or newer than its client."""
    return hasattr(F, "arrow_udf") and tuple(map(int, spark.version.split(".")[:2])) >= (4, 1)


def _udf(
    codec: BatchCodec,
    compute: Compute,
    compute_sparse: ComputeSparse | None,
    result_type: T.StructType,
    arrow: bool,
) -> Any:
    fields = list(to_arrow_type(result_type))

    def computed(arrays: Sequence[pa.Array]) -> Sequence[pa.Array]:
        if compute_sparse and (rows := codec.sparse_rows(arrays)):
            return compute_sparse(rows)
        return compute(codec.read(arrays))

    def on_piece(arrays: Sequence[pa.Array]) -> pa.StructArray:
        results = zip(computed(arrays), fields, strict=True)
        return pa.StructArray.from_arrays([r.cast(f.type) for r, f in results], fields=fields)

    def on_arrow(*arrays: pa.Array) -> pa.StructArray:
        return concatenated([on_piece(piece) for piece in codec.pieces(arrays)])

    def on_pandas(*columns: pd.Series) -> pd.DataFrame:
        results = on_arrow(*map(pa.array, columns, codec.types)).flatten()
        return pd.DataFrame({f.name: r.to_pandas() for r, f in zip(results, fields, strict=True)})

    if arrow:
        return F.arrow_udf(shipped(on_arrow), result_type)  # type: ignore[attr-defined]
    return pandas_udf(shipped(on_pandas), result_type)  # type: ignore[call-overload]
