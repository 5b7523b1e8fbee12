"""What the translations of all layers share: activations, and PyTorch's tensors."""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from fastmlp.core.arrays import Array
from fastmlp.engines.gpu.backend import TorchBackend
from fastmlp.formulas.activations import BY_NAME, IDENTITY, LEAK, SOFTMAX, Activation
from fastmlp.layers import Conv, Role

# Only a courtesy, so that the usual networks need no fastmlp: any other activation becomes a `Formula`.
TORCH_OWN: dict[str, tuple[type[nn.Module], dict[str, Any]]] = {
    "relu": (nn.ReLU, {}),
    "sigmoid": (nn.Sigmoid, {}),
    "tanh": (nn.Tanh, {}),
    "leaky_relu": (nn.LeakyReLU, {"negative_slope": LEAK}),
    "selu": (nn.SELU, {}),
    "silu": (nn.SiLU, {}),
    "softmax": (nn.Softmax, {"dim": 1}),
}


class Formula(nn.Module):
    """An activation's own formula, run on tensors."""

    def __init__(self, activation: Activation) -> None:
        super().__init__()
        self.activation = activation

    def forward(self, z: Tensor) -> Any:
        return self.activation.value(TorchBackend(z.dtype, False, z.device, False), z)

    def extra_repr(self) -> str:
        return self.activation.name


class Imported(NamedTuple):
    """One layer of a network, as some modules describe it. The activation is None if they have none."""

    spec: int | Conv
    arrays: dict[Role, Array]
    activation: Activation | None


def activation_modules(activation: Activation, on_rows: bool) -> list[nn.Module]:
    if on_rows and activation is SOFTMAX:
        return [nn.Softmax(-1)]  # which takes a single row too
    if activation is IDENTITY:
        return []
    if activation.name in TORCH_OWN and BY_NAME[activation.name] is activation:
        kind, settings = TORCH_OWN[activation.name]
        return [kind(**settings)]
    return [Formula(activation)]


def activation_of(module: Any, on_rows: bool) -> Activation:
    if isinstance(module, Formula):
        return module.activation
    if on_rows and acts_as(module, nn.Softmax) and module.dim in (None, -1):
        return SOFTMAX
    for name, (kind, settings) in TORCH_OWN.items():
        if acts_as(module, kind) and all(getattr(module, key) == value for key, value in settings.items()):
            return BY_NAME[name]
    known = ", ".join(str(kind(**settings)) for kind, settings in TORCH_OWN.values())
    raise no_match(module, f"it takes Linear, Conv with its MaxPool and BatchNorm, Flatten, Dropout, {known}")


def no_match(module: Any, reason: str) -> ValueError:
    return ValueError(f"a Network has no layer like {str(module)[:150]}; {reason}")


def acts_as(module: Any, *kinds: type[nn.Module]) -> bool:
    """A subclass with another `forward`, such as a residual block, computes something else."""
    return any(isinstance(module, kind) and type(module).forward is kind.forward for kind in kinds)


def parameter(values: Array) -> nn.Parameter:
    return nn.Parameter(torch.from_numpy(values.copy()))


def array_of(tensor: Tensor) -> Array:
    if nn.parameter.is_lazy(tensor):
        raise ValueError("a lazy module has no weights yet; call it once first")
    if not tensor.is_floating_point():
        raise ValueError(f"a Network's weights are real numbers, not {tensor.dtype}")
    return tensor.detach().to("cpu", torch.promote_types(tensor.dtype, torch.float32)).numpy()


def biases_of(module: Any) -> Array:
    return array_of(module.weight.new_zeros(len(module.weight)) if module.bias is None else module.bias)
