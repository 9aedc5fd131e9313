"""Finding a fitted model's features in other columns, or in other slots of a vector."""

from collections import Counter
from collections.abc import Container, Sequence
from dataclasses import replace
from itertools import groupby

from spark_credal.core.data.fields import splits
from spark_credal.core.data.labels import listing
from spark_credal.core.data.rows import Feature, Slot
from spark_credal.core.errors import InputError
from spark_credal.spark.schema import Schema


def in_columns(
    features: Sequence[Feature], listed: Sequence[str], names: Sequence[str]
) -> list[Feature]:
    """The features under new ``names``: one for each, or one for each column ``listed`` at fit.

    The two differ where a search has dropped features, or a whole struct was listed.
    """
    used = list(dict.fromkeys(feature.column for feature in features))
    at_fit = set(listed)
    holders = dict.fromkeys(holder(column, at_fit) for column in used)
    # A model that an earlier release saved may list columns that it never read.
    if [name for name in listed if name in holders] != list(holders):
        listed = used
    old = listed if len(names) == len(listed) and list(names) != used else used
    if len(names) != len(old) or len(set(names)) < len(names):
        raise InputError(
            "On a fitted model, featuresCols renames the features, so it needs one distinct name "
            f"for each of {listing(listed)}. To learn from other features, fit again."
        )
    renames, known = dict(zip(old, names, strict=True)), set(listed)
    for before, after in renames.items():
        if after != before and after in known:
            raise InputError(
                "On a fitted model, featuresCols renames the features in order, and this would "
                f"read the feature {after!r} as {before!r}. Keep the order of {listing(old)}."
            )
    outers = {column: holder(column, renames) or column for column in used}
    moves = {column: renames[outer] + column[len(outer) :] for column, outer in outers.items()}
    return [in_column(feature, moves[feature.column]) for feature in features]


def holder(column: str, listed: Container[str]) -> str | None:
    """That of the ``listed`` names which is this column, or a struct that holds it."""
    candidates = column, *(outer for outer, _ in splits(column))
    return next((name for name in candidates if name in listed), None)


def in_column(feature: Feature, column: str) -> Feature:
    """The feature as another column, or as the same slot of another."""
    if not feature.slot:
        return replace(feature, name=column)
    slot, own = replace(feature.slot, column=column), _within_brackets(feature)
    return replace(feature, name=slot.name(own) if own else feature.name, slot=slot)


def matched_by_name(features: Sequence[Feature], schema: Schema) -> Sequence[Feature]:
    """The features, each at the slot that has its name in the vector's metadata.

    Where the metadata, or that of training, gives no names, the positions of training hold.
    """
    matched: list[Feature] = []
    for column, group in groupby(features, lambda feature: feature.column):
        own = list(group)
        matched += _matched(own, column, schema) if own[0].slot else own
    return matched


def _matched(features: list[Feature], column: str, schema: Schema) -> list[Feature]:
    slots = [feature.slot for feature in features if feature.slot]
    metadata = schema.field(column).metadata.get("ml_attr", {})
    attributes = (a for group in metadata.get("attrs", {}).values() for a in group)
    names = {a["idx"]: a["name"] for a in attributes if a.get("name")}
    n_found = Counter(names.values())
    wanted = [f.name if f.name in n_found else _given_name(f) for f in features]
    n_wanted = Counter(wanted)
    unmatched = [
        feature.name
        for feature, name in zip(features, wanted, strict=True)
        if not n_found[name] == n_wanted[name] == 1
    ]
    if not unmatched:
        positions = {name: position for position, name in names.items()}
        size = metadata.get("num_attrs") or slots[0].size
        pairs = zip(features, wanted, strict=True)
        return [replace(f, slot=Slot(column, positions[name], size)) for f, name in pairs]
    if all(
        name is None or names.get(slot.position) == (name if name in n_found else None)
        for slot, name in zip(slots, wanted, strict=True)
    ):
        return features
    raise InputError(
        f"The vectors in {column!r} are not assembled as in training: no single slot is named "
        f"{listing(unmatched)}. Their slots are {listing(names[i] for i in sorted(names))}. "
        "Assemble them as in training or, if only the names differ, drop the names with "
        f"withMetadata({column!r}, {{}})."
    )


def _within_brackets(feature: Feature) -> str | None:
    """What tells a slot from the others of its column, if it is named by ``Slot.name``."""
    name, start = feature.name, f"{feature.column}["
    return name[len(start) : -1] if name.startswith(start) and name.endswith("]") else None


def _given_name(feature: Feature) -> str | None:
    """The name that the metadata gave a slot in training."""
    if feature.slot and feature.name == feature.slot.name():
        return None
    return _within_brackets(feature) or feature.name
