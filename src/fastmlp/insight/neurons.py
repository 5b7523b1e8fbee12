"""Inside a network. Layers count from 1, as in a_l = σ(W_l a_(l-1) + b_l).

Examples
--------
>>> from fastmlp import Network
>>> net = Network([2, 1], init="zeros")
>>> net.weights[0] = [[2, -1]]
>>> neuron_sum(net, net.activations([3, 4]), layer=1, neuron=0).products.tolist()
[6.0, -4.0]
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fastmlp.core import Array
from fastmlp.formulas.activations import IDENTITY
from fastmlp.formulas.losses import LOSSES
from fastmlp.layers import Architecture
from fastmlp.network import Network

PATH_POINTS = 24  # at which the slope is taken, between blank paper and a picture


class UnitSum(NamedTuple):
    """One unit at work: activation = σ(total + bias), or σ(normalised + bias) in a layer that normalises."""

    weights: Array
    inputs: Array
    bias: float
    activation: float
    rivals: tuple[float, ...] = ()  # the totals that lost in its pool
    normalised: float | None = None
    corner: tuple[int, int] | None = None  # the row and column at which a filter's inputs start

    @property
    def products(self) -> Array:
        return np.asarray(self.weights * self.inputs)

    @property
    def total(self) -> float:
        return float(self.products.sum(dtype=np.float64))


def square_shape(inputs: int) -> tuple[int, int] | None:
    side = math.isqrt(inputs)
    return (side, side) if side * side == inputs else None


def as_picture(values: Array, shape: tuple[int, ...]) -> Array:
    """Values for each input, laid out as (..., height, width). A pixel's colour channels are added up."""
    return np.asarray(values.reshape(*values.shape[:-1], *shape[:2], -1).sum(axis=-1))


def weight_pictures(net: Network, shape: tuple[int, ...], most: int) -> Array:
    """(units, height, width) for the first layer's first `most` neurons or filters."""
    weights = net.weights[0][:most]
    if net.architecture.convolutions:
        return np.asarray(weights.sum(axis=-1).reshape(len(weights), -1, weights.shape[-2]))
    if math.prod(shape) != net.sizes[0]:
        raise ValueError(f"pictures of the shape {shape} do not have the network's {net.sizes[0]:,} inputs")
    return as_picture(weights, shape)


def colour_limit(values: Array, share: float = 0.99) -> float:
    """The size that gets the strongest colour. A few outliers must not make all the rest pale."""
    sizes = np.abs(values[values != 0])
    place = math.ceil(share * (sizes.size - 1))  # np.quantile is several times slower, and every frame needs this
    return float(np.partition(sizes, place)[place]) if sizes.size else 1.0


def strongest_links(weights: Array, most: int) -> tuple[Array, Array]:
    """The neurons and inputs of the `most` largest weights, weakest first."""
    order = np.argsort(np.abs(weights), axis=None, kind="stable")[-most:]
    neurons, inputs = np.unravel_index(order, weights.shape)
    return neurons, inputs


def neuron_sum(net: Network, activations: list[Array], layer: int, neuron: int) -> UnitSum:
    """Of a dense layer. `activations` is `net.activations` of one row."""
    weights = net.weights[layer - 1][neuron]
    bias = float(net.biases[layer - 1][neuron])
    return UnitSum(weights, activations[layer - 1].ravel(), bias, float(activations[layer][neuron]))


def favourites(net: Network, activations: list[Array], layer: int, neuron: int, most: int) -> Array:
    """The rows that excite a neuron most. They are ranked by z, which still tells apart rows that saturate σ."""
    inputs = activations[layer - 1]
    z = np.einsum("ri,i->r", inputs.reshape(len(inputs), -1), net.weights[layer - 1][neuron])
    return np.argsort(-z, kind="stable")[:most]


def up_to_sums(net: Network, layer: int) -> Network:
    """A copy of the layers up to this one, whose outputs are its z."""
    *before, last = net.architecture.layers[:layer]
    layers = (*before, replace(last, activation=IDENTITY))
    architecture = Architecture(layers, LOSSES["quadratic"], net.architecture.input_scale)
    own = [net.architecture.layer_slots[slot.layer][slot.role].span for slot in architecture.slots]
    return Network.from_architecture(architecture, np.concatenate([net.variables[span] for span in own]))


class IntegratedGradients:
    """How much each input added to an output's lead, by integrated gradients (Sundararajan et al., 2017).

    The lead is the output's z minus the mean z of all outputs: a probability would be too flat near 0 and 1.
    The inputs' shares add up to the lead for the row minus the lead for `blank`.
    """

    def __init__(self, net: Network, blank: Array | float = 0.0) -> None:
        self.blank = blank
        self.leads = up_to_sums(net, len(net.architecture.layers))
        self.leads.weights[-1] -= net.weights[-1].mean(axis=0)
        self.leads.biases[-1] -= net.biases[-1].mean()

    def __call__(self, row: Array, output: int) -> Array:
        change = row.astype(self.leads.dtype) - self.blank
        path = self.blank + np.outer((np.arange(PATH_POINTS) + 0.5) / PATH_POINTS, change)
        slopes = self.leads.engine.input_gradient(path.astype(self.leads.dtype), output, 1)
        return np.asarray(slopes.mean(axis=0) * change)
