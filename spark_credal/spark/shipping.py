"""Sending work to the executors, the same way on classic Spark and on Connect."""

import importlib.abc
import importlib.util
import io
import pickle
import sys
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar
from zipfile import ZipFile

import pyarrow as pa

from spark_credal.local.archive import package_archive
from spark_credal.spark import pickling

P = ParamSpec("P")
R = TypeVar("R")

_PACKAGE = "spark_credal"


def shipped(function: Callable[P, R]) -> Callable[P, R]:
    """``function`` as a closure that runs the driver's copy of this package on any executor.

    Its tables travel inside it: classic Spark broadcasts a large closure by itself, and Connect
    has no broadcast variables. So does the package, since a stream on Connect sees no artifacts.
    """
    # Large tables are mostly the same few small counts, and Connect limits the size of a request.
    payload, archive = pickling.compressed(function), package_archive()
    loaded: list[Any] = []

    # These three are pickled by value, so they must refer to no other code of this package.
    class Importer(importlib.abc.SourceLoader):
        def __init__(self) -> None:
            self.spark_credal_archive = archive
            self._zip = ZipFile(io.BytesIO(archive))

        def find_spec(self, name: str, *_: Any) -> Any:
            return importlib.util.spec_from_loader(name, self) if self.get_filename(name) else None

        def get_filename(self, name: str) -> str:
            files = (name.replace(".", "/") + end for end in (".py", "/__init__.py"))
            return next((file for file in files if file in self._zip.namelist()), "")

        def get_data(self, path: str) -> bytes:
            return self._zip.read(path)

    def install() -> None:
        """A reused worker may hold another build, even under the same version number."""
        held = [finder for finder in sys.meta_path if hasattr(finder, "spark_credal_archive")]
        if any(finder.spark_credal_archive == archive for finder in held):
            return
        sys.meta_path[:] = [Importer(), *(finder for finder in sys.meta_path if finder not in held)]
        for name in [name for name in sys.modules if name.partition(".")[0] == _PACKAGE]:
            del sys.modules[name]

    def call(*args, **kwargs):  # type: ignore[no-untyped-def]
        if not loaded:
            install()
            loaded.append(pickle.load(pa.input_stream(pa.py_buffer(payload), "zstd")))
        return loaded[0](*args, **kwargs)

    return call
