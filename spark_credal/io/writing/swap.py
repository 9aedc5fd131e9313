"""Putting a finished result in the place of an earlier one, so that a fault loses neither."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Protocol
from uuid import uuid4

from spark_credal.core.errors import InputError, cause_of
from spark_credal.io.failures import failures


class Store(Protocol):
    """Holds files, folders or tables by name."""

    def exists(self, path: str) -> bool: ...

    def move(self, source: str, target: str) -> None:
        """May fail half done: an object store renames by copying file after file."""

    def delete(self, path: str) -> None:
        """Does nothing if there is no such path."""


@dataclass(frozen=True)
class Replacement:
    path: str
    staging: str
    """Where the new result is."""
    backup: str
    """Where the earlier result waits until the new one is in place."""


def unique(prefix: str) -> str:
    return f"{prefix}{uuid4().hex[:8]}"


def changed(path: str) -> InputError:
    return InputError(f"{path} changed during this run, so it was not replaced.")


def swap(
    store: Store, replacements: Sequence[Replacement], is_unchanged: Callable[[str, str], bool]
) -> None:
    """Makes all the replacements, or undoes them and says where both results are.

    ``is_unchanged(path, place)`` tells whether ``place`` holds what ``path`` did when the run
    began. It is asked again of each backup, which no other run writes to.
    """
    moves = _Moves(store)
    new = [[each.staging] for each in replacements]
    earlier = {each: [each.path] for each in replacements if store.exists(each.path)}
    try:
        for each in replacements:
            if not is_unchanged(each.path, each.path):
                earlier = {}  # what is there now is not the earlier result
                raise changed(each.path)
        for each, places in earlier.items():
            moves.make(places, each.backup)
            if not is_unchanged(each.path, each.backup):
                raise changed(each.path)
        for each, places in zip(replacements, new, strict=True):
            moves.make(places, each.path)
    except BaseException as error:
        moves.undo()
        if not isinstance(error, failures()):
            raise
        cause = cause_of(error).rstrip(".")
        if not isinstance(error, InputError):
            cause = f"The result could not be moved into place: {cause}"
        where = _whereabouts("earlier", list(earlier.values())) + _whereabouts("new", new)
        raise InputError(f"{cause}.{where}") from error
    for each in earlier:
        store.delete(each.backup)


class _Moves:
    """Keeps each list of places up to date. A half-done move leaves two places in its list."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._done: list[tuple[list[str], str]] = []

    def make(self, places: list[str], target: str) -> None:
        [source] = places
        if self._store.exists(target):
            raise changed(target)
        places.append(target)
        try:
            self._store.move(source, target)
        except failures() as error:
            if isinstance(error, FileExistsError) or not self._store.exists(target):
                places.remove(target)
            raise
        places.remove(source)
        self._done.append((places, source))

    def undo(self) -> None:
        for places, source in self._done[::-1]:
            with suppress(*failures()):
                self.make(places, source)


def _whereabouts(which: str, parts: Sequence[Sequence[str]]) -> str:
    places = (f"at {p[0]}" if len(p) == 1 else f"divided between {p[0]} and {p[1]}" for p in parts)
    return f" The {which} result is {', '.join(places)}." if parts else ""
