"""Predictions as one local file. A hidden file beside it holds its checksum, to show it is ours."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from spark_credal.io.writing.destination import StagedDestination
from spark_credal.io.writing.filesystems import LocalFileSystem
from spark_credal.io.writing.layouts import PredictionsLayout
from spark_credal.io.writing.listing import ITSELF, Contents

_BLOCK_BYTES = 1 << 20


class _FileLayout(PredictionsLayout):
    """A file that ``predict`` wrote, or one of its folders."""

    def __init__(self, path: str) -> None:
        self._files = LocalFileSystem()
        super().__init__(self._files.read)
        folder, name = os.path.split(path)
        self._record = os.path.join(folder, f".{name}.spark-credal")

    def checksums(self) -> list[str]:
        is_there = self._files.is_file(self._record)
        return self._files.read(self._record).decode(errors="replace").split() if is_there else []

    def record(self, checksums: Iterable[str]) -> None:
        self._files.write(self._record, "\n".join(checksums).encode())

    def foreign(self, path: str, contents: Contents) -> list[str]:
        if ITSELF not in contents:
            return super().foreign(path, contents)
        return [] if str(contents[ITSELF]) in self.checksums() else [ITSELF]


class FileDestination(StagedDestination):
    def __init__(self, path: str, overwrite: bool) -> None:
        self._own = _FileLayout(path)
        super().__init__(LocalFileSystem(), self._own, path, overwrite)

    def _contents(self, path: str) -> Contents:
        """A checksum stands for a file's size, since an edit may keep that."""
        return {ITSELF: _checksum(path)} if self._files.is_file(path) else super()._contents(path)

    @contextmanager
    def writing(self) -> Iterator[str]:
        with super().writing() as staging:
            os.makedirs(os.path.dirname(staging) or ".", exist_ok=True)
            yield staging
            new = str(_checksum(staging))
            self._own.record([*self._own.checksums(), new])  # the swap may be cut off
        self._own.record([new])


def _checksum(path: str) -> int:
    digest = hashlib.sha256()
    with open(path, "rb") as file:
        while block := file.read(_BLOCK_BYTES):
            digest.update(block)
    return int.from_bytes(digest.digest(), "big")
