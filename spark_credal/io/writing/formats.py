"""Rows as Parquet, JSON Lines or CSV files."""

from pyspark.ml.functions import vector_to_array
from pyspark.ml.linalg import VectorUDT
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from spark_credal.io.writing.formulas import FORMULA, escaped
from spark_credal.spark.names import column

# Spark's defaults stop at milliseconds.
_TIMES = {
    "timestampFormat": "yyyy-MM-dd'T'HH:mm:ss.SSSSSSXXXXX",
    "timestampNTZFormat": "yyyy-MM-dd'T'HH:mm:ss.SSSSSS",
}
_OPTIONS = {
    "parquet": {},
    "json": {"ignoreNullFields": "false", **_TIMES},
    "csv": {
        "header": "true",
        "escape": '"',
        "ignoreLeadingWhiteSpace": "false",
        "ignoreTrailingWhiteSpace": "false",
        **_TIMES,
    },
}


def append_rows(frame: DataFrame, folder: str, file_format: str, **options: str) -> None:
    if file_format != "parquet":
        frame = frame.select(*(_as_plain(field, file_format) for field in frame.schema.fields))
    options = _OPTIONS[file_format] | options
    frame.write.format(file_format).options(**options).mode("append").save(folder)


def _as_plain(field: T.StructField, file_format: str) -> Column:
    values = column(field.name)
    if isinstance(field.dataType, VectorUDT):
        values = vector_to_array(values)
    if file_format != "csv":
        return values.alias(field.name)
    if isinstance(field.dataType, VectorUDT | T.ArrayType | T.MapType | T.StructType):
        values = F.to_json(values, _OPTIONS["json"])
    elif isinstance(field.dataType, T.StringType):
        values = _escaped_column(values)
    return values.alias(escaped(field.name))


def _escaped_column(column: Column) -> Column:
    text = column.cast("string")  # drops any collation, some of which rlike refuses
    return F.when(text.rlike(FORMULA), F.concat(F.lit("'"), text)).otherwise(text)
