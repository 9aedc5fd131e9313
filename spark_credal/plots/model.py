"""Figures of one model: its costs, its bounds for a row, and the sets that it gave."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from spark_credal.core.arrays import Bools, Floats
from spark_credal.plots.style import GREY, GRID, canvas, colour, literal

_ANNOTATED_CELLS = 400
_LETTER = 0.09
"""About the width of a letter, in inches."""
_MOST_SETS, _MOST_NAMES = 14, 3


def intervals(classes: Sequence[Any], lower: Floats, upper: Floats, in_set: Bools) -> Figure:
    """A bar for each class, from its lower to its upper probability."""
    figure, axes = canvas(6.5, 1.1 + 0.34 * len(classes))
    for position, (low, high, kept) in enumerate(zip(lower, upper, in_set, strict=True)):
        shade = colour(0) if kept else GREY
        axes.plot([low, high], [position, position], "o-", color=shade, linewidth=7, markersize=6)
        text = f"{low:.2f}" if low == high else f"{low:.2f} to {high:.2f}"
        note = f"{text}, {'in the set' if kept else 'ruled out'}"
        axes.annotate(note, (1.04, position), va="center", color=shade, annotation_clip=False)
    axes.set_yticks(range(len(classes)), literal(classes))
    axes.set(xlabel="Probability", xlim=(-0.03, 1.03), ylim=(len(classes) - 0.4, -0.6))
    axes.grid(axis="x", color=GRID)
    return figure


def cost_matrix(costs: pd.DataFrame) -> Figure:
    """From a table with a row for each actual class. Text names a column, and is not shaded."""
    shades = [[np.nan if isinstance(x, str) else x for x in row] for row in costs.to_numpy()]
    return _heatmap(costs, np.array(shades), "Predicted class", "Actual class")


def sets_by_class(counts: pd.DataFrame, as_shares: bool = False) -> Figure:
    """From a row for each ``actual`` class and ``set``, with its ``count``.

    The sets are lists of classes, or all are descriptions.
    """
    if all(isinstance(each, str) for each in counts["set"]):
        table = counts.pivot_table("count", "actual", "set", "sum", fill_value=0)
        table = table[counts["set"].unique()]
    else:
        table = _common_sets(counts)
    shares = table.div(table.sum(axis=1), axis=0)
    if as_shares:
        table = shares.apply(lambda column: column.map(_percent))
    return _heatmap(table, shares.to_numpy(), "Predicted set", "Actual class")


def _percent(share: float) -> str:
    return "<1%" if 0 < share < 0.005 else f"{share:.0%}"


def _common_sets(counts: pd.DataFrame) -> pd.DataFrame:
    names = counts["set"].map(lambda labels: ", ".join(map(str, labels)))
    long = counts["set"].map(len) > _MOST_NAMES
    names = ("{" + names + "}").mask(long, f"more than {_MOST_NAMES} classes")
    common = counts.groupby(names)["count"].sum().nlargest(_MOST_SETS + counts["actual"].nunique())
    names = names.where(names.isin(common.index), "other sets")
    table = counts.pivot_table("count", "actual", names, "sum", fill_value=0)
    sizes = counts["set"].map(len).groupby(names).max()
    return table[sizes.sort_values(kind="stable").index]


def _heatmap(table: pd.DataFrame, shades: Floats, across: str, down: str) -> Figure:
    height, width = table.shape
    longest = max(len(x) if isinstance(x, str) else 0 for x in table.to_numpy().flat)
    cell = max(0.62, _LETTER * longest)
    left, below = (_LETTER * max(len(str(name)) for name in names) for names in table.axes)
    margin = 1.8 + max(left, 0.8 * below)  # slanted names reach to the left too
    figure, axes = canvas(
        margin + min(cell * width, 13), 1.2 + 0.6 * below + min(0.42 * height, 12)
    )
    least, most = np.nanmin(np.append(shades, 0)), np.nanmax(np.append(shades, 0))
    image = axes.imshow(shades, cmap="Blues", vmin=least, vmax=most, aspect="auto")
    slant: dict[str, Any] = (
        {"rotation": 35, "ha": "right"} if below > 1.5 * cell or width > 5 else {}
    )
    axes.set_xticks(range(width), literal(table.columns), **slant)
    axes.set_yticks(range(height), literal(table.index))
    axes.set(xlabel=across, ylabel=down)
    if table.size > _ANNOTATED_CELLS:
        figure.colorbar(image)
        return figure
    for (i, j), value in np.ndenumerate(table.to_numpy()):
        dark = shades[i, j] > least + 0.6 * (most - least)
        ink = "white" if dark else "black" if shades[i, j] else GREY
        [text] = literal([value if isinstance(value, str) else f"{value:,.7g}"])
        axes.text(j, i, text, ha="center", va="center", color=ink)
    return figure
