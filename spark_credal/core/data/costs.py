"""Misclassification costs. ``m[i, j]`` is the cost of predicting i when the truth is j."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from spark_credal.core.arrays import Floats, Ints, blocks
from spark_credal.core.data.labels import Label, as_label, as_text, listing
from spark_credal.core.errors import InputError

PRESETS = ("0/1", "I", "II", "III", "IV")

Costs = str | list[dict[str, Any]]
Amounts = Mapping[str, Floats]
"""The values of cost columns, by name."""

_SIDES = ("actual", "predicted")
_BLOCK_SIZE = 1 << 15


class CostMatrix:
    """Builds values for the ``costMatrix`` param."""

    @staticmethod
    def from_table(frame: pd.DataFrame, rows: Literal["actual", "predicted"]) -> Costs:
        """Turn a labelled square table into cost entries.

        Parameters
        ----------
        frame : pandas.DataFrame
            The costs, with the classes as both the index and the columns. A cost is a number, or
            the name of a column of the data, which here must start with a letter or ``_``.
        rows : {"actual", "predicted"}
            What the index holds. There is no default, because tools disagree on it.

        Examples
        --------
        >>> table = pd.DataFrame([[0, 1], [10, 0]], index=["neg", "pos"], columns=["neg", "pos"])
        >>> CostMatrix.from_table(table, rows="actual")[2]
        {'actual': 'pos', 'predicted': 'neg', 'cost': 10.0}
        """
        if rows not in _SIDES:
            raise InputError(f'rows must be "actual" or "predicted", not {rows!r}.')
        if sorted(map(as_text, frame.index)) != sorted(map(as_text, frame.columns)):
            raise InputError(
                "A cost table needs the same classes on both axes. Its rows are "
                f"{listing(frame.index)} and its columns {listing(frame.columns)}."
            )
        table = frame if rows == "actual" else frame.T
        entries = [
            {"actual": actual, "predicted": predicted, "cost": table.iat[j, i]}
            for j, actual in enumerate(table.index)
            for i, predicted in enumerate(table.columns)
        ]
        costs = checked_costs(entries)
        if typos := [name for name in cost_columns(costs) if not names_a_column(name)]:
            raise mistyped_cost_error("The cost table", typos[0])
        return costs


def names_a_column(cell: str) -> bool:
    """In a table only a word does, so that ``1o`` and ``#DIV/0!`` are caught as typos."""
    return bool(re.match(r"(?i)(?!inf(inity)?$)[^\W\d]", cell))


def mistyped_cost_error(source: str, cell: str) -> InputError:
    return InputError(
        f"{source} holds {cell!r} in place of a cost. A cost is a number, or the name of a column "
        "that starts with a letter or _."
    )


def checked_costs(costs: Any) -> Costs:
    """A preset or entries as plain JSON values, after the checks that need no classes."""
    if isinstance(costs, str) and costs in PRESETS:
        return costs
    if not isinstance(costs, list | tuple) or not all(isinstance(e, Mapping) for e in costs):
        raise InputError(
            f'costMatrix must be one of {listing(PRESETS)}, or a list of {{"actual", "predicted", '
            f'"cost"}}, not {costs!r}. CostMatrix.from_table converts a labelled table.'
        )
    entries = [_checked_entry(entry) for entry in costs]
    if not any(entry["cost"] for entry in entries):
        raise InputError("All costs are zero, so no prediction is better than another.")
    return entries


def checked_price(price: Any, owner: str) -> float:
    try:
        amount = float(price)
    except (TypeError, ValueError):
        amount = math.nan
    if not 0 <= amount < math.inf:
        raise InputError(f"{owner} needs a cost that is finite and not negative, not {price!r}.")
    return amount


def _checked_entry(entry: Mapping[str, Any]) -> dict[str, Any]:
    if unknown := set(entry) - {*_SIDES, "cost"}:
        raise InputError(
            f"The cost entry {entry} has the key {listing(unknown)}. "
            'The keys are "actual", "predicted" and "cost".'
        )
    names = {side: entry[side] for side in _SIDES if entry.get(side) is not None}
    plain = {side: x.item() if isinstance(x, np.generic) else x for side, x in names.items()}
    return {**plain, "cost": _checked_cost(entry.get("cost"), entry)}


def _checked_cost(cost: Any, entry: Mapping[str, Any]) -> float | str:
    with suppress(TypeError, ValueError):
        cost = float(cost)
    if (isinstance(cost, float) and math.isfinite(cost)) or (isinstance(cost, str) and cost):
        return cost
    raise InputError(
        f"The cost entry {entry} needs a cost that is a finite number or the name of a column."
    )


def cost_columns(costs: Costs | None) -> list[str]:
    """The columns that the entries name as their cost."""
    entries = [] if costs is None or isinstance(costs, str) else costs
    return list(dict.fromkeys(e["cost"] for e in entries if isinstance(e["cost"], str)))


@dataclass(frozen=True, eq=False)
class CostModel:
    """The cost of each answer for each truth: a number, or the row's value in a column."""

    fixed: Floats
    """``[answer, truth]``, with 0 where a column gives the cost."""
    columns: list[str]
    column_indices: Ints
    """Which of ``columns`` gives each cost, or -1."""
    classes: Sequence[Label]

    @staticmethod
    def of(costs: Costs, classes: Sequence[Label], class_totals: Floats) -> CostModel:
        """For these classes. Presets I to IV rank them by their training counts."""
        columns, indices = cost_columns(costs), np.full((len(classes),) * 2, -1)
        if isinstance(costs, str):
            preset = _preset(costs, class_totals) * (1 - np.eye(len(classes)))
            return CostModel(preset, [], indices, classes)
        fixed = np.where(np.eye(len(classes)), 0, np.nan)
        for cells, cost in _priced_cells(costs, classes):
            is_column = isinstance(cost, str)
            fixed[cells], indices[cells] = (0, columns.index(cost)) if is_column else (cost, -1)
        if len(unpriced := np.argwhere(np.isnan(fixed))):
            predicted, actual = (classes[i] for i in unpriced[0].tolist())
            raise InputError(
                f"No cost entry prices predicting {predicted!r} for an actual {actual!r}. "
                'Add one, or an entry such as {"cost": 1} for all other errors.'
            )
        model = CostModel(fixed, columns, indices, classes)
        if not (columns or model.excess({}).any()):
            raise InputError(
                "All costs are zero, or the same for every answer, so no prediction is better "
                "than another."
            )
        return model

    @cached_property
    def is_plain(self) -> bool:
        """Whether it is one matrix in which no error is cheaper than the right answer."""
        return not self.columns and bool((self.excess({}) >= 0).all())

    @property
    def why_not_plain(self) -> str:
        """What "these costs" do, for a message."""
        return "differ by row" if self.columns else "make an error cheaper than a right answer"

    def matrices(self, amounts: Amounts) -> Floats:
        """``[answer, truth]``, or ``[answer, truth, row]`` if any cost is a column."""
        if not self.columns:
            return self.fixed
        values = np.array([checked_amounts(name, amounts[name]) for name in self.columns])
        by_row = self.column_indices[..., None] >= 0
        return np.where(by_row, values[self.column_indices], self.fixed[..., None])

    def excess(self, amounts: Amounts) -> Floats:
        """As ``matrices``, less the cost of the right answer."""
        matrices = self.matrices(amounts)
        return matrices - matrices.diagonal().T

    def given_truth(self, truth: Ints, amounts: Amounts) -> Floats:
        """The cost of each answer, ``[answer, row]``. Any costs the most for a truth of -1."""
        costs, largest = self.fixed[:, truth], np.asarray(self.fixed.max())
        for index, name in enumerate(self.columns):
            values = checked_amounts(name, amounts[name])
            costs = np.where(self.column_indices[:, truth] == index, values, costs)
            largest = np.maximum(largest, values)
        return np.where(truth < 0, largest, costs)

    def regrets(self) -> Floats:
        """The one matrix with a zero diagonal that the papers' methods take."""
        if not self.is_plain:
            raise InputError(
                f"These costs {self.why_not_plain}, which the papers' classifiers and MIC cannot "
                'take. Use CalibratedSetClassifier or SetPredictor, with objective="cost".'
            )
        return self.excess({})

    def mean_regrets(self, amounts: Amounts, weights: Floats) -> Floats:
        """Over rows with these cost columns. An error cheaper than the right answer counts as 0."""
        if not self.columns:
            return np.maximum(self.excess({}), 0)
        parts = self.blocks(len(weights), amounts)
        sums = [np.maximum(self.excess(own), 0) @ weights[rows] for rows, own in parts]
        return np.sum(sums, axis=0) / weights.sum()

    def blocks(self, n_rows: int, amounts: Amounts) -> Iterator[tuple[slice, Amounts]]:
        """Few enough rows at a time that their scores, or their matrices, stay in the cache."""
        k = len(self.fixed)
        step = max(8 * _BLOCK_SIZE // k**2, 1) if self.columns else max(_BLOCK_SIZE // k, 256)
        for rows in blocks(n_rows, step):
            yield rows, {name: amounts[name][rows] for name in self.columns}

    def table(self, classes: Sequence[Label]) -> pd.DataFrame:
        """A row for each actual class, with a column's name where that gives the cost."""
        names = np.array([*self.columns, ""], dtype=object)[self.column_indices]
        cells = (
            np.where(self.column_indices >= 0, names, self.fixed) if self.columns else self.fixed
        )
        axes = (pd.Index(classes, name=name) for name in _SIDES)
        return pd.DataFrame(cells.T.copy(), *axes)


def checked_amounts(column: str, values: Floats) -> Floats:
    if not np.isfinite(values).all():
        raise InputError(
            f"The cost column {column!r} has a missing or infinite value. Fill it in, or leave "
            "such rows out."
        )
    return values


def in_cheapest_errors(matrix: Floats) -> Floats:
    """The matrix in units of its smallest positive cost, so that the currency does not matter."""
    return matrix / matrix[matrix > 0].min()


def _preset(name: str, class_totals: Floats) -> Floats:
    """It broadcasts to ``[answer, truth]``."""
    k = len(class_totals)
    rank = np.argsort(np.argsort(-class_totals, kind="stable")) + 1.0
    actual, predicted = rank, rank[:, None]
    matrices = (np.ones(k), actual, predicted, k + 1 - actual, k + 1 - predicted)
    return matrices[PRESETS.index(name)]


def _priced_cells(
    entries: list[dict[str, Any]], classes: Sequence[Label]
) -> Iterator[tuple[Any, Any]]:
    """Each entry's index and cost. The most specific come last, and so overwrite the others."""
    places = {label: i for i, label in enumerate(classes)}

    def place(entry: dict[str, Any], side: str) -> int | None:
        if side not in entry:
            return None
        if (label := as_label(entry[side], classes[0])) not in places:
            raise InputError(
                f"The cost entry {entry} names {entry[side]!r}, which is not a class. "
                f"The classes are {listing(classes)}."
            )
        return places[label]

    priced, errors = set(), ~np.eye(len(classes), dtype=bool)
    for entry in sorted(entries, key=lambda entry: [side in entry for side in _SIDES]):
        pair = place(entry, "predicted"), place(entry, "actual")
        if pair in priced:
            raise InputError(f"The cost entry {entry} prices an error that is listed twice.")
        priced.add(pair)
        if None not in pair:  # only then does it price a right answer
            yield pair, entry["cost"]
            continue
        cells = np.zeros_like(errors)
        cells[tuple(slice(None) if i is None else i for i in pair)] = True
        yield cells & errors, entry["cost"]
