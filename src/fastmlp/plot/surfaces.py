"""Answers over a plane of inputs, and the cost over a plane of parameters."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Normalize, to_rgba_array
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

from fastmlp.core.arrays import Array
from fastmlp.data.tables import Table
from fastmlp.evaluation.scores import class_columns
from fastmlp.insight import descent, surfaces
from fastmlp.insight.datasets import coordinates, with_numbers
from fastmlp.insight.mistakes import Verdict, judge
from fastmlp.insight.models import answers, classes_of, network_of, some_rows, table_for
from fastmlp.network import Network
from fastmlp.plot.style import CLASS_COLOURS, MARKERS, SIGNED, axes, literal

SIDE, MAX_POINTS, BANDS = 300, 2000, 16


def decision_surface(model: Any, X: Any, y: Any, *, target: int = 0, ax: Axes | None = None) -> Figure:
    """The answers of a model of two numeric columns, with the rows on top. The paler the colour, the less sure."""
    table = two_columns(model, X)
    if table is None:
        raise ValueError("a decision surface needs a model of exactly two numeric columns")
    points, verdict = coordinates(table), judge(model, table, y, target)
    extent, rows = surfaces.Extent.around(points), some_rows(len(points), MAX_POINTS)
    surface = surfaces.decision_surface(lambda grid: answers(model, with_numbers(table, grid), target), extent, SIDE)
    figure, ax = axes(ax, 6, 5)
    if verdict.classes is None:
        shade = Normalize(verdict.truth.min(), verdict.truth.max())
        figure.colorbar(ax.imshow(surface.values, SIGNED, shade, extent=extent, aspect="auto"), ax=ax)
        colours = SIGNED(shade(verdict.truth[rows]))
        ax.scatter(points[rows, 0], points[rows, 1], 20, colours, edgecolors="#333", linewidths=0.5)
    else:
        _draw_classes(ax, surface, extent, verdict, points, rows)
    across, up = (
        literal(column.name) if table.schema["header"] else f"x{n}" for n, column in enumerate(table.columns, 1)
    )
    title = "Predicted surface" if verdict.classes is None else "Decision surface"
    ax.set(title=title, xlabel=across, ylabel=up, xlim=extent[:2], ylim=extent[2:])
    return figure


def two_columns(model: Any, X: Any) -> Table | None:
    """The model's inputs, if they are two columns of numbers."""
    is_for_tables = hasattr(model, "encoder_")
    if not is_for_tables and (network_of(model).sizes[0] != 2 or hasattr(model, "image_shape_")):
        return None
    table = table_for(model, X)
    columns = list(map(table.find, model.encoder_.used)) if is_for_tables else table.columns
    return replace(table, columns=columns) if [each.kind for each in columns] == ["number"] * 2 else None


def _draw_classes(
    ax: Axes, surface: surfaces.Surface, extent: surfaces.Extent, verdict: Verdict, points: Array, rows: Array
) -> None:
    colours = to_rgba_array(CLASS_COLOURS)[np.asarray(surface.classes) % len(CLASS_COLOURS)]
    colours[..., 3] = 0.05 + 0.45 * surface.values
    ax.imshow(colours, extent=extent, aspect="auto")
    marks, labels = [], []
    for place, label in enumerate(np.asarray(verdict.classes).tolist()):
        turn, colour = divmod(place, len(CLASS_COLOURS))
        look: dict[str, Any] = {"color": CLASS_COLOURS[colour], "marker": MARKERS[(colour + turn) % len(MARKERS)]}
        own = points[rows][verdict.truth[rows] == place]
        marks.append(ax.scatter(own[:, 0], own[:, 1], 26, edgecolors="white", linewidths=0.6, **look))
        labels.append(literal(label))
    ax.legend(marks[:20], labels[:20], loc="upper left", bbox_to_anchor=(1, 1), frameon=False)


def cost_surface(
    model: Any, X: Any, y: Any, trail: descent.Trail | Sequence[Array] | None = None, *, ax: Axes | None = None
) -> Figure:
    """The cost over the plane that shows a `trail` best; without one, over a random plane through the model."""
    net = network_of(model)
    if hasattr(model, "ensembles_"):
        raise ValueError("a table model is a blend of networks, and has no one cost surface")
    points = trail.points if isinstance(trail, descent.Trail) else trail
    plane = descent.plane_around(net) if points is None else descent.plane_of_path(points)
    land = descent.landscape(net, descent.affordable_examples(net, *_examples(model, net, X, y)), plane)
    figure, ax = axes(ax)
    bands = ax.contourf(land.smooth_logarithms(), BANDS, cmap="viridis", origin="upper", extent=plane.extent)
    figure.colorbar(bands, ax=ax, label="cost", format=FuncFormatter(lambda height, _: f"{10**height:.2g}"))
    if points is None:
        ax.set(title="Cost around the model", xlabel="a random direction", ylabel="another")
    else:
        ax.plot(*plane.path.T, color="white", linewidth=1.3)
        ax.plot(*plane.path[0], "o", color="white", markeredgecolor="black", label="start")
        title = f"Cost over a plane that holds {plane.share:.0%} of the path"
        ax.set(title=title, xlabel="from start to end", ylabel="the main remaining direction")
    end = "the model" if points is None else "end"
    ax.plot(*plane.path[-1], "*", color="white", markeredgecolor="black", markersize=14, label=end)
    ax.legend(loc="lower right")
    return figure


def _examples(model: Any, net: Network, X: Any, y: Any) -> tuple[Any, Array]:
    """As the network takes them. Rows of a class that the model never saw have no cost."""
    X = X if hasattr(X, "tocsr") else np.reshape(np.asarray(X), (len(X), -1))
    classes, y = None if model is net else classes_of(model), np.asarray(y)
    if classes is None or y.ndim == 2:
        return X, y
    places = class_columns(classes, y)
    return X[places >= 0], places[places >= 0]
