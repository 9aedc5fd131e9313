"""The names of a struct's fields, such as ``vitals.pulse``. Any part may hold a dot of its own."""

from collections.abc import Iterator

NESTED_ROLES = ("feature", "time")
"""The columns that may be fields."""


def splits(name: str) -> Iterator[tuple[str, str]]:
    """Each way to read a name as a struct and a field within it, the longest struct first."""
    end = len(name)
    while (end := name.rfind(".", 0, end)) >= 0:
        yield name[:end], name[end + 1 :]
