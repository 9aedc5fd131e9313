"""Predictions as a folder of files, with a manifest that says which of them are ours."""

from pyspark.sql import DataFrame, SparkSession

from spark_credal.io import storage
from spark_credal.io.writing.formats import append_rows
from spark_credal.io.writing.hadoop import HadoopFileSystem
from spark_credal.io.writing.layouts import MARK, PredictionsLayout, write_manifest
from spark_credal.io.writing.names import output_format
from spark_credal.io.writing.spark_destination import destination_on
from spark_credal.spark.private import has_hadoop


class FolderOutput:
    def __init__(self, spark: SparkSession, path: str, overwrite: bool) -> None:
        self._spark, self._format = spark, output_format(path)
        layout = PredictionsLayout(lambda file: HadoopFileSystem(spark, file).read(file))
        self._destination = destination_on(spark, layout, path, overwrite)

    def write(self, frame: DataFrame) -> None:
        spark = self._spark
        with self._destination.writing() as folder:
            # On Connect, this also stops a second run that has reached the same folder.
            storage.write_empty_folder(spark, f"{folder}/{MARK}", "error")
            append_rows(frame, folder, self._format)
            if has_hadoop(spark):
                write_manifest(HadoopFileSystem(spark, folder), folder)
