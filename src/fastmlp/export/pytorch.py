"""A `Network` to and from PyTorch's `nn.Sequential`. Both directions copy the weights."""

from typing import Any

from fastmlp.core.extras import require
from fastmlp.formulas.losses import Loss
from fastmlp.network import Network


def to_torch(net: Network) -> Any:
    """An `nn.Sequential` with the same outputs. Frozen layers need no gradient."""
    require("torch")
    from fastmlp.export.torch_modules import sequential_of

    if not isinstance(net, Network):
        hint = "; pass its network_" if hasattr(net, "network_") else ""
        raise ValueError(f"to_torch takes a Network, not {type(net).__name__}{hint}")
    return sequential_of(net)


def from_torch(sequential: Any, *, loss: str | Loss | None = None) -> Network:
    """A `Network` with the outputs that `sequential` gives in evaluation mode.

    `loss` is for further training: by default cross-entropy after a softmax, and otherwise quadratic. As ever,
    it picks the output activation if there is none, so "cross_entropy" turns logits into probabilities.
    """
    require("torch")
    from fastmlp.export.torch_modules import network_of

    return network_of(sequential, loss)
