"""The mathematical object: layers of σ(Wa + b), and a loss."""

from fastmlp.engines.contract import Examples
from fastmlp.network.gradient import Gradient
from fastmlp.network.network import Network

__all__ = ["Examples", "Gradient", "Network"]
