"""A network's weights."""

import math
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.offsetbox import AnnotationBbox, OffsetImage

from fastmlp.core import Array, checks
from fastmlp.insight.neurons import colour_limit, square_shape, strongest_links, weight_pictures
from fastmlp.model import ModelSource, model_of
from fastmlp.network import Network
from fastmlp.plot.style import BLUE, ORANGE, SIGNED, axes

MAX_UNITS = 16  # of one layer, as is the next
MAX_LINKS = 300
MAP_POINTS = 15  # the side of a drawn map


def weight_images(
    model: ModelSource, shape: tuple[int, ...] | None = None, *, most: int = 64, ax: Axes | None = None
) -> Figure:
    """The first layer's weights, as one picture for each neuron or filter. Colour channels are added up.

    Parameters
    ----------
    model : a `Network` or a fitted estimator of pictures.
    shape : (height, width), for a bare dense network of pictures that are not square.
    most : how many pictures to draw.
    ax : axes to draw on.

    Returns
    -------
    The figure.

    Examples
    --------
    >>> from fastmlp import Conv, Network
    >>> weight_images(Network([(28, 28, 1), Conv(8, 5), 10])).axes[0].get_title()
    'Weights of the first layer’s 8 filters'
    """
    model = model_of(model)
    net = model.network
    has_filters = net.architecture.convolutions > 0
    own_shape = model.pixels.shape if model.pixels else net.shapes[0]
    shape = shape or (own_shape if len(own_shape) > 1 else square_shape(net.sizes[0]))
    if shape is None or model.table:
        raise ValueError("weight images need a model of pictures, and their shape=(height, width)")
    pictures = weight_pictures(net, shape, checks.whole_number("most", most))
    mosaic = _mosaic(pictures)
    limit = colour_limit(pictures)
    figure, ax = axes(ax, 7, min(9.0, 0.7 + 5.8 * mosaic.shape[0] / mosaic.shape[1]))
    figure.colorbar(ax.imshow(mosaic, SIGNED, vmin=-limit, vmax=limit, interpolation="nearest"), ax=ax, shrink=0.8)
    units = len(net.weights[0])
    part = f"{len(pictures)} of " if len(pictures) < units else ""
    ax.set_title(f"Weights of {part}the first layer’s {units:,} {'filters' if has_filters else 'neurons'}")
    ax.set_axis_off()
    return figure


def _mosaic(pictures: Array) -> Array:
    """NaN, which is not drawn, fills the gaps."""
    across = math.ceil(math.sqrt(len(pictures)))
    down = math.ceil(len(pictures) / across)
    gap = max(1, pictures.shape[2] // 14)
    framed = np.pad(pictures, ((0, across * down - len(pictures)), (0, gap), (0, gap)), constant_values=np.nan)
    return np.block([list(row) for row in np.split(framed, down)])[:-gap, :-gap]


class DrawnLayer(NamedTuple):
    """Which of a layer's neurons or maps are drawn, and how high."""

    number: int
    has_maps: bool
    total: int
    units: Array
    heights: Array


def network(model: ModelSource, row: Any = None, *, ax: Axes | None = None) -> Figure:
    """Neurons as circles, maps as squares, and the weights between them. A line from a map is its weights' sum.

    Parameters
    ----------
    model : a `Network` or a fitted estimator. Of a blend, one network is drawn.
    row : one row of the network's inputs. With it active neurons are dark, and each square shows its map.
    ax : axes to draw on.

    Returns
    -------
    The figure.

    Examples
    --------
    >>> from fastmlp import Network
    >>> network(Network([2, 3, 1]), [0.5, 1]).axes[0].get_title()
    '13 parameters'
    """
    model = model_of(model)
    net = model.network
    values = None if row is None else net.activations(np.reshape(row, (1, -1)))
    figure, ax = axes(ax, min(24, 1.5 + 1.6 * len(net.sizes)), 5.6)
    layers = [_drawn_layer(net, number) for number in range(len(net.sizes))]
    for layer in layers:
        if layer.number:
            _draw_links(ax, net, layers[layer.number - 1], layer)
        _draw_units(ax, layer, None if values is None else values[layer.number][0])
    ax.set_xticks(range(len(layers)), [_caption(net, layer) for layer in layers])
    blend = "One network of the blend: " if len(model.networks) > 1 else ""
    ax.set(title=f"{blend}{net.n_parameters:,} parameters", yticks=[], frame_on=False, xlim=(-0.3, len(layers) - 0.7))
    ax.tick_params(length=0)
    key = [Line2D([], [], color=BLUE, label="positive weight"), Line2D([], [], color=ORANGE, label="negative weight")]
    ax.legend(handles=key, loc="upper center", bbox_to_anchor=(0.5, -0.14), ncols=2, frameon=False)
    return figure


def _drawn_layer(net: Network, number: int) -> DrawnLayer:
    """A large layer shows both ends, with a gap between them."""
    convolutions = net.architecture.convolutions
    has_maps = convolutions > 0 and number <= convolutions
    total = net.shapes[number][-1] if has_maps else net.sizes[number]
    if total <= MAX_UNITS:
        heights = ((total - 1) / 2 - np.arange(total)) * min(2, MAX_UNITS / total)
        return DrawnLayer(number, has_maps, total, np.arange(total), heights)
    half = MAX_UNITS // 2
    units = np.r_[:half, total - half : total]
    return DrawnLayer(number, has_maps, total, units, np.r_[half:0:-1, -1 : -half - 1 : -1])


def _caption(net: Network, layer: DrawnLayer) -> str:
    size = "×".join(map(str, net.shapes[layer.number])) if layer.has_maps else f"{layer.total:,}"
    if not layer.number:
        return f"{size}\ninput"
    caption = f"{size}\n{net.architecture.activations[layer.number - 1].name}"
    filter_shape = net.weights[layer.number - 1].shape[1:-1]
    return f"{caption}\nfilters of {'×'.join(map(str, filter_shape))}" if layer.has_maps else caption


def _draw_units(ax: Axes, layer: DrawnLayer, values: Array | None) -> None:
    lit = np.zeros(layer.total) if values is None else np.abs(values) / max(1.0, np.abs(values).max())
    shades = np.zeros(len(layer.units)) if layer.has_maps else lit.ravel()[layer.units]
    marker = "s" if layer.has_maps else "o"
    across = [layer.number] * len(layer.units)
    ax.scatter(across, layer.heights, 130, shades, marker=marker, cmap="Greys", vmin=0, vmax=1, edgecolors="#333")
    if len(layer.units) < layer.total:
        ax.text(layer.number, 0, "⋮", ha="center", va="center", fontsize=14)
    if values is None or not layer.has_maps:
        return
    for unit, height in zip(layer.units, layer.heights, strict=True):
        own = np.atleast_2d(lit[..., unit])
        image = OffsetImage(own, zoom=MAP_POINTS * (2 if layer.total <= 8 else 1) / max(own.shape), cmap="Greys")
        ax.add_artist(AnnotationBbox(image, (layer.number, height), pad=0))


def _draw_links(ax: Axes, net: Network, left: DrawnLayer, right: DrawnLayer) -> None:
    summed = net.weights[left.number].reshape(right.total, -1, left.total).sum(axis=1)
    weights = summed[np.ix_(right.units, left.units)]
    ends, starts = strongest_links(weights, MAX_LINKS)
    shares = (weights[ends, starts] / colour_limit(weights)).clip(-1, 1)
    pairs = zip(left.heights[starts], right.heights[ends], strict=True)
    lines = [[(left.number, start), (right.number, end)] for start, end in pairs]
    colours = [(BLUE if share > 0 else ORANGE, 0.08 + 0.7 * abs(share)) for share in shares.tolist()]
    ax.add_collection(LineCollection(lines, colors=colours, linewidths=0.3 + 1.3 * np.abs(shares), zorder=0))
