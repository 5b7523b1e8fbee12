"""A model's answers, and each neuron's, over a plane of two inputs."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fastmlp.core.arrays import Array, Inputs
from fastmlp.network import Network

MARGIN = 0.06


class Extent(NamedTuple):
    left: float
    right: float
    bottom: float
    top: float

    @classmethod
    def around(cls, points: Array, margin: float = MARGIN) -> "Extent":
        low, high = np.nanmin(points, axis=0).astype(float), np.nanmax(points, axis=0).astype(float)
        room = np.where(high > low, margin * (high - low), 1.0)
        (left, bottom), (right, top) = (low - room).tolist(), (high + room).tolist()
        return cls(left, right, bottom, top)

    def grid(self, side: int) -> Array:
        """The centres of side × side cells as rows of (x, y), in a picture's order: from the top left."""
        steps = (np.arange(side) + 0.5) / side
        x, y = np.meshgrid(self.left + steps * (self.right - self.left), self.top - steps * (self.top - self.bottom))
        return np.column_stack([x.ravel(), y.ravel()])


class Surface(NamedTuple):
    """Pictures of (side, side). For regression `values` is the predicted number, and `classes` is None."""

    classes: Array | None
    values: Array  # the lead of the likeliest class over the next, which is 0 on a boundary


def decision_surface(answer: Callable[[Array], Array], extent: Extent, side: int) -> Surface:
    """`answer` gives probabilities or numbers for rows of (x, y)."""
    given = answer(extent.grid(side))
    if given.ndim == 1:
        return Surface(None, given.reshape(side, side))
    ranked = np.sort(given, axis=1)
    return Surface(given.argmax(axis=1).reshape(side, side), (ranked[:, -1] - ranked[:, -2]).reshape(side, side))


def neuron_surfaces(net: Network, inputs: Callable[[Array], Inputs], extent: Extent, side: int) -> list[Array]:
    """For each layer from the inputs on, (neurons, side, side). `inputs` turns rows of (x, y) into the network's."""
    return [layer.T.reshape(-1, side, side) for layer in net.activations(inputs(extent.grid(side)), threads=1)]
