"""Every number of one training step of a dense network. Each comes from the network's own engine.

Examples
--------
>>> from fastmlp import Network
>>> net = Network([1, 1], init="zeros")
>>> way = row_pass(net, np.array([[2.0]]), np.array([3.0]))
>>> way.cost, way.deltas[0].tolist(), way.gradients[0].tolist()
(9.0, [-6.0], [[-12.0, -6.0]])
"""

import copy
from typing import NamedTuple

import numpy as np

from fastmlp.core import Array
from fastmlp.formulas.activations import SOFTMAX
from fastmlp.formulas.namespace import NUMPY
from fastmlp.insight.neurons import up_to_sums
from fastmlp.network import Network


class RowPass(NamedTuple):
    """One row's way forward and back. `a` starts with the inputs, and the other lists with the first layer."""

    a: list[Array]
    z: list[Array]
    slopes: list[Array | None]  # σ'(z), which a softmax has not for each neuron alone
    y: Array
    cost: float
    deltas: list[Array]
    gradients: list[Array]  # as `with_biases`


class Nudge(NamedTuple):
    """The cost with one parameter a little higher and lower, and the slope between the two."""

    above: float
    below: float
    slope: float


def with_biases(weights: list[Array], biases: list[Array]) -> list[Array]:
    """Each layer's weights, with its biases as one more column."""
    return [np.column_stack(pair) for pair in zip(weights, biases, strict=True)]


def row_pass(net: Network, X: Array, Y: Array) -> RowPass:
    """`X` and `Y` hold one row, as `fastmlp.train` takes them."""
    a = [values[0] for values in net.activations(X)]
    z = [up_to_sums(net, layer)(X)[0] for layer in range(1, len(a))]
    layers = zip(net.architecture.activations, z, a[1:], strict=True)
    slopes = [
        None if sigma is SOFTMAX else np.broadcast_to(sigma.derivative(NUMPY, sums, values), sums.shape)
        for sigma, sums, values in layers
    ]
    y = np.eye(net.sizes[-1])[Y[0]] if Y.dtype.kind == "i" else Y.ravel()
    # ∂z/∂b is 1, so a bias's gradient for one row is that row's δ.
    weights, deltas = net.gradient(X, Y)
    return RowPass(a, z, slopes, y, net.cost(X, Y), deltas, with_biases(weights, deltas))


def nudge(net: Network, X: Array, Y: Array, layer: int, neuron: int, source: int, by: float) -> Nudge:
    """`source` is a column of `with_biases`. The costs are in float64, as float32 would round their difference away."""

    def cost(change: float) -> float:
        probe = copy.copy(net)
        probe.dtype = np.dtype(np.float64)
        if source < net.sizes[layer - 1]:
            probe.weights[layer - 1][neuron, source] += change
        else:
            probe.biases[layer - 1][neuron] += change
        return probe.cost(X, Y)

    above = cost(by)
    below = cost(-by)
    return Nudge(above, below, (above - below) / (2 * by))
