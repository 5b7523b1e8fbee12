"""`inspect`."""

import json
from pathlib import Path
from typing import Any

import numpy as np

import fastmlp
from fastmlp.cli.output import listed, printable
from fastmlp.estimators.conventions import class_lists
from fastmlp.network import Network


def show(path: Path, as_json: bool) -> None:
    model = fastmlp.load(path)
    networks = [model] if isinstance(model, Network) else model.to_parts().networks
    summary = {"kind": type(model).__name__, "parameters": sum(net.n_parameters for net in networks), **_facts(model)}
    if as_json:
        print(json.dumps(summary | {"networks": list(map(_describe, networks))}))
        return
    for name, value in summary.items():
        print(f"{name.replace('_', ' '):<12} {printable(_in_words(value))}")
    for group in (group for groups in getattr(model, "ensembles_", ()) for group in groups):
        source = f"the mean of {len(group.networks)} networks like this" if group.networks[1:] else "this network's"
        print(f"\n{group.share:.0%} of the answer is {source}:", end="")
        _print_network(_describe(group.networks[0]))
    if not hasattr(model, "ensembles_"):
        _print_network(_describe(networks[0]))


def _facts(model: Any) -> dict[str, Any]:
    facts: dict[str, Any] = {}
    if hasattr(model, "image_shape_"):
        facts |= {"image_shape": model.image_shape_, "distortion": model.distortion_}
    if hasattr(model, "encoder_"):
        facts |= {"targets": model.target_names_, "columns": model.encoder_.used, "left_out": model.left_out_}
    if hasattr(model, "classes_"):
        lists = [classes.tolist() for classes in class_lists(model)]
        facts["classes"] = lists if len(lists) > 1 else lists[0]
    if not isinstance(model, Network):
        settings = model.to_parts().facts["parameters"]
        facts["settings"] = {name: value for name, value in settings.items() if value is not None}
    return facts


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
        return listed([f"{name}={item}" for name, item in value.items()], 30) or "none"
    if isinstance(value, tuple):
        return "×".join(map(str, value))
    return listed(value, 30) if isinstance(value, list) else f"{value:,}" if isinstance(value, int) else str(value)
