"""A convolutional layer as PyTorch's modules, and back."""

from typing import Any

import numpy as np
import torch
from torch import nn

from fastmlp.core.arrays import Array
from fastmlp.export.torch.modules import Imported, activation_of, acts_as, array_of, biases_of, no_match, parameter
from fastmlp.formulas.activations import BY_NAME, Activation
from fastmlp.formulas.normalization import EPSILON, MOMENTUM
from fastmlp.layers import Conv, ConvLayer, Role

# For signals, and for pictures.
PADS = (nn.ZeroPad1d, nn.ZeroPad2d)
CONVS = (nn.Conv1d, nn.Conv2d)
POOLS = (nn.MaxPool1d, nn.MaxPool2d)
NORMS = (nn.BatchNorm1d, nn.BatchNorm2d)
# These never fall, so they give the same before a pool as after it.
RISING = [BY_NAME[name] for name in ("relu", "sigmoid", "tanh", "leaky_relu", "selu")]


def conv_modules(layer: ConvLayer, arrays: dict[Role, Array]) -> list[nn.Module]:
    """Without the activation."""
    axes = [layer.width] if layer.is_signal else [layer.height, layer.width]
    kinds: list[Any] = [each[len(axes) - 1] for each in (PADS, CONVS, POOLS, NORMS)]
    pad_kind, conv_kind, pool_kind, norm_kind = kinds
    is_even = all(axis.before == axis.after for axis in axes)
    conv = conv_kind(
        layer.input_channels,
        layer.channels,
        kernel_size=tuple(axis.size for axis in axes),
        stride=tuple(axis.stride for axis in axes),
        padding=tuple(axis.before for axis in axes) if is_even else 0,
        bias=not layer.spec.normalize,
        device="meta",
    )
    conv.weight = parameter(np.moveaxis(arrays["weights"], -1, 1))
    borders = tuple(side for axis in reversed(axes) for side in (axis.before, axis.after))
    modules = [conv] if is_even else [pad_kind(borders), conv]
    if any(axis.pool > 1 for axis in axes):
        modules.append(pool_kind(tuple(axis.pool for axis in axes)))
    if not layer.spec.normalize:
        conv.bias = parameter(arrays["biases"])
        return modules
    norm = norm_kind(layer.channels, eps=EPSILON, momentum=MOMENTUM)
    norm.weight = parameter(arrays["scales"])
    norm.bias = parameter(arrays["biases"])
    norm.running_mean = torch.from_numpy(arrays["means"].copy())
    norm.running_var = torch.from_numpy(arrays["variances"].copy())
    return [*modules, norm]


def imported_conv(modules: list[Any]) -> Imported:
    """From any zero padding, a convolution, and then a pool, a normalisation and an activation in any exact order."""
    pad = modules[0] if acts_as(modules[0], *PADS) else None
    conv, *others = modules[1:] if pad else modules
    if conv.groups != 1 or set(conv.dilation) != {1} or conv.padding_mode != "zeros":
        raise no_match(conv, "a Conv has no groups and no dilation, and pads with zeros")
    dimensions = len(conv.kernel_size)
    arrays: dict[Role, Array] = {"weights": np.moveaxis(array_of(conv.weight), 1, -1), "biases": biases_of(conv)}
    pool = None
    activation: Activation | None = None
    for module in others:
        if acts_as(module, POOLS[dimensions - 1]):
            if pool or activation not in (None, *RISING):
                raise no_match(module, "a Conv pools once, and before any activation that can fall")
            pool = _pool_sides(module, dimensions)
            arrays = _folded(arrays)
        elif acts_as(module, NORMS[dimensions - 1]):
            if activation:
                raise no_match(module, "a Conv normalises before its activation")
            arrays = _normalised(_folded(arrays), module)
        else:
            found = activation_of(module, on_rows=False)
            if activation:
                raise no_match(module, "a Conv has one activation")
            activation = found
    settings: list[Any] = [conv.kernel_size, _padding(conv, pad), pool or (1,), conv.stride]
    size, padding, pooled, stride = (each[0] if len(set(each)) == 1 else each for each in settings)
    return Imported(Conv(conv.out_channels, size, padding, pooled, "scales" in arrays, stride), arrays, activation)


def _sides(value: Any, dimensions: int) -> tuple[int, ...]:
    return tuple(np.broadcast_to(value, dimensions).tolist())


def _pool_sides(pool: Any, dimensions: int) -> tuple[int, ...]:
    sides = _sides(pool.kernel_size, dimensions)
    is_plain = not (np.any(pool.padding) or pool.ceil_mode or pool.return_indices) and np.max(pool.dilation) == 1
    if not is_plain or _sides(pool.stride, dimensions) != sides:
        raise no_match(pool, "a Conv's pools lie side by side, with no padding, and drop a remainder")
    return sides


def _padding(conv: Any, pad: Any) -> tuple[str, ...]:
    same = np.array([[(size - 1) // 2, size // 2] for size in conv.kernel_size])
    if isinstance(conv.padding, str):
        borders = same * (conv.padding == "same")
    else:
        borders = np.column_stack([conv.padding, conv.padding])
    if pad is not None:
        if len(pad.padding) != borders.size:
            raise no_match(pad, f"it does not fit {conv}")
        borders = borders + np.reshape(pad.padding, (-1, 2))[::-1]
    are_same = (borders == same).all(axis=1)
    if borders[~are_same].any():
        raise no_match(pad or conv, "a Conv adds no border, or the one that keeps the size at stride 1")
    return tuple("same" if each else "valid" for each in are_same)


def _normalised(arrays: dict[Role, Array], norm: Any) -> dict[Role, Array]:
    """The convolution's own bias moves into the mean, and another ε into the scale."""
    if norm.running_mean is None:
        raise no_match(norm, "a Conv predicts with averaged statistics, which this does not track")
    variances = array_of(norm.running_var)
    scales = array_of(norm.weight) if norm.affine else np.ones_like(variances)
    return {
        "weights": arrays["weights"],
        "biases": biases_of(norm) if norm.affine else np.zeros_like(variances),
        "scales": scales * np.sqrt((variances + EPSILON) / (variances + norm.eps)),
        "means": array_of(norm.running_mean) - arrays["biases"],
        "variances": variances,
    }


def _folded(arrays: dict[Role, Array]) -> dict[Role, Array]:
    """Any normalisation as part of the weights. Before a pool it must be, as a negative scale changes the winner."""
    if "scales" not in arrays:
        return arrays
    factors = arrays["scales"] / np.sqrt(arrays["variances"] + EPSILON)
    return {"weights": (arrays["weights"].T * factors).T, "biases": arrays["biases"] - factors * arrays["means"]}
