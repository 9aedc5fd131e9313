"""Figures that compare classifiers."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from spark_credal.plots.style import GREY, GRID, MARKERS, canvas, colour, legend, literal


def bars_by_matrix(means: pd.DataFrame, title: str) -> Figure:
    """A group of bars for each cost matrix (the rows), and a bar for each classifier."""
    figure, axes = canvas(height=max(2.4, 0.25 * means.shape[1]))
    width, positions = 0.8 / means.shape[1], np.arange(len(means))
    bars = [
        axes.bar(positions - 0.4 + (i + 0.5) * width, means[name], width, color=colour(i))
        for i, name in enumerate(means)
    ]
    axes.set_xticks(positions, literal(means.index))
    axes.set(xlabel="Cost matrix", ylabel=title)
    legend(figure, bars, means.columns)
    return figure


def coverage_against_size(means: pd.DataFrame) -> Figure:
    """A point for each row of ``classifier``, ``cost_matrix``, ``setSize`` and ``coverage``."""
    figure, axes = canvas(height=4)
    colours = {name: colour(i) for i, name in enumerate(means["classifier"].unique())}
    markers = {m: MARKERS[i % len(MARKERS)] for i, m in enumerate(means["cost_matrix"].unique())}
    for row in means.itertuples():
        style: dict[str, Any] = {
            "color": colours[row.classifier],
            "marker": markers[row.cost_matrix],
        }
        axes.plot(row.setSize, row.coverage, markersize=8, alpha=0.85, **style)
    axes.set(xlabel="Mean set size", ylabel="Coverage")
    axes.grid(color=GRID)
    keys = [Line2D([], [], color=c, linewidth=6) for c in colours.values()]
    keys += [Line2D([], [], color=GREY, marker=m, linestyle="") for m in markers.values()]
    legend(figure, keys, [*colours, *(f"costs {matrix}" for matrix in markers)])
    return figure


def accuracy_against_cost(paths: pd.DataFrame) -> Figure:
    """A line for each ``classifier`` and ``fold``, through its ``cost`` and ``accuracy``.

    A dot marks the end of each. A column ``removed`` names the steps.
    """
    figure, axes = canvas(height=3.6)
    lines = {}
    for i, (name, own) in enumerate(paths.groupby("classifier", sort=False)):
        style: dict[str, Any] = {
            "color": colour(i),
            "alpha": 1 if own["fold"].nunique() == 1 else 0.5,
        }
        for _, path in own.groupby("fold"):
            [lines[name]] = axes.plot(path["cost"], path["accuracy"], "o-", markevery=[-1], **style)
    for step in paths.dropna(subset="removed").itertuples() if "removed" in paths else ():
        [text] = literal([f"  no {step.removed}"])
        axes.annotate(text, (step.cost, step.accuracy), fontsize=8, rotation=45)
    axes.set(xlabel="Test cost", ylabel="Accuracy")
    axes.margins(0.12)
    legend(figure, list(lines.values()), lines)
    return figure
