"""Everything that a folder holds, as far as Spark Connect can tell."""

from collections.abc import Sequence

from pyspark.sql import SparkSession

from spark_credal.io.storage import literal, visible_files
from spark_credal.io.writing.listing import ITSELF, LITTER, MANIFEST, UNFINISHED, Contents


def probed(spark: SparkSession, path: str, subfolders: Sequence[str]) -> Contents:
    """Connect cannot list a hidden name, but it does tell whether a pattern matches anything."""

    def matches(pattern: str) -> bool:
        return visible_files(spark, f"{literal(path)}/{pattern}") is not None

    files = visible_files(spark, literal(path))
    if files is None:
        return {}
    names = _relative(spark, path, files)
    if names == [ITSELF]:
        return {ITSELF: None}
    folders = [f"{name}/" for name in (*subfolders, UNFINISHED) if matches(name)]
    usual = (*LITTER, "part-*")
    unusual = {f"{name}/": _all_but((*usual, MANIFEST)) for name in subfolders}
    unusual[""] = _all_but((*usual, *subfolders, UNFINISHED))
    hidden = [
        f"{folder}(a hidden file or an empty folder)"
        for folder, pattern in unusual.items()
        if folder in ("", *folders) and matches(folder + pattern)
    ]
    return dict.fromkeys([*names, *folders, *hidden])


def _relative(spark: SparkSession, path: str, files: Sequence[str]) -> list[str]:
    """Spark gives full URIs, and only the server knows how ``path`` is spelt as one."""
    if not files:
        return []
    steps = files[0].split("/")
    for start in range(len(steps) - 1, 0, -1):
        if visible_files(spark, literal("/".join([path, *steps[start:]]))) == [files[0]]:
            return [file.split("/", start)[-1] for file in files]
    return [ITSELF]


def _all_but(patterns: Sequence[str]) -> str:
    """A Hadoop glob for every name but these. All that follows a * counts as a match."""
    stems = {pattern.partition("*")[0] for pattern in patterns}
    others = [f"{name}?*" for name in patterns if "*" not in name]
    for prefix in sorted({stem[:i] for stem in stems for i in range(len(stem))}):
        following = {stem[len(prefix)] for stem in stems if stem.startswith(prefix)}
        others += [f"{prefix}[!{''.join(sorted(following))}]*", *filter(None, [prefix])]
    return "{" + ",".join(others) + "}"
