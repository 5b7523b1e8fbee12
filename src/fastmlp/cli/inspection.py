"""`inspect`."""

import json
from pathlib import Path
from typing import Any

import numpy as np

import fastmlp
from fastmlp.cli.output import printable
from fastmlp.network import Network

MOST_SHOWN = 20


def show(path: Path, as_json: bool) -> None:
    model = fastmlp.load(path)
    networks = [model] if isinstance(model, Network) else model.to_parts().networks
    summary: dict[str, Any] = {"kind": type(model).__name__, "parameters": sum(net.n_parameters for net in networks)}
    if hasattr(model, "image_shape_"):
        summary["image_shape"] = model.image_shape_
    if hasattr(model, "classes_"):
        summary["classes"] = model.classes_.tolist()
    if not isinstance(model, Network):
        settings = model.to_parts().facts["parameters"]
        summary["settings"] = {name: value for name, value in settings.items() if value is not None}
    described = [_describe(net) for net in networks]
    if as_json:
        print(json.dumps(summary | {"networks": described}))
        return
    for name, value in summary.items():
        print(f"{name.replace('_', ' '):<12} {printable(_in_words(value))}")
    for network in described:
        _print_network(network)


def _describe(net: Network) -> dict[str, Any]:
    layers = [
        {
            "inputs": W.shape[1],
            "outputs": W.shape[0],
            "activation": activation.name,
            "parameters": W.size + len(W),
            "weight_rms": float(np.sqrt(np.mean(np.square(W, dtype=np.float64)))),
        }
        for W, activation in zip(net.weights, net.architecture.activations, strict=True)
    ]
    loss, scale = net.architecture.loss.name, net.architecture.input_scale
    return {"sizes": net.sizes, "loss": loss, "dtype": net.dtype.name, "input_scale": scale, "layers": layers}


def _print_network(network: dict[str, Any]) -> None:
    print(f"\n{'-'.join(map(str, network['sizes']))}: {network['loss']} loss, {network['dtype']}", end="")
    print(f", inputs divided by {1 / network['input_scale']:g}" if network["input_scale"] != 1 else "")
    row = "{:>5} {:>7} {:>8}  {:<11} {:>11} {:>11}".format
    print(row("layer", "inputs", "outputs", "activation", "parameters", "weight rms"))
    for number, layer in enumerate(network["layers"], 1):
        inputs, outputs, activation, parameters, spread = layer.values()
        print(row(number, inputs, outputs, activation, f"{parameters:,}", f"{spread:.3g}"))


def _in_words(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{name}={item}" for name, item in value.items())
    if isinstance(value, tuple):
        return "×".join(map(str, value))
    if isinstance(value, list):
        more = f" and {len(value) - MOST_SHOWN:,} more" if len(value) > MOST_SHOWN else ""
        return ", ".join(map(str, value[:MOST_SHOWN])) + more
    return f"{value:,}" if isinstance(value, int) else str(value)
