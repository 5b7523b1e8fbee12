"""PyTorch's modules for a network's layers, and back."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from fastmlp.core.arrays import Array
from fastmlp.engines.gpu.backend import TorchBackend
from fastmlp.formulas.activations import BY_NAME, IDENTITY, LEAK, SOFTMAX, Activation
from fastmlp.formulas.losses import Loss
from fastmlp.network import Network

# Only a courtesy, so that the usual networks need no fastmlp: any other activation becomes a `Formula`.
TORCH_OWN: dict[str, tuple[type[nn.Module], dict[str, Any]]] = {
    "relu": (nn.ReLU, {}),
    "sigmoid": (nn.Sigmoid, {}),
    "tanh": (nn.Tanh, {}),
    "leaky_relu": (nn.LeakyReLU, {"negative_slope": LEAK}),
    "selu": (nn.SELU, {}),
    "silu": (nn.SiLU, {}),
    "softmax": (nn.Softmax, {"dim": -1}),
}
IDLE_IN_EVALUATION = (nn.Identity, nn.Dropout, nn.AlphaDropout)


class Formula(nn.Module):
    """An activation's own formula, run on tensors."""

    def __init__(self, activation: Activation) -> None:
        super().__init__()
        self.activation = activation

    def forward(self, z: Tensor) -> Any:
        return self.activation.value(TorchBackend(z.dtype, False, z.device, False), z)

    def extra_repr(self) -> str:
        return self.activation.name


def sequential_of(net: Network) -> nn.Sequential:
    modules: list[nn.Module] = []
    for layer, (W, b, activation) in enumerate(zip(net.weights, net.biases, net.architecture.activations, strict=True)):
        linear = nn.Linear(W.shape[1], len(W), device="meta")  # draws nothing from PyTorch's random stream
        scaled = W * net.architecture.input_scale if layer == 0 else W
        linear.weight, linear.bias = (
            nn.Parameter(torch.from_numpy(each.copy()), layer not in net.frozen) for each in (scaled, b)
        )
        modules += [linear] if activation is IDENTITY else [linear, _module_of(activation)]
    return nn.Sequential(*modules)


def _module_of(activation: Activation) -> nn.Module:
    if activation.name in TORCH_OWN and BY_NAME[activation.name] is activation:
        kind, settings = TORCH_OWN[activation.name]
        return kind(**settings)
    return Formula(activation)


def network_of(sequential: Any, loss: str | Loss | None) -> Network:
    linears, activations = _layers(sequential)
    weights = [_array(linear.weight) for linear in linears]
    sizes, (*hidden, last) = [weights[0].shape[1], *map(len, weights)], activations
    loss = loss or ("cross_entropy" if last is SOFTMAX else "quadratic")
    last = last or Network([1, sizes[-1]], loss=loss).architecture.activations[-1]
    named = [*(each or IDENTITY for each in hidden), last]
    net = Network(sizes, named, loss=loss, init="zeros", dtype=np.result_type(*weights))
    net.weights = weights
    net.biases = [np.zeros(len(each.weight)) if each.bias is None else _array(each.bias) for each in linears]
    net.frozen = {layer for layer, each in enumerate(linears) if not any(p.requires_grad for p in each.parameters())}
    return net


def _layers(sequential: Any) -> tuple[list[Any], list[Activation | None]]:
    if not _acts_as(sequential, nn.Sequential):
        raise ValueError(f"from_torch takes a plain nn.Sequential, not {type(sequential).__name__}")
    linears: list[Any] = []
    activations: list[Activation | None] = []
    for module in _flattened(sequential):
        if _acts_as(module, nn.Linear):
            linears, activations = [*linears, module], [*activations, None]
            continue
        activation = _activation_of(module)
        if not activations or activations[-1]:
            raise ValueError(f"{module} does not follow a Linear; a layer is one Linear and at most one activation")
        activations[-1] = activation
    if not linears:
        raise ValueError("the nn.Sequential has no Linear layer")
    return linears, activations


def _flattened(sequential: Any) -> Iterator[Any]:
    for module in sequential:
        flattens_rows = type(module) is nn.Flatten and (module.start_dim, module.end_dim) == (1, -1)
        if _acts_as(module, nn.Sequential):
            yield from _flattened(module)
        elif type(module) not in IDLE_IN_EVALUATION and not flattens_rows:
            yield module


def _activation_of(module: Any) -> Activation:
    if isinstance(module, Formula):
        return module.activation
    if _acts_as(module, nn.Softmax) and module.dim in (None, 1):  # on rows, both mean the last
        return SOFTMAX
    for name, (kind, settings) in TORCH_OWN.items():
        if _acts_as(module, kind) and all(getattr(module, key) == value for key, value in settings.items()):
            return BY_NAME[name]
    known = ", ".join(str(kind(**settings)) for kind, settings in TORCH_OWN.values())
    raise ValueError(f"a Network has no layer like {str(module)[:100]}; it takes Linear, Dropout, {known}")


def _acts_as(module: Any, kind: type[nn.Module]) -> bool:
    """A subclass with another `forward`, such as a residual block, computes something else."""
    return isinstance(module, kind) and type(module).forward is kind.forward


def _array(tensor: Tensor) -> Array:
    if not tensor.is_floating_point():
        raise ValueError(f"a Network's weights are real numbers, not {tensor.dtype}")
    return tensor.detach().to("cpu", torch.promote_types(tensor.dtype, torch.float32)).numpy()
