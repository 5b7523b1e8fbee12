"""Answers over a plane of inputs, and the cost over a plane of parameters."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Normalize, to_rgba_array
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

from fastmlp.core import Array
from fastmlp.data.tables import Table, table_from_frame
from fastmlp.data.targets import class_indices
from fastmlp.insight import descent, surfaces
from fastmlp.insight.datasets import coordinates, some_rows, with_numbers
from fastmlp.insight.mistakes import Verdict, judge
from fastmlp.model import Model, ModelSource, model_of
from fastmlp.plot.style import CLASS_COLOURS, MARKERS, SIGNED, axes, literals

SIDE = 300
MAX_POINTS = 2000
MAX_KEYED_CLASSES = 20
BANDS = 16


def decision_surface(model: ModelSource, X: Any, y: Any, *, target: int = 0, ax: Axes | None = None) -> Figure:
    """The answer at every point, with the rows on top. The paler the colour, the less sure.

    Parameters
    ----------
    model : a `Network` or a fitted estimator of two numeric columns.
    X, y : rows, and their true classes or numbers.
    target : the position of one, if the model has several.
    ax : axes to draw on.

    Returns
    -------
    The figure.

    Examples
    --------
    >>> from fastmlp import Network
    >>> net = Network([2, 2], loss="cross_entropy", seed=0)
    >>> decision_surface(net, [[0.5, 1], [2, 0]], [0, 1]).axes[0].get_title()
    'Decision surface'
    """
    model = model_of(model)
    table = _two_columns(model, X)
    if table is None:
        raise ValueError("a decision surface needs a model of exactly two numeric columns")
    points = coordinates(table)
    verdict = judge(model, table, y, target)
    extent = surfaces.Extent.around(points)
    rows = some_rows(len(points), MAX_POINTS)

    def answer(grid: Array) -> Array:
        return model.unchecked_answers(with_numbers(table, grid))[target]

    surface = surfaces.decision_surface(answer, extent, SIDE)
    figure, ax = axes(ax, 6, 5)
    if verdict.classes is None:
        shade = Normalize(verdict.truth.min(), verdict.truth.max())
        figure.colorbar(ax.imshow(surface.values, SIGNED, shade, extent=extent, aspect="auto"), ax=ax)
        colours = SIGNED(shade(verdict.truth[rows]))
        ax.scatter(points[rows, 0], points[rows, 1], 20, colours, edgecolors="#333", linewidths=0.5)
    else:
        _draw_classes(ax, surface, extent, verdict, points, rows)
    across, up = literals(column.name for column in table.columns) if table.schema["header"] else ("x1", "x2")
    title = "Predicted surface" if verdict.classes is None else "Decision surface"
    ax.set(title=title, xlabel=across, ylabel=up, xlim=extent[:2], ylim=extent[2:])
    return figure


def _two_columns(model: Model, X: Any) -> Table | None:
    """The model's inputs, if they are two columns of numbers."""
    if model.table:
        table = model.table.read(X)
        columns = [table.find(name) for name in model.table.used]
    elif model.pixels or model.network.sizes[0] != 2:
        return None
    else:
        table = X if isinstance(X, Table) else table_from_frame(X)
        columns = table.columns
    return replace(table, columns=columns) if [each.kind for each in columns] == ["number"] * 2 else None


def _draw_classes(
    ax: Axes, surface: surfaces.Surface, extent: surfaces.Extent, verdict: Verdict, points: Array, rows: Array
) -> None:
    colours = to_rgba_array(CLASS_COLOURS)[np.asarray(surface.classes) % len(CLASS_COLOURS)]
    colours[..., 3] = 0.05 + 0.45 * surface.values
    ax.imshow(colours, extent=extent, aspect="auto")
    labels = literals(np.asarray(verdict.classes)[:MAX_KEYED_CLASSES].tolist())
    marks = []
    for place in range(verdict.given.shape[1]):
        turn, colour = divmod(place, len(CLASS_COLOURS))
        look: dict[str, Any] = {"color": CLASS_COLOURS[colour], "marker": MARKERS[(colour + turn) % len(MARKERS)]}
        own = points[rows][verdict.truth[rows] == place]
        marks.append(ax.scatter(own[:, 0], own[:, 1], 26, edgecolors="white", linewidths=0.6, **look))
    ax.legend(marks[: len(labels)], labels, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)


def cost_surface(
    model: ModelSource,
    X: Any,
    y: Any,
    trail: descent.Trail | Sequence[Array] | None = None,
    *,
    ax: Axes | None = None,
) -> Figure:
    """The cost over the plane that shows a path of training best, or else over a random plane through the model.

    Parameters
    ----------
    model : a `Network`, or a fitted estimator that is no blend.
    X, y : the rows on which the cost is measured.
    trail : a `Trail`, or the parameters at each point of the path.
    ax : axes to draw on.

    Returns
    -------
    The figure.

    Examples
    --------
    >>> from fastmlp import Network
    >>> cost_surface(Network([2, 1], seed=0), [[0, 1], [1, 0]], [1, 2]).axes[0].get_title()
    'Cost around the model'
    """
    model = model_of(model)
    net = model.network
    if model.table:
        raise ValueError("a table model is a blend of networks, and has no one cost surface")
    points = trail.points if isinstance(trail, descent.Trail) else trail
    plane = descent.plane_around(net) if points is None else descent.plane_of_path(points)
    land = descent.landscape(net, descent.affordable_examples(net, *_examples(model, X, y)), plane)
    figure, ax = axes(ax)
    bands = ax.contourf(land.smooth_logarithms(), BANDS, cmap="viridis", origin="upper", extent=plane.extent)
    figure.colorbar(bands, ax=ax, label="cost", format=FuncFormatter(lambda height, _: f"{10**height:.2g}"))
    if points is None:
        ax.set(title="Cost around the model", xlabel="a random direction", ylabel="another random direction")
    else:
        ax.plot(*plane.path.T, color="white", linewidth=1.3)
        ax.plot(*plane.path[0], "o", color="white", markeredgecolor="black", label="start")
        title = f"Cost over a plane that holds {plane.share:.0%} of the path"
        ax.set(title=title, xlabel="from start to end", ylabel="the main remaining direction")
    end = "the model" if points is None else "end"
    ax.plot(*plane.path[-1], "*", color="white", markeredgecolor="black", markersize=14, label=end)
    ax.legend(loc="lower right")
    return figure


def _examples(model: Model, X: Any, y: Any) -> tuple[Any, Array]:
    """As the network takes them. Rows of a class that the model never saw have no cost."""
    X = model.network_inputs(X)
    y = np.asarray(y)
    if not model.head.classifies or y.ndim == 2:
        return X, y
    places = class_indices(model.head.classes[0], y)
    is_soft = y.dtype.kind == "f" and ((y > 0) & (y < 1)).any()  # a lone sigmoid's targets may be probabilities
    return (X, y) if is_soft and (places < 0).any() else (X[places >= 0], places[places >= 0])
