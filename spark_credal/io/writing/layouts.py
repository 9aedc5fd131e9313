"""How a saved model and a folder of predictions are told from anything else."""

import json
import re
from collections.abc import Callable

from spark_credal.io.writing.destination import Layout
from spark_credal.io.writing.filesystems import FileSystem
from spark_credal.io.writing.listing import MANIFEST, UNFINISHED, Contents, listed
from spark_credal.local.saved_stage import PACKAGE

_SIGNATURES = {
    "metadata": rf'^\{{"class": "({PACKAGE}\.|.*"formatVersion": )',
    "data": r'^\{"(type":"map","items":|format":\d+,)',
}
"""The parts of a saved stage, and what tells each from a folder of the same name."""

MARK = "_spark-credal"
"""A subfolder that marks an output as ours. Readers skip names that start with _."""

_MANIFEST = f"{MARK}/{MANIFEST}"
_PART = re.compile(r"part-\d+-(?:tid-\d+-)?(?P<job>[\da-f-]{36})[\d-]*-c\d+[\da-f-]*(\.\w+){1,2}")


class PredictionsLayout(Layout):
    subfolders = (MARK,)
    description = "an output of predict"

    def __init__(self, read: Callable[[str], bytes]) -> None:
        self._read = read

    def foreign(self, path: str, contents: Contents) -> list[str]:
        if f"{MARK}/" not in contents:
            return list(contents)
        names = [name for name in contents if name not in (f"{MARK}/", _MANIFEST)]
        if _MANIFEST in contents:
            try:
                sizes = json.loads(self._read(f"{path}/{_MANIFEST}"))
            except ValueError:
                return [_MANIFEST]
            return [name for name in names if sizes.get(name) != contents[name]]
        if names == [f"{UNFINISHED}/"]:  # a run on Connect that was cut off
            return []
        # Connect and the first release write no manifest, but all their files come from one job.
        jobs = {name: part["job"] for name in names if (part := _PART.fullmatch(name))}
        added = [name for name in names if name not in jobs]
        return added or (names if len(set(jobs.values())) > 1 else [])


def write_manifest(files: FileSystem, folder: str) -> None:
    files.write(f"{folder}/{_MANIFEST}", json.dumps(listed(files, folder)).encode())


class StageLayout(Layout):
    """A stage counts also when it is half saved or cut short."""

    subfolders = tuple(_SIGNATURES)
    description = "a saved model"
    overwrite_hint = "--overwrite or write().overwrite()"

    def __init__(self, has_line: Callable[[str, str], bool]) -> None:
        self._has_line = has_line

    def foreign(self, path: str, contents: Contents) -> list[str]:
        own = {f"{name}/" for name in _SIGNATURES}
        for name, signature in _SIGNATURES.items():
            parts = [file for file in contents if re.fullmatch(rf"{name}/part-[^/]+\.txt", file)]
            if len(parts) == 1 and self._has_line(f"{path}/{parts[0]}", signature):
                own.add(parts[0])
        return [name for name in contents if name not in own]
