"""Figures of how one or several classifiers did on labelled rows, each by its name."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import PercentFormatter

from spark_credal.core.evaluation.diagnostics import Diagnostics
from spark_credal.plots.style import GREY, GRID, MARKERS, canvas, colour, legend, literal

_MOST_CLASSES = 30


def cost_against_reviews(found: Mapping[str, Diagnostics], review_cost: float) -> Figure:
    """A line as reviews are added, where there are probabilities, and a mark for the own sets."""
    figure, axes = canvas(height=3.8)
    curves = [each.review_curve() for each in found.values()]
    rates = [each.operating_point[0] for each in found.values()]
    rates += [curve["reviewRate"][curve["totalCost"].idxmin()] for curve in curves]
    # Far past the best rate the cost only climbs, which would flatten the part that matters.
    last = min(max(2 * max(rates), 0.25), 1)
    for i, (each, curve) in enumerate(zip(found.values(), curves, strict=True)):
        shown = np.append(curve["reviewRate"][curve["reviewRate"] < last], last)
        if each.has_probabilities:
            axes.plot(shown, np.interp(shown, *curve.to_numpy().T), color=colour(i))
        axes.plot(
            *each.operating_point, _marker(i), color=colour(i), markersize=10, mec="white", zorder=3
        )
    axes.set(
        xlabel=f"Rows sent to review, at a price of {review_cost:,.6g}", ylabel="Total cost per row"
    )
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(color=GRID)
    _name(figure, found)
    return figure


def calibration(found: Mapping[str, Diagnostics]) -> Figure:
    """How often a probability came true. A larger mark stands for more rows."""
    figure, axes = canvas(height=3.8)
    axes.plot([0, 1], [0, 1], "--", color=GREY, linewidth=1)
    for i, each in enumerate(found.values()):
        if each.has_probabilities:
            stated, observed, weights = each.calibration().to_numpy().T
            axes.plot(stated, observed, color=colour(i), linewidth=1.2)
            areas = 8 + 130 * np.sqrt(weights / weights.sum())
            axes.scatter(stated, observed, areas, color=colour(i), marker=_marker(i), zorder=3)
    classes = next(iter(found.values())).classes
    about = f"'{literal(classes)[1]}'" if len(classes) == 2 else "the most probable class"
    axes.set(xlabel=f"Predicted probability of {about}", ylabel="How often it was true")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    axes.grid(color=GRID)
    _name(figure, found, only_probabilities=True)
    return figure


def coverage_by_class(found: Mapping[str, Diagnostics]) -> Figure:
    """A line of marks for each true class, the worst covered first."""
    table = pd.DataFrame({name: each.coverage() for name, each in found.items()})
    worst = table.iloc[table.mean(axis=1).to_numpy().argsort(kind="stable")[:_MOST_CLASSES]]
    height = max(1 + (0.22 + 0.04 * len(found)) * len(worst), 0.5 + 0.28 * len(found), 2)
    figure, axes = canvas(height=height)
    for i, name in enumerate(worst):
        places = np.arange(len(worst)) + 0.6 * ((i + 0.5) / len(found) - 0.5)
        axes.plot(worst[name].to_numpy(), places, _marker(i), color=colour(i), markersize=7)
    for place in range(0, len(worst), 2):
        axes.axhspan(place - 0.5, place + 0.5, color=GRID, alpha=0.5, linewidth=0, zorder=0)
    axes.set_yticks(range(len(worst)), literal(worst.index))
    some = f" (the worst {len(worst)} of {len(table):,})" * (len(worst) < len(table))
    axes.set(
        xlabel="Coverage: how often the set holds the true class", ylabel=f"Actual class{some}"
    )
    axes.set(xlim=(-0.02, 1.02), ylim=(len(worst) - 0.5, -0.5))
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(axis="x", color=GRID)
    _name(figure, found)
    return figure


def _marker(i: int) -> str:
    return MARKERS[i % len(MARKERS)]


def _name(
    figure: Figure, found: Mapping[str, Diagnostics], only_probabilities: bool = False
) -> None:
    """A classifier has the same colour and mark in every figure."""
    keys = {
        name: Line2D([], [], color=colour(i), marker=_marker(i), linestyle="", markersize=8)
        for i, (name, each) in enumerate(found.items())
        if each.has_probabilities or not only_probabilities
    }
    if len(found) > 1:
        legend(figure, list(keys.values()), keys)
