"""One writer and one reader for every stage. ``docs/saved-format.md`` describes the format."""

from __future__ import annotations

import importlib
from functools import partial
from typing import Any, TypeVar

from pyspark.ml.util import MLReadable, MLReader, MLWritable, MLWriter
from pyspark.sql import SparkSession

from spark_credal.core.errors import InputError
from spark_credal.io import storage
from spark_credal.io.writing.destination import Destination
from spark_credal.io.writing.layouts import StageLayout
from spark_credal.io.writing.spark_destination import destination_on
from spark_credal.local.saved_stage import PACKAGE, SavedStage, damaged, displaced
from spark_credal.ml.params import Stage
from spark_credal.spark.failures import SPARK_FAILURES

P = TypeVar("P", bound="Persistent")


class Persistent(Stage, MLWritable, MLReadable[Any]):
    _learnt: dict[str, Any] = {}
    """What is saved besides the params."""

    def write(self) -> MLWriter:
        """A writer for this stage: ``stage.write().overwrite().save(path)``."""
        return _Writer(self)

    @classmethod
    def read(cls: type[P]) -> MLReader[P]:
        """A reader for this class."""
        return _Reader(cls)

    @classmethod
    def load(cls: type[P], path: str) -> P:
        """Load the stage that was saved at ``path``."""
        return cls.read().load(path)

    def _saved(self) -> SavedStage:
        module = type(self).__module__
        # The public path, so that files can move inside the package.
        public = PACKAGE if module.startswith(f"{PACKAGE}.") else module
        params = self._own_params(), self._default_params()
        return SavedStage(f"{public}.{type(self).__name__}", self.uid, *params, self._learnt)


def model_destination(spark: SparkSession, path: str, overwrite: bool) -> Destination:
    """Refuses to save over anything but a saved stage, and over that unless asked to."""
    return destination_on(spark, StageLayout(partial(storage.has_line, spark)), path, overwrite)


def save_stage(spark: SparkSession, stage: Persistent, destination: Destination) -> None:
    with destination.writing() as folder:
        _Writer(stage).session(spark).saveImpl(folder)


class _Writer(MLWriter):
    def __init__(self, stage: Persistent) -> None:
        super().__init__()
        self._stage = stage

    def save(self, path: str) -> None:
        destination = model_destination(self.sparkSession, str(path), self.shouldOverwrite)
        save_stage(self.sparkSession, self._stage, destination)

    def saveImpl(self, path: str) -> None:
        for name, text in self._stage._saved().texts(self.sparkSession.version).items():
            storage.write_text(self.sparkSession, f"{path}/{name}", text)


class _Reader(MLReader[P]):
    def __init__(self, expected: type[P]) -> None:
        super().__init__()
        self._expected = expected

    def load(self, path: str) -> P:
        path = self._located(str(path))
        saved = SavedStage.read(path, lambda name: self._part(path, name))
        stage = self._stage_type(path, saved.class_path)._with_uid(saved.uid)
        stage._set_defaults(saved.defaults)
        stage.setParams(**saved.params)
        stage._learnt = saved.learnt
        return stage

    def _located(self, path: str) -> str:
        for candidate in (path, displaced(path)):
            if storage.visible_files(self.sparkSession, storage.literal(candidate)) is not None:
                return candidate
        raise InputError(f"There is no saved model at {path}.")

    def _part(self, path: str, name: str) -> str:
        try:
            return storage.read_text(self.sparkSession, f"{path}/{name}")
        except SPARK_FAILURES as error:
            reason = f"its {name} is absent or unreadable"
            if storage.visible_files(self.sparkSession, storage.literal(displaced(path))):
                reason += f". A save was cut off, and left the earlier model at {displaced(path)}"
            raise damaged(path, reason) from error

    def _stage_type(self, path: str, saved: str) -> type[P]:
        # The name is only compared, never imported: loading runs no code that a file chose.
        package = importlib.import_module(PACKAGE)
        known = {f"{PACKAGE}.{name}": getattr(package, name) for name in package.__all__}
        known = {name: member for name, member in known.items() if isinstance(member, type)}
        known[f"{self._expected.__module__}.{self._expected.__name__}"] = self._expected
        if not issubclass(known.get(saved, object), self._expected):
            raise InputError(f"{path} holds a {saved}, not a {self._expected.__name__}.")
        stage_type: type[P] = known[saved]
        return stage_type
