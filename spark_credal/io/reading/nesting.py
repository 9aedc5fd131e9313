"""The fields of structs, which are read and screened as columns named like ``vitals.pulse``."""

from collections.abc import Collection, Iterator

from pyspark.sql import DataFrame
from pyspark.sql import types as T

from spark_credal.spark.names import quoted


def leaves(field: T.StructField) -> list[str]:
    """The name of a plain column, or those of the fields within a struct."""
    return [".".join(path) for path in _paths(field)]


def with_fields(frame: DataFrame, names: Collection[str] | None = None) -> DataFrame:
    """``frame`` with a further column for each of these fields, or for all."""
    columns = set(frame.columns)
    added = [
        frame[".".join(map(quoted, path))].alias(name)
        for field in frame.schema
        for path in _paths(field)
        if (name := ".".join(path)) not in columns and (names is None or name in names)
    ]
    return frame.select("*", *added) if added else frame


def _paths(field: T.StructField) -> Iterator[tuple[str, ...]]:
    if isinstance(field.dataType, T.StructType):
        yield from ((field.name, *path) for inner in field.dataType for path in _paths(inner))
    else:
        yield (field.name,)
