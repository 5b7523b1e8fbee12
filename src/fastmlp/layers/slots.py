"""Where each of a layer's arrays lies in a network's flat vector."""

import math
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from fastmlp.core.arrays import Array, Shape
from fastmlp.formulas.namespace import Numbers

Role: TypeAlias = Literal["weights", "biases", "scales", "means", "variances"]
PARAMETER_ROLES: tuple[Role, ...] = ("weights", "biases", "scales")
STATISTIC_ROLES: tuple[Role, ...] = ("means", "variances")  # averaged in training, and not descended on


class Slot(NamedTuple):
    """One array of one layer. Its `shape` starts with the layer's units or filters, which vary fastest in memory.

    So weights are stored as Wᵀ: all that one input feeds is adjacent, and a zero input can skip it.

    Parameters
    ----------
    layer : the layer's number, from 0.
    role : "weights", "biases", "scales", "means" or "variances".
    offset : where the array starts in the flat vector.
    shape : its shape, as users see it.

    Examples
    --------
    >>> Slot(0, "weights", 0, (2, 3)).view(np.arange(8))
    array([[0, 2, 4],
           [1, 3, 5]])
    """

    layer: int
    role: Role
    offset: int
    shape: Shape

    @property
    def span(self) -> slice:
        return slice(self.offset, self.offset + math.prod(self.shape))

    def matrix(self, flat: Numbers) -> Numbers:
        """The array as it is stored, with a column for each unit or filter. `flat` may be a tensor."""
        return flat[self.span].reshape(-1, self.shape[0])

    def view(self, flat: Array) -> Array:
        """The array in its own `shape`."""
        stored = flat[self.span].reshape(*self.shape[1:], self.shape[0])
        last = stored.ndim - 1
        return np.asarray(stored.transpose(last, *range(last)))
