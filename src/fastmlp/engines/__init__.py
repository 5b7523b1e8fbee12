"""Engines run forward passes and training steps. `contract` says what they are given."""

from fastmlp.engines.arrays import ArrayEngine
from fastmlp.engines.contract import Architecture, Array, Engine
from fastmlp.engines.cpu.engine import CompiledEngine


def choose_engine(architecture: Architecture, parameters: Array, name: str | None = None) -> Engine:
    """The compiled engine, unless the network has a user's own formula or `name` is "arrays"."""
    if name not in (None, "compiled", "arrays"):
        raise ValueError(f"unknown engine {name!r}. Choose from: compiled, arrays")
    if name != "arrays" and architecture.is_built_in:
        return CompiledEngine(architecture, parameters)
    if name == "compiled":
        raise ValueError("your own activation or loss needs engine='arrays'")
    return ArrayEngine(architecture, parameters)
