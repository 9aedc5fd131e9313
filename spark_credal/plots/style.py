"""What all figures share."""

from collections.abc import Iterable, Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

# Okabe and Ito's palette, which stays distinct under colour blindness.
_COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#F0E442", "#000000")
GREY, GRID = "#9AA3AF", "#E6E9EE"
MARKERS = "osD^vPX*"


def colour(i: int) -> str:
    return _COLOURS[i % len(_COLOURS)]


def literal(names: Iterable[Any]) -> list[str]:
    """Names as they are: matplotlib would read text between dollar signs as mathematics."""
    return [str(name).replace("$", r"\$") for name in names]


def canvas(width: float = 8, height: float = 3.2) -> tuple[Figure, Axes]:
    """A figure outside pyplot, so that it needs no display and is freed like any object."""
    figure = Figure(figsize=(width, height), layout="constrained")
    axes = figure.add_subplot()
    axes.spines[["top", "right"]].set_visible(False)
    return figure, axes


def legend(
    figure: Figure, handles: Sequence[Any], names: Iterable[Any], where: str = "upper"
) -> None:
    figure.legend(handles, literal(names), loc=f"outside right {where}", frameon=False)  # type: ignore[call-overload,unused-ignore]
