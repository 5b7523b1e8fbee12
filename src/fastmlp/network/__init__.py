"""The mathematical object: layers of σ(Wa + b), and a loss."""

from fastmlp.network.network import Gradient, Network

__all__ = ["Gradient", "Network"]
