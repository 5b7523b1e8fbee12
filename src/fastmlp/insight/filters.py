"""Inside a convolutional layer of pictures: what a unit sees, and its sum. Layers count from 1.

A unit is one filter at one position, and positions count along the rows of the filter's map.

Examples
--------
>>> from fastmlp import Conv, Network
>>> net = Network([(28, 28, 1), Conv(8, 5, pool=2), Conv(16, 5, pool=2), 10])
>>> receptive_field(net, layer=2)
ReceptiveField(start=(-6, -6), jump=(4, 4), size=(16, 16))
"""

from itertools import product
from typing import NamedTuple

import numpy as np

from fastmlp.core import Array
from fastmlp.formulas.namespace import NUMPY
from fastmlp.formulas.normalization import inverse_deviation
from fastmlp.insight.neurons import UnitSum
from fastmlp.layers import ConvLayer
from fastmlp.network import Network


class ReceptiveField(NamedTuple):
    """The unit at (row, column) sees `size` values from start + jump·(row, column) on. Each is (height, width)."""

    start: tuple[int, ...]
    jump: tuple[int, ...]
    size: tuple[int, ...]

    def corner(self, row: int, column: int) -> tuple[int, int]:
        return self.start[0] + self.jump[0] * row, self.start[1] + self.jump[1] * column


def _conv_layers(net: Network) -> list[ConvLayer]:
    return [layer for layer in net.architecture.layers if isinstance(layer, ConvLayer)]


def receptive_field(net: Network, layer: int, on_layer: int = 0) -> ReceptiveField:
    """On the picture, or on the maps of an earlier layer."""
    start = np.zeros(2, int)
    jump = np.ones(2, int)
    size = np.ones(2, int)
    for each in _conv_layers(net)[on_layer:layer]:
        axes = (each.height, each.width)
        start -= jump * [axis.before for axis in axes]
        size += jump * [axis.size - 1 + (axis.pool - 1) * axis.stride for axis in axes]
        jump *= [axis.stride * axis.pool for axis in axes]
    return ReceptiveField(tuple(start.tolist()), tuple(jump.tolist()), tuple(size.tolist()))


def patch(maps: Array, corner: tuple[int, int], size: tuple[int, ...]) -> Array:
    """A part of (height, width, ...), with zeros where it lies beyond the edge."""
    rows = np.arange(corner[0], corner[0] + size[0])
    columns = np.arange(corner[1], corner[1] + size[1])
    values = maps.take(rows, axis=0, mode="clip").take(columns, axis=1, mode="clip")
    values[(rows < 0) | (rows >= maps.shape[0])] = 0
    values[:, (columns < 0) | (columns >= maps.shape[1])] = 0
    return values


def filter_sum(net: Network, activations: list[Array], layer: int, channel: int, position: int) -> UnitSum:
    """The sum that won in the unit's pool. `activations` is `net.activations` of one row."""
    own = _conv_layers(net)[layer - 1]
    row, column = divmod(position, own.width.pooled)
    top, left = receptive_field(net, layer, layer - 1).corner(row, column)
    weights = net.weights[layer - 1][channel]
    bias = float(net.biases[layer - 1][channel])
    activation = float(activations[layer][row, column, channel])
    sums = []
    for down, across in product(range(own.height.pool), range(own.width.pool)):
        corner = (top + down * own.height.stride, left + across * own.width.stride)
        inputs = patch(activations[layer - 1], corner, weights.shape)
        sums.append(UnitSum(weights, inputs, bias, activation, corner=corner))
    best, *others = sorted(sums, key=lambda each: -each.total)
    best = best._replace(rivals=tuple(each.total for each in others))
    if not own.spec.normalize:
        return best
    factor = net.scales[layer - 1][channel] * inverse_deviation(NUMPY, net.variances[layer - 1][channel])
    return best._replace(normalised=float(factor * (best.total - net.means[layer - 1][channel])))


def favourites(activations: list[Array], layer: int, channel: int, most: int) -> tuple[Array, Array]:
    """The rows that excite a filter most, and the position at which each does."""
    maps = activations[layer][..., channel].reshape(len(activations[layer]), -1)
    rows = np.argsort(-maps.max(axis=1), kind="stable")[:most]
    return rows, maps[rows].argmax(axis=1)
