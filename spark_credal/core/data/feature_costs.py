"""What it costs to measure features."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from spark_credal.core.arrays import Floats
from spark_credal.core.data.costs import checked_price
from spark_credal.core.data.labels import listing
from spark_credal.core.errors import InputError

FeatureCosts = Mapping[str, float] | list[dict[str, Any]]

_KEYS = ("feature", "cost", "group", "discounted_cost")


def checked_feature_costs(costs: Any) -> FeatureCosts:
    """A mapping from feature to cost, or a list of entries, as plain JSON values."""
    if isinstance(costs, Mapping):
        return {str(f): checked_price(cost, f"The feature {f!r}") for f, cost in costs.items()}
    if not isinstance(costs, list | tuple) or not all(isinstance(e, Mapping) for e in costs):
        raise InputError(
            f"featureCosts must map features to costs, or list entries with {listing(_KEYS)}."
        )
    entries = [_checked_entry(entry) for entry in costs]
    names = [entry["feature"] for entry in entries]
    if len(set(names)) < len(names):
        raise InputError(f"featureCosts lists {max(names, key=names.count)!r} twice.")
    return entries


def _checked_entry(entry: Mapping[str, Any]) -> dict[str, Any]:
    # A table that pandas has read holds NaN for an empty cell.
    given = {
        key: value for key, value in entry.items() if value not in (None, "") and value == value
    }
    if "feature" not in given or not given.keys() <= {*_KEYS}:
        raise InputError(f"The entry {entry} needs a 'feature', and no key but {listing(_KEYS)}.")
    owner = f"The feature {given['feature']!r}"
    checked: dict[str, Any] = {key: str(given[key]) for key in ("feature", "group") if key in given}
    cost = checked_price(given.get("cost"), owner)
    discounted = checked_price(given.get("discounted_cost", cost), owner)
    if discounted > cost:
        raise InputError(
            f"{owner} has a discounted_cost of {discounted}, above its cost of {cost}."
        )
    return {**checked, "cost": cost, "discounted_cost": discounted}


class FeaturePrices:
    """The price of any set of features. A group shares a fee, such as for drawing blood."""

    def __init__(self, costs: FeatureCosts, features: Sequence[str]) -> None:
        if isinstance(costs, Mapping):
            costs = [{"feature": name, "cost": cost} for name, cost in costs.items()]
        entries = {entry["feature"]: entry for entry in costs}
        if unpriced := [name for name in features if name not in entries]:
            raise InputError(f"featureCosts has no price for {listing(unpriced)}.")
        if unknown := sorted(entries.keys() - set(features)):
            raise InputError(f"featureCosts prices {listing(unknown)}, which is not a feature.")
        ordered = [entries[name] for name in features]
        self.alone: Floats = np.array([entry["cost"] for entry in ordered], dtype=float)
        self._own = np.array(
            [e.get("discounted_cost", e["cost"]) if "group" in e else e["cost"] for e in ordered]
        )
        self._groups = np.unique(
            [entry.get("group", "") for entry in ordered], return_inverse=True
        )[1]

    def total(self, chosen: Sequence[int]) -> float:
        """What the chosen features cost together, with each group's fee paid once."""
        indices = np.array(chosen, dtype=int)
        fees = np.zeros(self._groups.max() + 1)
        np.maximum.at(fees, self._groups[indices], (self.alone - self._own)[indices])
        return round(float(self._own[indices].sum() + fees.sum()), 9)

    def savings(self, chosen: Sequence[int]) -> Floats:
        """What removing each of the chosen features would save."""
        indices = np.array(chosen)
        fees, groups = (self.alone - self._own)[indices], self._groups[indices]
        shared = (groups[:, None] == groups) & ~np.eye(len(indices), dtype=bool)
        still_paid = (shared * fees).max(axis=1)
        return np.round(self._own[indices] + np.maximum(fees - still_paid, 0), 9)
