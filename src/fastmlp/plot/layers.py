"""A network's weights."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from fastmlp.core import checks
from fastmlp.core.arrays import Array
from fastmlp.insight.models import network_of
from fastmlp.insight.neurons import colour_limit, square_shape, strongest_links, weight_pictures
from fastmlp.network import Network
from fastmlp.plot.style import BLUE, ORANGE, SIGNED, axes

MAX_NEURONS, MAX_LINKS = 16, 300  # of one layer


def weight_images(
    model: Any, shape: tuple[int, ...] | None = None, *, most: int = 64, ax: Axes | None = None
) -> Figure:
    """The first layer's weights, one picture for each neuron. `shape` is needed for pictures that are not square."""
    net = network_of(model)
    shape = shape or getattr(model, "image_shape_", None) or square_shape(net.sizes[0])
    if shape is None or hasattr(model, "encoder_"):
        raise ValueError("weight images need a model of pictures, and their shape=(height, width)")
    pictures = weight_pictures(net, shape, checks.whole_number("most", most))
    mosaic, limit = _mosaic(pictures), colour_limit(pictures)
    figure, ax = axes(ax, 7, min(9.0, 0.7 + 5.8 * mosaic.shape[0] / mosaic.shape[1]))
    figure.colorbar(ax.imshow(mosaic, SIGNED, vmin=-limit, vmax=limit, interpolation="nearest"), ax=ax, shrink=0.8)
    part = f"{len(pictures)} of " if len(pictures) < net.sizes[1] else ""
    ax.set_title(f"Weights of {part}the first layer’s {net.sizes[1]:,} neurons")
    ax.set_axis_off()
    return figure


def _mosaic(pictures: Array) -> Array:
    """NaN, which is not drawn, fills the gaps."""
    across = math.ceil(math.sqrt(len(pictures)))
    down, gap = -(-len(pictures) // across), max(1, pictures.shape[2] // 14)
    framed = np.pad(pictures, ((0, across * down - len(pictures)), (0, gap), (0, gap)), constant_values=np.nan)
    return np.block([list(row) for row in np.split(framed, down)])[:-gap, :-gap]


def network(model: Any, row: Any = None, *, ax: Axes | None = None) -> Figure:
    """Neurons and the weights between them. With one `row` of the network's inputs, active neurons are dark."""
    net = network_of(model)
    values = None if row is None else net.activations(np.reshape(row, (1, -1)))
    figure, ax = axes(ax, min(24, 1.5 + 1.6 * len(net.sizes)), 5.6)
    shown = [_shown(size) for size in net.sizes]
    for layer, (neurons, heights) in enumerate(shown):
        if layer:
            _draw_links(ax, net, layer, shown[layer - 1], shown[layer])
        lit = np.zeros(len(neurons)) if values is None else np.abs(values[layer][0])
        shades = lit if values is None else lit[neurons] / max(1.0, lit.max())
        ax.scatter([layer] * len(neurons), heights, 130, shades, cmap="Greys", vmin=0, vmax=1, edgecolors="#333")
        if len(neurons) < net.sizes[layer]:
            ax.text(layer, 0, "⋮", ha="center", va="center", fontsize=14)
    names = ["input", *(activation.name for activation in net.architecture.activations)]
    ax.set_xticks(range(len(names)), [f"{size:,}\n{name}" for size, name in zip(net.sizes, names, strict=True)])
    blend = "One network of the blend: " if hasattr(model, "ensembles_") else ""
    ax.set(title=f"{blend}{net.n_parameters:,} parameters", yticks=[], frame_on=False, xlim=(-0.3, len(names) - 0.7))
    ax.tick_params(length=0)
    key = [Line2D([], [], color=BLUE, label="positive weight"), Line2D([], [], color=ORANGE, label="negative weight")]
    ax.legend(handles=key, loc="upper center", bbox_to_anchor=(0.5, -0.1), ncols=2, frameon=False)
    return figure


def _shown(size: int) -> tuple[Array, Array]:
    """Which neurons are drawn, and how high. A large layer shows both ends, with a gap between them."""
    if size <= MAX_NEURONS:
        return np.arange(size), ((size - 1) / 2 - np.arange(size)) * min(2, MAX_NEURONS / size)
    half = MAX_NEURONS // 2
    return np.r_[:half, size - half : size], np.r_[half:0:-1, -1 : -half - 1 : -1]


def _draw_links(ax: Axes, net: Network, layer: int, left: tuple[Array, Array], right: tuple[Array, Array]) -> None:
    weights = net.weights[layer - 1][np.ix_(right[0], left[0])]
    neurons, inputs = strongest_links(weights, MAX_LINKS)
    shares = (weights[neurons, inputs] / colour_limit(weights)).clip(-1, 1)
    lines = [[(layer - 1, left[1][i]), (layer, right[1][n])] for n, i in zip(neurons, inputs, strict=True)]
    colours = [(BLUE if share > 0 else ORANGE, 0.08 + 0.7 * abs(share)) for share in shares.tolist()]
    ax.add_collection(LineCollection(lines, colors=colours, linewidths=0.3 + 1.3 * np.abs(shares), zorder=0))
