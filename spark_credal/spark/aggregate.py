"""Aggregating a DataFrame into summaries that add, such as arrays of counts."""

import pickle
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame

from spark_credal.core.errors import InputError
from spark_credal.spark import pickling
from spark_credal.spark.shipping import shipped

_SCHEMA = "key LONG, summary BINARY"
_FAILURE = -(2**62)

Batches = Iterable[pa.RecordBatch]


def aggregate(
    frame: DataFrame, summarise: Callable[[Batches], Mapping[int, Any]], reducers: int
) -> dict[int, Any]:
    """Summarise each partition, and add the summaries that have the same key.

    Only summaries are shuffled. ``reducers`` tasks add them up; with none, the driver does.
    """

    def summarise_partition(batches: Batches) -> Iterator[pa.RecordBatch]:
        try:
            return _packed(summarise(batches))
        except InputError as error:
            # Raised here, it would be retried and reach the user inside a Java stack trace.
            return _packed({_FAILURE: [error]})

    def merge(batches: Batches) -> Iterator[pa.RecordBatch]:
        return _packed(_added(row.values() for batch in batches for row in batch.to_pylist()))

    parts = frame.mapInArrow(shipped(summarise_partition), _SCHEMA)
    if reducers:
        parts = parts.repartition(reducers, "key").mapInArrow(shipped(merge), _SCHEMA)
    summaries = _added(parts.collect())
    if _FAILURE in summaries:
        raise summaries[_FAILURE][0]
    return summaries


def _packed(summaries: Mapping[int, Any]) -> Iterator[pa.RecordBatch]:
    if summaries:
        blobs = list(map(pickling.compressed, summaries.values()))
        yield pa.record_batch([list(summaries), blobs], names=["key", "summary"])


def _added(rows: Iterable[Iterable[Any]]) -> dict[int, Any]:
    summaries: dict[int, Any] = {}
    for key, blob in rows:
        summary = pickle.load(pa.input_stream(pa.py_buffer(blob), "zstd"))
        summaries[key] = summaries[key] + summary if key in summaries else summary
        del summary  # it may be large, and must not be held while the next is unpacked
    return summaries


def concatenated(arrays: Sequence[pa.Array]) -> pa.Array:
    """``pa.concat_arrays``, which would copy even a single array."""
    return arrays[0] if len(arrays) == 1 else pa.concat_arrays(arrays)


def regrouped(batches: Batches, n_bytes: int) -> Iterator[list[pa.Array]]:
    """Columns of at least ``n_bytes``: on Spark's short batches, NumPy's overhead dominates."""
    pending: list[pa.RecordBatch] = []

    def joined() -> list[pa.Array]:
        columns = list(map(concatenated, zip(*(b.columns for b in pending), strict=True)))
        pending.clear()
        return columns

    size = 0
    for batch in batches:
        pending.append(batch)
        if (size := size + batch.nbytes) >= n_bytes:
            size = 0
            yield joined()
    if sum(map(len, pending)):
        yield joined()
