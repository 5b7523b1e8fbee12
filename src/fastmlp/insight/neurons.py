"""Inside a network. Layers count from 1, as in a_l = σ(W_l a_(l-1) + b_l)."""

import math
from typing import NamedTuple

import numpy as np

from fastmlp.core.arrays import Array
from fastmlp.network import Network

PATH_POINTS = 24  # at which the slope is taken, between blank paper and a picture


class Sum(NamedTuple):
    """One neuron at work: activation = σ(Σ products + bias)."""

    weights: Array
    inputs: Array
    products: Array
    total: float
    bias: float
    z: float
    activation: float


def square_shape(inputs: int) -> tuple[int, int] | None:
    side = math.isqrt(inputs)
    return (side, side) if side * side == inputs else None


def as_picture(values: Array, shape: tuple[int, ...]) -> Array:
    """Values for each input, laid out as (..., height, width). A pixel's colour channels are added up."""
    return np.asarray(values.reshape(*values.shape[:-1], *shape[:2], -1).sum(axis=-1))


def weight_pictures(net: Network, shape: tuple[int, ...], most: int) -> Array:
    """(neurons, height, width) for the first layer's first `most` neurons."""
    if math.prod(shape) != net.sizes[0]:
        raise ValueError(f"pictures of the shape {shape} do not have the network's {net.sizes[0]:,} inputs")
    return as_picture(net.weights[0][:most], shape)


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


def neuron_sum(net: Network, activations: list[Array], layer: int, neuron: int) -> Sum:
    """`activations` is `net.activations` of one row."""
    weights, inputs, bias = net.weights[layer - 1][neuron], activations[layer - 1], float(net.biases[layer - 1][neuron])
    products = weights * inputs
    total = float(products.sum(dtype=np.float64))
    return Sum(weights, inputs, products, total, bias, total + bias, float(activations[layer][neuron]))


def favourites(net: Network, activations: list[Array], layer: int, neuron: int, most: int) -> Array:
    """The rows that excite a neuron most. They are ranked by z, which still tells apart rows that saturate σ."""
    z = np.einsum("ri,i->r", activations[layer - 1], net.weights[layer - 1][neuron])
    return np.argsort(-z, kind="stable")[:most]


class Evidence:
    """How much each input added to an output's lead, by integrated gradients (Sundararajan et al., 2017).

    The lead is the output's z minus the mean z of all outputs: a probability would be too flat near 0 and 1.
    The inputs' shares add up to the lead for the row minus the lead for `blank`.
    """

    def __init__(self, net: Network, blank: float = 0.0) -> None:
        hidden, scale = net.architecture.activations[:-1], net.architecture.input_scale
        self.leads = Network(net.sizes, [*hidden, "identity"], init="zeros", dtype=net.dtype, input_scale=scale)
        self.leads.parameters, self.blank = net.parameters, blank
        self.leads.weights[-1] -= net.weights[-1].mean(axis=0)
        self.leads.biases[-1] -= net.biases[-1].mean()

    def __call__(self, row: Array, output: int) -> Array:
        change = row.astype(self.leads.dtype) - self.blank
        path = self.blank + np.outer((np.arange(PATH_POINTS) + 0.5) / PATH_POINTS, change)
        slopes = self.leads.engine.input_gradient(path.astype(self.leads.dtype), output, 1)
        return np.asarray(slopes.mean(axis=0) * change)
