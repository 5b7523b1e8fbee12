"""A `Network` to and from PyTorch's `nn.Sequential`. Both directions copy the weights."""

from collections.abc import Sequence
from typing import Any

from fastmlp.core.extras import require
from fastmlp.formulas.losses import Loss
from fastmlp.network import Network


def to_torch(net: Network) -> Any:
    """The network as PyTorch modules. Frozen layers need no gradient.

    Parameters
    ----------
    net : the network. If it has a `Conv`, the result takes its channels first: (rows, channels, height, width).

    Returns
    -------
    An `nn.Sequential` in evaluation mode, with the same outputs.

    Examples
    --------
    >>> [type(module).__name__ for module in to_torch(Network([4, 8, 2]))]
    ['Linear', 'ReLU', 'Linear']
    """
    require("torch")
    from fastmlp.export.torch.writing import sequential_of

    if not isinstance(net, Network):
        raise ValueError(f"to_torch takes a Network, not {type(net).__name__}; for an estimator, pass its network_")
    return sequential_of(net)


def from_torch(sequential: Any, *, loss: str | Loss | None = None, input_shape: Sequence[int] | None = None) -> Network:
    """A `Network` with the outputs that PyTorch's modules give in evaluation mode.

    Parameters
    ----------
    sequential : an `nn.Sequential`. A module with no exact match in a `Network` is refused by name.
    loss : for further training: by default cross-entropy after a softmax, and otherwise quadratic. As ever,
        it picks the output activation if there is none, so "cross_entropy" turns logits into probabilities.
    input_shape : for convolutions, (height, width, channels) or a signal's (length, channels). By default it is
        what `to_torch` recorded, or else the smallest square, or length, that fits the first `Linear`.

    Returns
    -------
    The network. It takes pictures with their channels last.

    Examples
    --------
    >>> from_torch(to_torch(Network([4, 8, 2]))).sizes
    (4, 8, 2)
    """
    require("torch")
    from fastmlp.export.torch.reading import network_of

    return network_of(sequential, loss, input_shape)
