"""The fully connected layer."""

import math
from dataclasses import dataclass

from fastmlp.core.arrays import Shape
from fastmlp.formulas.activations import Activation
from fastmlp.layers.slots import Role


@dataclass(frozen=True)
class DenseLayer:
    """σ(W a + b). It reads a picture in (height, width, channel) order.

    Parameters
    ----------
    input_shape : the shape of one row of its input.
    units : the number of its outputs.
    activation : σ.

    Examples
    --------
    >>> from fastmlp import Network
    >>> layer = Network([(4, 4, 1), 3]).architecture.layers[0]
    >>> layer.inputs, layer.output_shape, layer.work
    (16, (3,), 48)
    """

    input_shape: Shape
    units: int
    activation: Activation

    @property
    def spec(self) -> int:
        """The layer as it is written in a network's list of sizes."""
        return self.units

    @property
    def output_shape(self) -> Shape:
        return (self.units,)

    @property
    def inputs(self) -> int:
        return math.prod(self.input_shape)

    @property
    def outputs(self) -> int:
        return self.units

    @property
    def shapes(self) -> dict[Role, Shape]:
        """Of its arrays."""
        return {"weights": (self.units, self.inputs), "biases": (self.units,)}

    @property
    def work(self) -> int:
        """Multiply-adds in one row's forward pass."""
        return self.inputs * self.units
