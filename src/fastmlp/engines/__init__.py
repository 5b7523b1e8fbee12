"""Engines run forward passes and training steps. `contract` says what they are given."""

import re
from functools import partial

from fastmlp.core.arrays import Array
from fastmlp.core.extras import require
from fastmlp.engines.any_width import AnyWidthEngine
from fastmlp.engines.arrays.engine import ArrayEngine
from fastmlp.engines.contract import Engine
from fastmlp.engines.cpu.engine import CompiledEngine
from fastmlp.layers import Architecture

__all__ = ["check_device"]

NAMES = ("compiled", "arrays", "torch")


def choose_engine(architecture: Architecture, variables: Array, name: str | None = None, device: str = "cpu") -> Engine:
    """The compiled engine, unless the network has a user's own formula, the device is a GPU, or `name` differs."""
    if name is not None and name not in NAMES:
        raise ValueError(f"unknown engine {name!r}. Choose from: {', '.join(NAMES)}")
    build = partial(_at_one_width, variables=variables, name=name, device=str(device))
    return AnyWidthEngine(architecture, build) if architecture.takes_any_width else build(architecture)


def _at_one_width(architecture: Architecture, variables: Array, name: str | None, device: str) -> Engine:
    if name == "torch" or device != "cpu":
        return _torch_engine(architecture, variables, name, device)
    if name != "arrays" and architecture.is_built_in:
        return CompiledEngine(architecture, variables)
    if name == "compiled":
        raise ValueError("your own activation or loss needs engine='arrays'")
    return ArrayEngine(architecture, variables)


def check_device(device: object) -> None:
    """Refuse a device that cannot be trained on here. Only a GPU's name loads PyTorch.

    Parameters
    ----------
    device : "cpu", "cuda", or one GPU such as "cuda:1".

    Returns
    -------
    None. A `ValueError` says why the device cannot be used.

    Examples
    --------
    >>> check_device("cpu")
    """
    if str(device) == "cpu":
        return
    if not (named := re.fullmatch(r"cuda(?::(0|[1-9][0-9]{0,3}))?", str(device))):
        raise ValueError(f"unknown device {device!r}. Choose from: cpu, cuda, or one GPU such as cuda:1")
    require("torch")
    from fastmlp.engines.gpu.devices import require_gpu

    require_gpu(int(named[1] or 0))


def _torch_engine(architecture: Architecture, variables: Array, name: str | None, device: str) -> Engine:
    if name == "compiled":
        raise ValueError(f"the compiled engine runs only on the CPU, not on {device!r}")
    check_device(device)
    require("torch")
    from fastmlp.engines.gpu.stepper import TorchEngine

    return TorchEngine(architecture, variables, device)
