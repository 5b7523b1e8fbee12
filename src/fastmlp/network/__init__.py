"""The mathematical object: layers of σ(Wa + b), and a loss."""

from fastmlp.network.gradient import Gradient
from fastmlp.network.network import Network

__all__ = ["Gradient", "Network"]
