"""Colours that colour-blind readers can tell apart (Okabe and Ito), and what else the plots share."""

from collections.abc import Iterable
from typing import Any

from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

BLUE = "#0072b2"
ORANGE = "#d55e00"
CLASS_COLOURS = ("#e69f00", BLUE, "#009e73", "#cc79a7", "#56b4e9", ORANGE, "#f0e442", "#777777")
MARKERS = "os^Dv<>P"
SIGNED = LinearSegmentedColormap.from_list("signed", [ORANGE, "#f7f7f7", BLUE])
LONGEST_LABEL = 24


def axes(ax: Axes | None, width: float = 6.4, height: float = 4.8) -> tuple[Figure, Axes]:
    if ax is None:
        return pyplot.subplots(figsize=(width, height), layout="constrained")
    figure: Any = ax.get_figure(root=True)
    return figure, ax


def literals(texts: Iterable[object]) -> list[str]:
    """Users' names, cut short unless they would then look alike. Between two dollar signs would be a formula."""
    lines = ["".join(letter if letter.isprintable() else " " for letter in str(text)) for text in texts]
    starts = [line[: LONGEST_LABEL - 1] for line in lines]
    labels = []
    for line, start in zip(lines, starts, strict=True):
        ending = line[-LONGEST_LABEL:] if starts.count(start) > 1 else ""
        labels.append(line if len(line) <= LONGEST_LABEL + len(ending) else f"{start}…{ending}")
    return [label.replace("$", r"\$") for label in labels]
