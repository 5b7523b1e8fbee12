"""An `nn.Sequential` as a network."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from torch import nn

from fastmlp.core.arrays import Shape
from fastmlp.export.torch.conv import CONVS, PADS, imported_conv
from fastmlp.export.torch.dense import imported_dense
from fastmlp.export.torch.modules import Imported, activation_of, acts_as, no_match
from fastmlp.formulas.activations import IDENTITY, SOFTMAX
from fastmlp.formulas.losses import Loss
from fastmlp.layers import Conv
from fastmlp.network import Network

IDLE_IN_EVALUATION = (nn.Identity, nn.Dropout, nn.Dropout1d, nn.Dropout2d, nn.AlphaDropout)


def network_of(sequential: Any, loss: str | Loss | None, input_shape: Sequence[int] | None) -> Network:
    if not acts_as(sequential, nn.Sequential):
        raise ValueError(f"from_torch takes a plain nn.Sequential, not {type(sequential).__name__}")
    blocks = _blocks(list(_flattened(sequential)))
    layers: list[Imported] = []
    for block in blocks:
        before = layers[-1].spec if layers else None
        channels = before.channels if isinstance(before, Conv) else None
        layers.append(imported_dense(block, channels) if acts_as(block[0], nn.Linear) else imported_conv(block))
    *hidden, last = (layer.activation for layer in layers)
    loss = loss or ("cross_entropy" if last is SOFTMAX else "quadratic")
    outputs = len(layers[-1].arrays["weights"])
    last = last or Network([1, outputs], loss=loss).architecture.activations[-1]
    shape = input_shape or vars(sequential).get("fastmlp_input_shape") or _smallest_input(layers)
    net = Network(
        [shape, *(layer.spec for layer in layers)],
        [*(each or IDENTITY for each in hidden), last],
        loss=loss,
        init="zeros",
        dtype=np.result_type(*(layer.arrays["weights"] for layer in layers)),
    )
    for number, layer in enumerate(layers):
        for role, values in layer.arrays.items():
            getattr(net, role)[number] = values
    net.frozen = {number for number, block in enumerate(blocks) if not _learns(block)}
    return net


def _flattened(sequential: Any) -> Iterator[Any]:
    for module in sequential:
        if acts_as(module, nn.Sequential):
            yield from _flattened(module)
        elif type(module) not in IDLE_IN_EVALUATION:
            yield module


def _blocks(modules: list[Any]) -> list[list[Any]]:
    """Each layer's modules, without any Flatten."""
    blocks: list[list[Any]] = []
    has_maps = False
    is_flat = False
    for before, module, after in zip([None, *modules], modules, [*modules[1:], None], strict=False):
        if type(module) is nn.Flatten and (module.start_dim, module.end_dim) == (1, -1):
            is_flat = True
        elif acts_as(module, nn.Linear):
            if has_maps and not is_flat:
                raise no_match(module, "after a convolution, a Linear needs a Flatten before it")
            has_maps = False
            is_flat = True
            blocks.append([module])
        elif acts_as(module, *CONVS) and acts_as(before, *PADS):
            blocks[-1].append(module)
        elif acts_as(module, *CONVS) or (acts_as(module, *PADS) and acts_as(after, *CONVS)):
            if is_flat:
                raise no_match(module, "convolutions come before any Flatten or Linear")
            has_maps = True
            blocks.append([module])
        elif blocks and not (has_maps and is_flat and not _is_elementwise(module)):
            blocks[-1].append(module)
        else:
            activation_of(module, on_rows=True)  # an unknown module is refused as such
            raise ValueError(f"{module} does not follow a Linear or a convolution")
    if not blocks:
        raise ValueError("the nn.Sequential has no Linear layer and no convolution")
    if has_maps and is_flat:
        raise no_match(nn.Flatten(), "without a Linear after it, its outputs would come in another order")
    return blocks


def _is_elementwise(module: Any) -> bool:
    return activation_of(module, on_rows=True) is not SOFTMAX


def _learns(block: list[Any]) -> bool:
    return any(each.requires_grad for module in block for each in module.parameters())


def _smallest_input(layers: list[Imported]) -> Shape:
    """Worked out backwards from the first dense layer's inputs."""
    convs = [layer.spec for layer in layers if isinstance(layer.spec, Conv)]
    first = layers[0].arrays["weights"]
    if not convs:
        return (first.shape[1],)
    dimensions = first.ndim - 2
    positions = layers[len(convs)].arrays["weights"].shape[1] // convs[-1].channels if layers[len(convs) :] else 0
    side = positions if dimensions == 1 else math.isqrt(positions)
    if not side or side**dimensions != positions:
        raise ValueError("the modules do not tell the size of their input; give input_shape, such as (28, 28, 1)")
    sides = np.full(dimensions, side)
    for conv in reversed(convs):
        trimmed = np.where(np.equal(conv.padding, "valid"), np.subtract(conv.size, 1), 0)
        sides = sides * conv.pool * conv.stride + trimmed
    return (*sides.tolist(), first.shape[-1])
