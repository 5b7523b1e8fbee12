"""A model's answers, and each neuron's, over a plane of two inputs.

Examples
--------
>>> decision_surface(lambda points: points[:, 1], Extent(0, 2, 0, 2), side=2).values.tolist()
[[1.5, 1.5], [0.5, 0.5]]
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fastmlp.core import Array

MARGIN = 0.06


class Extent(NamedTuple):
    left: float
    right: float
    bottom: float
    top: float

    @classmethod
    def around(cls, points: Array, margin: float = MARGIN) -> "Extent":
        low = np.nanmin(points, axis=0).astype(float)
        high = np.nanmax(points, axis=0).astype(float)
        room = np.where(high > low, margin * (high - low), 1.0)
        left, bottom = (low - room).tolist()
        right, top = (high + room).tolist()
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
