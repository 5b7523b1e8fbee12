"""Colours that colour-blind readers can tell apart (Okabe and Ito), and what else the plots share."""

from typing import Any

from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

BLUE, ORANGE = "#0072b2", "#d55e00"
CLASS_COLOURS = ("#e69f00", BLUE, "#009e73", "#cc79a7", "#56b4e9", ORANGE, "#f0e442", "#777777")
MARKERS = "os^Dv<>P"
SIGNED = LinearSegmentedColormap.from_list("signed", [ORANGE, "#f7f7f7", BLUE])
LONGEST_LABEL = 24


def axes(ax: Axes | None, width: float = 6.4, height: float = 4.8) -> tuple[Figure, Axes]:
    if ax is None:
        return pyplot.subplots(figsize=(width, height), layout="constrained")
    figure: Any = ax.get_figure(root=True)
    return figure, ax


def literal(text: object) -> str:
    """Users' text, kept short. Between two dollar signs matplotlib would read a formula."""
    line = "".join(letter if letter.isprintable() else " " for letter in str(text))
    return (line if len(line) <= LONGEST_LABEL else line[: LONGEST_LABEL - 1] + "…").replace("$", r"\$")
