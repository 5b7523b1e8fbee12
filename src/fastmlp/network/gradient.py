"""A cost's gradient, layer by layer."""

from typing import NamedTuple, Self

from fastmlp.core.arrays import Array
from fastmlp.layers import Architecture


class WeightsAndBiases(NamedTuple):
    weights: list[Array]
    biases: list[Array]


class Gradient(WeightsAndBiases):
    """The derivatives of a cost, each shaped like the network's own arrays. It unpacks as (weights, biases).

    Parameters
    ----------
    weights, biases : ∂cost/∂W and ∂cost/∂b for each layer. The attribute `scales` is for normalisation's scales.

    Examples
    --------
    >>> from fastmlp import Network
    >>> Network([3, 2]).gradient([[1, 2, 3]], [[0, 1]]).weights[0].shape
    (2, 3)
    """

    scales: list[Array]

    @classmethod
    def of(cls, architecture: Architecture, flat: Array) -> Self:
        """Views of a vector that is laid out like the parameters."""
        gradient = cls(*architecture.split(flat))
        gradient.scales = architecture.views(flat, "scales")
        return gradient
