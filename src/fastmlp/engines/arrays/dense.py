"""A dense layer's sums, and their derivatives."""

from typing import TypeAlias

from fastmlp.engines.arrays.backend import Backend
from fastmlp.formulas.namespace import Numbers
from fastmlp.layers import Role

Matrices: TypeAlias = dict[Role, Numbers]  # one layer's arrays, as `Slot.matrix` gives them


class DensePass:
    """One batch's way through a dense layer, and back."""

    def __init__(self, xp: Backend, own: Matrices, a: Numbers) -> None:
        self.xp = xp
        self.own = own
        self.a = a
        self.z = xp.times_plus(a, own["weights"], own["biases"][0])

    def write_gradient(self, delta: Numbers, gradient: Matrices) -> None:
        """Given δ = ∂C/∂z."""
        self.xp.times_into(gradient["weights"], self.a.T, delta)
        ones = self.xp.row_of_ones(len(delta))  # a bias is a weight whose input is 1
        self.xp.times_into(gradient["biases"], ones, delta)

    def pull_back(self, delta: Numbers) -> Numbers:
        """∂C/∂a of the layer's input."""
        return self.xp.times(delta, self.own["weights"].T)
