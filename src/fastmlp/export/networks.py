"""A network, traced layer by layer."""

from typing import NamedTuple

from fastmlp.core.arrays import Array
from fastmlp.export.tracing import Node, affine, kept
from fastmlp.formulas.activations import SOFTMAX, Activation
from fastmlp.formulas.namespace import NUMPY as xp
from fastmlp.formulas.normalization import inverse_deviation
from fastmlp.layers import ConvLayer
from fastmlp.network import Network


class Convolution(NamedTuple):
    """The detail of a "conv" node: pool(W ∗ a)·factors + shifts, and perhaps a softmax at each position."""

    layer: ConvLayer
    weights: Array  # (filters, height, width, input channels), for a signal too
    factors: Array | None
    shifts: Array
    softmax: bool


def traced_network(net: Network, X: Node) -> Node:
    scale = net.architecture.input_scale
    return traced_layers(net, X if scale == 1 else X * scale, first=0)


def traced_layers(net: Network, a: Node, first: int) -> Node:
    """The outputs, given what layer number `first` reads."""
    for number, layer in list(enumerate(net.architecture.layers))[first:]:
        if isinstance(layer, ConvLayer):
            a = _conv(net, number, layer, a)
        else:
            a = activated(layer.activation, affine(a, net.weights[number], net.biases[number]))
    return a


def _conv(net: Network, number: int, layer: ConvLayer, a: Node) -> Node:
    weights = net.weights[number].reshape(layer.channels, layer.height.size, layer.width.size, layer.input_channels)
    factors = None
    shifts = net.biases[number]
    if layer.spec.normalize:
        factors = net.scales[number] * inverse_deviation(xp, net.variances[number])
        shifts = shifts - factors * net.means[number]
    detail = Convolution(layer, weights, factors, shifts, layer.activation is SOFTMAX)
    z = Node("conv", [kept(a.astype(net.dtype))], layer.outputs, net.dtype, detail)
    return z if detail.softmax else activated(layer.activation, z)


def activated(activation: Activation, z: Node) -> Node:
    try:
        a = activation.value(xp, z)
        if not isinstance(a, Node) or a.width != z.width:
            raise TypeError("it does not give one value for each unit")
    except (TypeError, AttributeError) as error:
        advice = "write it with the arithmetic that docs/export.md lists"
        raise ValueError(f"the activation {activation.name!r} cannot be exported: {error}; {advice}") from None
    return a.astype(z.dtype)
