"""Where a model or predictions go on this machine, with the checks that Spark's way has."""

import os
import re
from pathlib import Path
from uuid import uuid4

import pyarrow as pa
import pyarrow.parquet as pq

from spark_credal.io.local.files import files_at
from spark_credal.io.local.spark_schema import for_spark
from spark_credal.io.writing.destination import Destination, StagedDestination
from spark_credal.io.writing.filesystems import LocalFileSystem
from spark_credal.io.writing.layouts import MARK, PredictionsLayout, StageLayout, write_manifest
from spark_credal.io.writing.lines import text_blocks
from spark_credal.io.writing.names import holds_source, names_one_file, output_format
from spark_credal.io.writing.single_file import FileDestination
from spark_credal.local.local_model import LocalModel

_FILES = LocalFileSystem()


def model_destination(path: str, overwrite: bool) -> Destination:
    def has_line(file: str, pattern: str) -> bool:
        return bool(re.search(pattern.encode(), _FILES.read(file), re.MULTILINE))

    return StagedDestination(_FILES, StageLayout(has_line), path, overwrite)


class LocalOutput:
    def __init__(self, path: str, overwrite: bool, data: str, model: str) -> None:
        held = set(map(os.path.realpath, files_at(path, may_be_pattern=False)))
        for what, source in (("the input data", data), ("the model", model)):
            if held and held.intersection(map(os.path.realpath, files_at(source))):
                raise holds_source(path, what)
        self._format, self._is_file = output_format(path), names_one_file(path)
        self._destination = (
            FileDestination(path, overwrite)
            if self._is_file
            else StagedDestination(_FILES, PredictionsLayout(_FILES.read), path, overwrite)
        )

    def write(self, scored: pa.Table, model: LocalModel) -> None:
        with self._destination.writing() as place:
            if self._is_file:
                return self._write(scored, model, place)
            Path(place, MARK).mkdir(parents=True)
            self._write(scored, model, f"{place}/part-00000-{uuid4()}-c000.{self._format}")
            write_manifest(_FILES, place)

    def _write(self, scored: pa.Table, model: LocalModel, path: str) -> None:
        with open(path, "wb") as file:
            if self._format == "parquet":
                pq.write_table(for_spark(scored, model), file)
            else:
                file.writelines(text_blocks(scored, self._format))
