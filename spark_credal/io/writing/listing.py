"""Everything that a folder holds, with the hidden names that Spark's readers skip."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

from spark_credal.io.writing.filesystems import FileSystem

Contents = dict[str, int | None]
"""Sizes, where known, by relative path. A folder's ends in /, and a lone file's is ITSELF."""

ITSELF = "."
MANIFEST = "_manifest.json"
UNFINISHED = "_temporary"
"""Where a Spark job writes until it commits."""

LITTER = (
    "_SUCCESS",
    "_started_*",
    "_committed_*",
    ".DS_Store",
    "._SUCCESS.crc",
    ".part-*.crc",
    f".{MANIFEST}.crc",
)
"""Hidden files that Spark or a file browser leaves in a folder."""


def listed(files: FileSystem, path: str, subfolders: Sequence[str] = ()) -> Contents:
    """Looks inside only these ``subfolders``, since any other may be huge."""
    if files.is_file(path):
        return {ITSELF: None}
    found: Contents = {}
    for name, size in sorted(files.entries(path).items()):
        if name.endswith("/") or not any(fnmatchcase(name, litter) for litter in LITTER):
            found[name] = size
        if name in (f"{subfolder}/" for subfolder in subfolders):
            found |= {name + inner: n for inner, n in listed(files, f"{path}/{name}").items()}
    return found
