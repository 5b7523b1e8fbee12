"""A dense layer as PyTorch's modules, and back. PyTorch flattens a convolution's maps channel by channel."""

from typing import Any

import numpy as np
from torch import nn

from fastmlp.core.arrays import Array, Shape
from fastmlp.export.torch.modules import Imported, activation_of, array_of, biases_of, parameter
from fastmlp.layers import Role


def dense_modules(arrays: dict[Role, Array], maps: Shape | None) -> list[nn.Module]:
    """Without the activation. `maps` is the shape of the convolution before it, if there is one."""
    W = arrays["weights"]
    if maps:
        W = np.moveaxis(W.reshape(len(W), *maps), -1, 1).reshape(W.shape)
    linear = nn.Linear(W.shape[1], len(W), device="meta")  # draws nothing from PyTorch's random stream
    linear.weight = parameter(W)
    linear.bias = parameter(arrays["biases"])
    return [nn.Flatten(), linear] if maps else [linear]


def imported_dense(modules: list[Any], channels: int | None) -> Imported:
    """From a Linear and what follows it. `channels` are those of the convolution before it, if there is one."""
    linear, *others = modules
    activations = [activation_of(module, on_rows=True) for module in others]
    if len(activations) > 1:
        raise ValueError(f"{others[1]} does not follow a Linear; a layer is one Linear and at most one activation")
    W = array_of(linear.weight)
    if channels:
        if W.shape[1] % channels:
            raise ValueError(f"{linear} does not fit the {channels} channels before it")
        W = W.reshape(len(W), channels, -1).swapaxes(1, 2).reshape(W.shape)
    return Imported(len(W), {"weights": W, "biases": biases_of(linear)}, activations[0] if activations else None)
