"""One network in a model file: a description of its layers, and their arrays."""

from dataclasses import asdict
from typing import Any

import numpy as np

from fastmlp.core.arrays import Array
from fastmlp.core.json_forms import NUMBER, expect
from fastmlp.formulas.losses import LOSSES, built_in_loss
from fastmlp.layers import Architecture, Conv, Layer
from fastmlp.layers.building import build_architecture
from fastmlp.network import Network

STORED = {
    "input_shape": [int],
    "layers": [{"type": {"dense", "conv"}, "activation": str}],
    "loss": set(LOSSES),
    "loss_parameters": [NUMBER],
    "input_scale": NUMBER,
    "frozen": [int],
}
STORED_CONV = {
    "channels": int,
    "size": int | list,
    "padding": str | list,
    "pool": int | list,
    "normalize": bool,
    "stride": int | list,
}


def store_network(net: Network, prefix: str, tensors: dict[str, Array]) -> dict[str, Any]:
    """Its arrays are added to `tensors`."""
    architecture = net.architecture
    if not architecture.is_built_in:
        raise ValueError(
            "a model file holds no code, so it cannot hold your own activation or loss; save net.parameters"
        )
    variables = net.variables.copy()  # another thread may be training it, and the checksum must hold
    if not np.isfinite(variables).all():
        raise ValueError("the network's weights hold NaN or infinity")
    for slot in architecture.slots:
        tensors[f"{prefix}.{slot.role}.{slot.layer}"] = slot.view(variables)
    if net.flat_mask is not None:
        tensors |= {f"{prefix}.masks.{layer}": mask for layer, mask in enumerate(net.masks)}
    return {
        "input_shape": architecture.shapes[0],
        "layers": [_stored_layer(layer) for layer in architecture.layers],
        "loss": architecture.loss.name,
        "loss_parameters": architecture.loss.parameters,
        "input_scale": architecture.input_scale,
        "frozen": [layer for layer in range(len(architecture.layers)) if layer in net.frozen],
    }


@np.errstate(invalid="ignore")  # a signalling NaN is refused like any other
def restore_network(stored: dict[str, Any], prefix: str, tensors: dict[str, Array]) -> Network:
    """It takes its arrays out of `tensors`."""
    expect("networks", stored, STORED)
    architecture = _architecture(stored)
    net = Network.from_architecture(architecture, _variables(architecture, prefix, tensors))
    layers = range(len(architecture.layers))
    if f"{prefix}.masks.0" in tensors:
        net.masks = [tensors.pop(f"{prefix}.masks.{layer}").view(np.uint8) != 0 for layer in layers]
    net.frozen = set(stored["frozen"])
    if not net.frozen <= set(layers):
        raise ValueError("it freezes a layer that it does not have")
    limits = np.finfo(net.dtype)
    if not float(limits.smallest_subnormal) <= abs(architecture.input_scale) <= float(limits.max):
        raise ValueError(f"its input_scale does not fit {net.dtype}")
    return net


def _stored_layer(layer: Layer) -> dict[str, Any]:
    spec = layer.spec
    settings = {"type": "conv", **asdict(spec)} if isinstance(spec, Conv) else {"type": "dense", "units": spec}
    return settings | {"activation": layer.activation.name}


def _spec(stored: dict[str, Any]) -> int | Conv:
    if stored["type"] == "dense":
        expect("layers", stored, {"units": int})
        return int(stored["units"])
    expect("layers", stored, STORED_CONV)
    return Conv(**{name: stored[name] for name in STORED_CONV})


def _architecture(stored: dict[str, Any]) -> Architecture:
    sizes = [stored["input_shape"], *map(_spec, stored["layers"])]
    activations = [layer["activation"] for layer in stored["layers"]]
    loss = built_in_loss(stored["loss"], tuple(stored["loss_parameters"]))
    return build_architecture(sizes, activations, None, loss, stored["input_scale"])


def _variables(architecture: Architecture, prefix: str, tensors: dict[str, Array]) -> Array:
    arrays = {slot: tensors.pop(f"{prefix}.{slot.role}.{slot.layer}") for slot in architecture.slots}
    # Checked before anything is allocated, so that a small file cannot ask for a large network.
    if any(array.shape != slot.shape for slot, array in arrays.items()):
        raise ValueError("its weights do not have the sizes that it states")
    dtypes = {array.dtype for array in arrays.values()}
    if len(dtypes) != 1:
        raise ValueError("its weights and biases are not all of one type")
    if any((array < 0).any() for slot, array in arrays.items() if slot.role == "variances"):
        raise ValueError("one of its variances is below 0")
    variables = np.empty(architecture.n_variables, dtypes.pop())
    for slot, array in arrays.items():
        slot.view(variables)[...] = array
    return variables
