"""Each input's part in the difference between a network's output for a row and that for the mean inputs.

This is DeepLIFT's rescale rule (Shrikumar et al., 2017): backpropagation in which each activation's derivative
gives way to its secant, Δa/Δz. The parts then add up to the difference, at the cost of one backward pass.
"""

import itertools
from typing import NamedTuple

import numpy as np

from fastmlp.core.arrays import Array
from fastmlp.formulas.activations import SOFTMAX, Activation
from fastmlp.formulas.namespace import NUMPY as xp
from fastmlp.model import Member
from fastmlp.network import Network

MAX_NETWORKS = 3  # of a member: they learned the same thing from mostly the same rows
NEARLY_ZERO = 1e-6
TINY = np.float32(1e-30)  # added to Δz, so that no change gives a secant of 0 and not of 0 / 0
MIN_PROBABILITY = 1e-30


class UsualLayer(NamedTuple):
    """A dense layer, with its values for the mean inputs."""

    W: Array
    activation: Activation
    z: Array
    a: Array


class MemberPass:
    """The way through a member's networks, and back. All of their first layers are one product each way."""

    def __init__(self, member: Member, mean: Array, classifies: bool) -> None:
        self.member = member
        self.mean = mean
        self.classifies = classifies
        self.networks = [_usual_layers(net, mean) for net in member.networks[:MAX_NETWORKS]]
        first_weights = np.vstack([layers[0].W for layers in self.networks])
        # The engine multiplies twice as fast as NumPy does, and skips the zeros of levels and bins.
        self.forward = _linear(first_weights, -first_weights @ mean)
        self.backward = _linear(first_weights.T, 0)
        self.bounds = np.cumsum([len(layers[0].W) for layers in self.networks])[:-1]

    def __call__(self, X: Array, outputs: Array) -> tuple[Array, Array]:
        """Each input's part in each row's own output, and the member's answers."""
        changes = self.forward(X, threads=1).T.copy()  # so that each network's share is contiguous
        pairs = zip(self.networks, np.split(changes, self.bounds), strict=True)
        answers = [self._turn_round(layers, change, outputs) for layers, change in pairs]
        parts = self.backward(changes.T, threads=1)
        parts *= X - self.mean
        if self.member.scale is not None and not self.classifies:
            parts = parts * self.member.scale[outputs, None]  # only now, as float32 may not hold the target's units
        return parts, np.mean(answers, axis=0)

    @np.errstate(over="ignore")  # a sigmoid far below 0 is 1 / ∞
    def _turn_round(self, layers: list[UsualLayer], first_change: Array, outputs: Array) -> Array:
        """One network's answers. Its first layer's Δz, of (units, rows), is replaced by that layer's multipliers."""
        change = first_change
        secants = []
        for layer, following in itertools.pairwise(layers):
            difference = layer.activation.value(xp, change + layer.z.T)
            difference -= layer.a.T
            change += TINY
            secants.append(np.divide(difference, change, out=change))
            change = following.W @ difference
        last = layers[-1]
        actual = last.activation.value(xp, last.z + change.T)
        slopes = self._output_slopes(last, change.T, actual, outputs).T / len(self.networks)
        for following, secant in zip(layers[:0:-1], secants[::-1], strict=True):
            slopes = following.W.T @ slopes
            slopes *= secant
        first_change[...] = slopes
        return np.asarray(self.member.in_target_units(actual))

    def _output_slopes(self, last: UsualLayer, change: Array, actual: Array, outputs: Array) -> Array:
        """The multipliers of the last layer's sums: for the logit of a class, or for a network's number."""
        chosen = np.arange(actual.shape[1]) == outputs[:, None]
        if not self.classifies:
            slopes = chosen * (actual - last.a) / (change + TINY)
        elif actual.shape[1] == 1:  # the second class's logit
            slopes = np.where(outputs == 1, 1, -1)[:, None]
        elif last.activation is not SOFTMAX:
            slopes = chosen
        elif actual.shape[1] == 2:
            slopes = np.where(chosen, 1, -1)
        else:
            slopes = chosen - _rivals(last.a, actual, chosen)
        return np.asarray(slopes, change.dtype)


def _linear(W: Array, b: Array | float) -> Network:
    net = Network(W.shape[::-1], init="zeros", dtype=W.dtype)
    net.weights[0][...] = W
    net.biases[0][...] = b
    return net


@np.errstate(over="ignore")
def _usual_layers(net: Network, mean: Array) -> list[UsualLayer]:
    layers = []
    a = mean[None].astype(net.dtype)
    for W, b, activation in zip(net.weights, net.biases, net.architecture.activations, strict=True):
        z = a @ W.T + b
        a = activation.value(xp, z)
        layers.append(UsualLayer(W, activation, z, a))
    return layers


def _rivals(usual: Array, actual: Array, chosen: Array) -> Array:
    """A class's logit is its z less log Σ exp(z) of the others. That term's secants are logarithmic means."""
    before, after = (np.where(chosen, 0, each).clip(MIN_PROBABILITY).astype(np.float64) for each in (usual, actual))
    before /= before.sum(axis=1, keepdims=True)
    after /= after.sum(axis=1, keepdims=True)
    ratios = np.log(after / before)
    means = np.divide(after - before, ratios, out=before, where=np.abs(ratios) > NEARLY_ZERO)
    means[chosen] = 0
    return np.asarray(means / means.sum(axis=1, keepdims=True))
